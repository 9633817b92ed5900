/* Lets keys sort by something other than their bytes. A record is shuffled under a code that sorts
 * as its key should, with the real key and value together as its value. */
#pragma once

#include "job/job.h"
#include "job/record.h"

/* The result lives in `room`. With no `order`, it is the record itself. */
mr_record mr_ordered_wrap(const mr_key_fields *order, mr_bytes key, mr_bytes value,
                          mr_buffer *room);

/* Takes the value of a record that was wrapped with an order. *out points into it. */
mr_status mr_ordered_unwrap(mr_bytes stored, mr_record *out, mr_error *err);

/* Gives back the real records. It borrows `coded`, and closing it does nothing. */
typedef struct {
    mr_iter iter;
    mr_iter *coded;
    mr_record batch[MR_BATCH_SIZE];
} mr_unwrapper;

void mr_unwrapper_start(mr_unwrapper *unwrapper, mr_iter *coded);
