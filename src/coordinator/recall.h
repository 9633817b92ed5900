/* Takes over the tasks that an earlier run finished in the same stage. */
#pragma once

#include "coordinator/ledger.h"
#include "output/staging.h"

/* Fills a new ledger with the journal's tasks whose input and code are unchanged, and looks for
 * their output. */
mr_status mr_recall_tasks(mr_ledger *ledger, mr_staged_finder *finder, const mr_settings *settings,
                          mr_error *err);

/* Leaves the stage's section of the journal holding just the plan's choices and the ledger's tasks,
 * and deletes the files of every other task that it held. */
mr_status mr_forget_other_tasks(const mr_ledger *ledger, mr_error *err);

/* Sets *found if a part for later rounds is still there, and in this form. */
mr_status mr_find_step_part(mr_staged_finder *finder, const mr_step_part *part, mr_handover form,
                            bool *found, mr_error *err);
