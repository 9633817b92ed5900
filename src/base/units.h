/* Sizes, counts and times as people type and read them. */
#pragma once

#include "base/error.h"

/* "4096", "256M", "1.5G", "64KiB": the suffixes are powers of 1024, in either case. */
mr_status mr_parse_size(const char *text, uint64_t *out, mr_error *err);
/* A positive number of seconds, such as "90" or "0.5". */
mr_status mr_parse_seconds(const char *text, uint64_t *out_ms, mr_error *err);
mr_status mr_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *out,
                         mr_error *err);

typedef struct {
    char text[24];
} mr_short_text;

/* "912 B", "3.1 MiB". */
mr_short_text mr_size_text(uint64_t bytes);
/* "0.3 s", "42 s", "3 min 5 s", "2 h 10 min". */
mr_short_text mr_duration_text(uint64_t ms);

/* Milliseconds on a clock that never goes back. */
uint64_t mr_now_ms(void);

/* For "%zu map%s". */
static inline const char *mr_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
