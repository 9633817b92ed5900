/* The bad records that a task leaves out under --skip-bad-records. A zeroed mr_skips allows none.
 */
#pragma once

#include "task/progress.h"

typedef struct {
    uint32_t allowed;
    mr_bad_record *const *known; /* In the order in which the task will meet them. */
    size_t known_count;          /* Of those not met yet. */

    mr_skipped **skipped;
    size_t count, saved_size;
} mr_skips;

/* Borrows the assignment. */
void mr_skips_start(mr_skips *skips, const mr_assignment *assignment);
/* If the task has come to a record that is known to be bad, returns why it is. */
const char *mr_skips_find(mr_skips *skips, const mr_progress *progress);
/* Whether one more may be skipped, besides the known ones. */
bool mr_skips_has_room(const mr_skips *skips);
/* Owns `where`, and copies the rest. */
void mr_skips_add(mr_skips *skips, char *where, const char *reason, mr_bytes record);
void mr_skips_free(mr_skips *skips);
