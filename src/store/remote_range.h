/* What the stores share that read a file by asking a server for ranges of it. */
#pragma once

#include "store/store.h"

/* A request reaches at least this far beyond what was expected, to finish the last record. */
enum { MR_REQUEST_MARGIN = 16 * MR_KIB };

/* Where the request that starts at `position` should end. Each one past `likely_end` is several
 * times as long as the last, so that a long record takes few. */
static inline uint64_t mr_request_end(uint64_t position, uint64_t likely_end, uint64_t file_size) {
    enum { GROWTH = 4 };
    const uint64_t expected = MR_MIN(likely_end, file_size);
    const uint64_t beyond = position - MR_MIN(expected, position);
    return MR_MIN(expected + GROWTH * beyond + MR_REQUEST_MARGIN, file_size);
}

/* The `verify` of a range whose every answer is checked as it comes. */
static inline mr_status mr_verified_already(mr_range *range, mr_error *err) {
    return MR_OK;
}
