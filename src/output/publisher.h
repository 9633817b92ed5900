/* Commits staged files to DIR, on any store: all of them or, as far as _SUCCESS says, none. Only
 * files that millrace has put there are ever replaced or deleted. */
#pragma once

#include "format/inputs.h"
#include "output/staging.h"

/* Refuses a DIR that cannot be written, that holds somebody else's parts, or that holds a result
 * unless `may_replace`. */
mr_status mr_publisher_check(const mr_destination *to, bool may_replace, mr_error *err);
/* Refuses inputs of which one is a part that publishing would replace. */
mr_status mr_publisher_check_inputs(const mr_destination *to, const mr_inputs *inputs,
                                    mr_error *err);
/* Refuses what somebody else has put where these named outputs will go. */
mr_status mr_publisher_check_named(const mr_destination *to, char *const *names, size_t count,
                                   mr_error *err);
/* Refuses somebody else's parts in Hive-style folders, which readers would take for ours. */
mr_status mr_publisher_check_partitions(const mr_destination *to, mr_error *err);

/* Makes `files` the result in DIR. Each is staged, or published already by an earlier run. Nothing
 * is touched unless all of them are there, nor if DIR holds exactly this result. Files with no
 * name are passed over, and the others may have any for which mr_is_result_path holds. */
mr_status mr_publisher_commit(const mr_destination *to, mr_staged_files files, mr_error *err);
/* Commits the files and no more: with no _SUCCESS, no record of them, and no check of what they
 * replace. */
mr_status mr_publisher_commit_bare(const mr_destination *to, mr_staged_files files, mr_error *err);
