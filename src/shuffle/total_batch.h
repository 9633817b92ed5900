/* Gathers keys and their numbers into padded batches of records, for a sink.
 * Call order: start, then add and send in any order, ending with send. */
#pragma once

#include "base/decimal.h"
#include "job/record.h"

enum { MR_TOTAL_ROOM = 24 }; /* A number with a longer text goes on alone. */

typedef struct {
    mr_sink *sink;
    size_t count;
    mr_record records[MR_BATCH_SIZE];
    char texts[MR_BATCH_SIZE * MR_TOTAL_ROOM + MR_COPY_PADDING];
} mr_total_batch;

static inline void mr_total_batch_start(mr_total_batch *batch, mr_sink *sink) {
    batch->sink = sink;
    batch->count = 0;
}

/* Passes on what it holds. */
mr_status mr_total_batch_send(mr_total_batch *batch, mr_error *err);

/* The key and the value must be padded, and last until they are sent. */
MR_HOT_INLINE mr_status mr_total_batch_add_text(mr_total_batch *batch, mr_bytes key, mr_bytes value,
                                                mr_error *err) {
    batch->records[batch->count++] = (mr_record){key, value};
    return MR_UNLIKELY(batch->count == MR_BATCH_SIZE) ? mr_total_batch_send(batch, err) : MR_OK;
}

/* The slow half of mr_total_batch_add. */
mr_status mr_total_batch_add_any(mr_total_batch *batch, mr_bytes key, mr_decimal number,
                                 mr_error *err);

/* Writes a number below 10^8 within eight bytes. No branch depends on how many digits it has: each
 * step halves every group of digits at once. */
MR_HOT_INLINE mr_bytes mr_format_eight_digits(uint32_t number, char *room) {
    uint64_t digits = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = digits * 10486 >> 20 & 0x0000007f0000007f;
    digits = (digits - 100 * hundreds) << 16 | hundreds;
    const uint64_t tens = digits * 103 >> 10 & 0x000f000f000f000f;
    digits = (digits - 10 * tens) << 8 | tens;
    const uint64_t text = digits | 0x3030303030303030;
    memcpy(room, &text, sizeof text);
    return mr_bytes_after((mr_bytes){room, 8}, (size_t)__builtin_ctzll(digits | 1ULL << 56) / 8);
}

/* The key must be padded, and last until it is sent. */
MR_HOT_INLINE mr_status mr_total_batch_add(mr_total_batch *batch, mr_bytes key, mr_decimal number,
                                           mr_error *err) {
    if (MR_UNLIKELY(number.scale > 0 || (uint64_t)number.units >= 100000000))
        return mr_total_batch_add_any(batch, key, number, err);
    char *room = batch->texts + batch->count * MR_TOTAL_ROOM;
    return mr_total_batch_add_text(batch, key, mr_format_eight_digits((uint32_t)number.units, room),
                                   err);
}
