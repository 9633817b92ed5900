/* Turns a map's share of a gzip stream into a range of its content: see format/late_cut.h. */
#pragma once

#include "format/late_cut.h"
#include "runtime/account.h"

/* The owner of an attempt may set the first two. It must not be moved. */
typedef struct {
    /* Is lent the cut at which the next map starts, as soon as it is known. */
    void (*announce)(void *owner, const mr_late_cut *cut);
    void *owner;

    mr_late_cut *found_start, *end;
    mr_late_range range;
    mr_input_file *file;
    mr_split split;
    mr_assignment assignment;
} mr_late_split;

/* If the account's split is such a share, finds its end, and gives the account an assignment with
 * that range in its place. The result borrows the cut. A failure is in the account. */
mr_status mr_late_split_settle(mr_late_split *self, mr_account *account,
                               const mr_unpack_rules *rules, mr_task_result *result);
void mr_late_split_free(mr_late_split *self);
