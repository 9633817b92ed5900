/* What finished tasks were observed to depend on, and whether that has changed since.
 *
 * A task's list is cut into groups at names that their hashes choose, and the journal holds each
 * group once, under a hash of its content. So tasks share the record of an import tree even if each
 * reads some file of its own too. A task keeps only its Basis: the hashes of its groups, and that
 * of the environment. */
#pragma once

#include "base/number_set.h"
#include "coordinator/journal.h"

typedef Mr__Basis mr_basis;
typedef struct mr_dependency_store mr_dependency_store;

/* Borrows the journal, and notes the environment as it is now. Free *out even on failure. */
mr_status mr_dependency_store_open(mr_journal *journal, mr_dependency_store **out, mr_error *err);
/* Lends the hashes of the names of the files that the job writes, or NULL if the store is. */
const mr_number_set *mr_dependencies_written(const mr_dependency_store *store);
/* Accepts NULL. */
void mr_dependency_store_free(mr_dependency_store *store);

/* Puts what a task was observed to use in the journal. Its basis takes in `inherited`, which may be
 * NULL. Free the result as a message. */
mr_basis *mr_dependencies_record(mr_dependency_store *store, const Mr__Dependencies *observed,
                                 const mr_basis *inherited);
/* Moves a basis that stands to this run's environment. Accepts NULL. */
void mr_dependencies_renew(mr_dependency_store *store, mr_basis *basis);
/* One basis for the results of a stage, or NULL if none has any. Free it as a message. */
mr_basis *mr_basis_of_all(mr_task_result *const *results, size_t count);

/* Begins a series of checks of one job, within which each file is looked at once. */
void mr_dependencies_look_again(mr_dependency_store *store);
/* Sets *stands if nothing has changed for work of these phases, a set of bits. Work that ran no
 * code of the user's, or that the first release did, has a NULL basis and stands. */
mr_status mr_dependencies_check(mr_dependency_store *store, const mr_job *job, unsigned phases,
                                const mr_basis *basis, bool *stands, mr_error *err);
/* Appends a line for each change that checks have found since the last call. Accepts NULL. */
void mr_dependencies_list_changes(mr_dependency_store *store, mr_buffer *text);

/* Deletes the groups that no task or round refers to, at the next commit. */
mr_status mr_dependencies_prune(mr_dependency_store *store, mr_error *err);
