/* Narrows a task's failures down to the records that cause them. As in the paper, a record is bad
 * once the app has failed on it twice; the next attempt is then told to skip it. */
#pragma once

#include "job/bad_set.h"

/* One task's history. Starts zeroed. */
typedef struct {
    bool line_by_line;
    bool searches;      /* For all of an app's bad records, once it has shown several. */
    uint32_t convicted; /* One by one, since the last search. */
    mr_place *suspect;  /* Failed on once. */
    mr_bad_set bad;
    mr_bad_file **bad_files;
    size_t bad_file_count;
} mr_suspects;

/* `may_skip` is how many records the task may leave out in all. Returns whether the failure was a
 * step towards skipping one, in which case it should not count against the task. */
bool mr_suspects_learn(mr_suspects *suspects, const mr_task_failure *failure, uint64_t may_skip);
/* Tells an assignment what to skip and how to read. It then borrows from `suspects`. */
void mr_suspects_fill_assignment(const mr_suspects *suspects, uint64_t may_skip,
                                 mr_assignment *assignment);
/* Frees what the history holds. */
void mr_suspects_free(mr_suspects *suspects);
