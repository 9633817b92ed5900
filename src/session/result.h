/* Hands a finished job's files to the user: published in DIR, or printed. */
#pragma once

#include "session/rounds.h"
#include "session/workspace.h"

/* Saves the list of what every round skipped, and commits the last round's parts and every round's
 * named outputs to DIR, if there is one. */
mr_status mr_publish_result(const mr_workspace *workspace, const mr_rounds *rounds, mr_error *err);
/* Prints the last round's parts and closes `out`. It takes a task's memory, so call it when the
 * workers have gone. */
mr_status mr_print_result(const mr_workspace *workspace, const mr_round_record *last, mr_file *out,
                          mr_error *err);
/* Drops what a job with this outcome has staged in a remote store and has no more use for.
 * `unfinished` are the files of a round that was cut short. Call it when no task runs. */
void mr_drop_unused_files(const mr_workspace *workspace, const mr_rounds *rounds, bool are_all_done,
                          mr_staged_files unfinished, mr_status outcome);
/* The file that lists the skipped records. The caller frees it. */
char *mr_skipped_path(const mr_workspace *workspace);
