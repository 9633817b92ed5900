/* The records or keys of one task that are known to be bad, at 16 bytes each. */
#pragma once

#include "job/job.h"

typedef Mr__BadRecords mr_bad_records;

/* A zeroed one is empty. */
typedef struct {
    mr_bad_records message;
    mr_buffer reasons;
    size_t last_reason; /* Where it starts in those. */
} mr_bad_set;

/* How many there are. Accepts NULL. */
static inline size_t mr_bad_records_count(const mr_bad_records *records) {
    return records ? records->n_words / 2 : 0;
}

/* Why the record at this place is bad, or NULL if it is not. They must be sorted. */
const char *mr_bad_records_find(const mr_bad_records *records, uint32_t file, uint64_t offset);

/* Copies the reason, unless very many are kept already. */
void mr_bad_set_add(mr_bad_set *set, uint32_t file, uint64_t offset, const char *reason);
/* Adds all of `records`, which may be NULL. */
void mr_bad_set_add_all(mr_bad_set *set, const mr_bad_records *records);
/* Sorts it, and drops repeats. */
void mr_bad_set_sort(mr_bad_set *set);
/* Lends it as a message; NULL if it is empty. */
mr_bad_records *mr_bad_set_records(const mr_bad_set *set);
/* Frees what it holds. */
void mr_bad_set_free(mr_bad_set *set);

/* How many it holds. */
static inline size_t mr_bad_set_count(const mr_bad_set *set) {
    return mr_bad_records_count(&set->message);
}
