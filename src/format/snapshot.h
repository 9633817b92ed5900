/* Takes a snapshot of an input file's facts when the job is planned, so that every task reads the
 * same bytes. A file may grow during the job, as a log does; tasks read only as far as was planned.
 */
#pragma once

#include "base/file.h"
#include "job/job.h"
#include "store/store.h"

/* Records a snapshot that its store has taken, and what the head says of the content. */
void mr_input_set_snapshot(mr_input_file *input, const mr_snapshot *snapshot, const mr_head *head);
/* The input's snapshot, which borrows from it. */
mr_snapshot mr_input_get_snapshot(const mr_input_file *input);

/* Records the identity of the regular file `input->name`. Leaves *is_regular false if its size
 * cannot be trusted, as under /proc. */
mr_status mr_input_take_snapshot(mr_input_file *input, bool *is_regular, mr_error *err);

/* Lets a copy of an input's decoded content, of this size, stand for it. The input must own any
 * copy that it has, and takes over this one's path. The caller goes on to take its snapshot. */
void mr_input_set_decoded(mr_input_file *input, char *copy, uint64_t size);

/* Takes a snapshot of the file at `input->copy`. */
mr_status mr_input_take_snapshot_of_copy(mr_input_file *input, mr_error *err);

/* A hash that changes if the file's content may have, from one run to the next. */
uint64_t mr_input_identity(const mr_input_file *input);

/* Where its bytes are read from: its copy, if it has one. */
static inline const char *mr_input_path_on_disk(const mr_input_file *input) {
    return *input->copy ? input->copy : input->name;
}

/* What its store is asked for, to read the original. It is not fit to be shown. */
static inline const char *mr_input_origin(const mr_input_file *input) {
    return *input->url ? input->url : input->name;
}

/* Likewise, to read its copy if it has one. */
static inline const char *mr_input_source(const mr_input_file *input) {
    return *input->copy ? input->copy : mr_input_origin(input);
}

/* The store that its bytes are read from. */
static inline const mr_store *mr_input_store(const mr_input_file *input) {
    return mr_store_for(mr_input_path_on_disk(input));
}
