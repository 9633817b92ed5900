/* Reads a map's input, and hands it to a runtime that has been started.
 * Call order: new, a split or any number of ranges, free once the runtime has finished. */
#pragma once

#include "task/aligner.h"
#include "task/sieve.h"

typedef struct {
    mr_runtime *runtime;
    mr_account *account;
    mr_reader reader;
    mr_aligner aligner;
    mr_sieve *sieve; /* The owner may set it for a range, of which map then sees only some. */
} mr_feed;

/* Borrows the runtime and the account. */
mr_feed mr_feed_new(mr_runtime *runtime, mr_account *account, uint64_t decoder_memory);
/* Maps the assignment's split and ends the input. On failure, it finds what is at fault. */
mr_status mr_feed_split(mr_feed *feed);
/* Maps the records that start in a byte range of a file. */
mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length);
/* Closes the input. */
void mr_feed_free(mr_feed *feed);
