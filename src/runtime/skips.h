/* The bad records that a task leaves out under --skip-bad-records, and the bad files. A zeroed
 * mr_skips allows none. */
#pragma once

#include "job/bad_set.h"
#include "job/skip_list.h"
#include "runtime/progress.h"

typedef struct {
    uint32_t allowed;
    const mr_bad_records *known;
    size_t known_count; /* Of those not met yet. */

    mr_skip_list list;
    size_t count;
    mr_skipped *last;   /* Without its record. */
    mr_skipped **files; /* Left out whole. */
    size_t file_count;

    /* For a task that fails: what the next attempt should skip. See TaskFailure. */
    mr_bad_set proven;
    mr_bad_file **proven_files;
    size_t proven_file_count;
} mr_skips;

/* Borrows the assignment. */
void mr_skips_start(mr_skips *skips, const mr_assignment *assignment);
/* If the task has come to a record that is known to be bad, returns why it is. */
const char *mr_skips_find(mr_skips *skips, const mr_progress *progress);
/* Whether one more may be skipped, besides the known ones. */
bool mr_skips_has_room(const mr_skips *skips);
/* Owns `where`, and copies the rest. */
void mr_skips_add(mr_skips *skips, char *where, const char *reason, mr_bytes record);
/* Notes a file that is left out whole. Copies its arguments. */
void mr_skips_add_file(mr_skips *skips, const char *name, const char *reason);
/* Notes a record for the next attempt to skip. Copies its arguments. */
void mr_skips_prove(mr_skips *skips, mr_place place, const char *reason);
/* Notes a file for the next attempt to leave out. Copies its arguments. */
void mr_skips_prove_file(mr_skips *skips, mr_place place, const char *reason);
/* Tells a failure what has been proven. It then borrows from `skips`. */
void mr_skips_fill_failure(const mr_skips *skips, mr_task_failure *failure);
/* Frees all that has been noted. */
void mr_skips_free(mr_skips *skips);

/* Why one of a split's files is to be left out; NULL if it is not. */
const char *mr_bad_file_reason(const mr_assignment *assignment, uint32_t file);
