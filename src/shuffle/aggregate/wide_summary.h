/* A summary of numbers of any size. A narrow one turns into this when it outgrows its words. */
#pragma once

#include "shuffle/aggregate/aggregator.h"

typedef struct {
    uint64_t count;
    mr_exact sum, least, most, squares;
} mr_wide_summary;

/* Makes it a summary of nothing. */
void mr_wide_summary_init(mr_wide_summary *summary);
/* Frees its digits. */
void mr_wide_summary_free(mr_wide_summary *summary);
/* About how much of the heap it takes. */
size_t mr_wide_summary_size(const mr_wide_summary *summary);

/* Adds a number, which it overwrites. */
void mr_wide_summary_add(mr_wide_summary *summary, mr_exact *number, bool with_square);
/* Adds all that another has, whose numbers it may give more decimals. */
void mr_wide_summary_merge(mr_wide_summary *summary, mr_wide_summary *other);

/* Appends its binary form. */
void mr_wide_summary_save(const mr_wide_summary *summary, mr_buffer *out);
/* Returns false if that is malformed. */
bool mr_wide_summary_load(mr_wide_summary *summary, mr_bytes saved);

/* For a summary of at least one number. */
mr_status mr_wide_summary_finish(const mr_wide_summary *summary, mr_result_kind kind,
                                 mr_answer *out);
