/* Pins an input file when the job is planned, so that every task reads the same bytes.
 * A file may grow during the job, as a log does; tasks read only as far as was planned. */
#pragma once

#include "base/file.h"
#include "job/job.h"
#include "store/s3.h"

/* Records the identity of the regular file `input->name`. Leaves *pinned false if its size cannot
 * be trusted, as under /proc. */
mr_status mr_input_pin(mr_input_file *input, bool *pinned, mr_error *err);

/* Copies a stream, such as a pipe or "-", to `path` and pins the copy. */
mr_status mr_input_spool(mr_input_file *input, const char *path, mr_error *err);

/* Pins the file at `input->copy`. */
mr_status mr_input_pin_copy(mr_input_file *input, mr_error *err);

/* A hash that changes if the file's content may have, from one run to the next. */
uint64_t mr_input_identity(const mr_input_file *input);

static inline const char *mr_input_path_on_disk(const mr_input_file *input) {
    return *input->copy ? input->copy : input->name;
}

/* Whether its bytes are read from S3, where its ETag pins it. Only other inputs can be opened. */
static inline bool mr_input_is_object(const mr_input_file *input) {
    return mr_is_s3(mr_input_path_on_disk(input));
}

mr_status mr_input_open(const mr_input_file *input, mr_file *out, mr_error *err);

/* Fails with MR_BAD_INPUT if the open file has been replaced, truncated or rewritten. */
mr_status mr_input_verify(const mr_input_file *input, mr_file *file, mr_error *err);
