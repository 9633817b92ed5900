/* Finds all the records or keys that break an app in one pass, where running the task again for
 * each would take quadratic time.
 *
 * A forked child, the scout, goes ahead of the task, with the very state that the app has. The task
 * follows as far as the scout got, and sends another. A record on which two scouts in a row die is
 * proven bad, and the task steps over it. The attempt's output is not used, as the app's files may
 * have been written twice. */
#pragma once

#include "runtime/account.h"

/* A zeroed one does not search. */
typedef struct {
    struct mr_scout_news *news; /* Shared with the child. */
    bool is_child;
    uint64_t begun; /* In the child: the records that it has come to. */
    uint64_t safe;  /* In the task: the records ahead that a scout has got past. */
} mr_scout;

/* Whether this attempt is a search. */
static inline bool mr_scout_is_searching(const mr_scout *scout) {
    return scout->news;
}

/* Makes the attempt a search, if it is asked to be one and the process can be forked. */
void mr_scout_start(mr_scout *scout, mr_account *account);
/* Call it before each record, with the progress at that. Returns whether to give it to the app. If
 * not, either it is bad or the account has an error. It may return in a child. */
bool mr_scout_clears(mr_scout *scout, mr_account *account);
/* Call it after the records that are at hand, or a failure. A child ends here. */
void mr_scout_turn_back(mr_scout *scout, const mr_account *account);
/* Fails an attempt that was a search, and frees the scout. */
void mr_scout_finish(mr_scout *scout, mr_account *account);
