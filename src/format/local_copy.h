/* Brings a remote input to a local disk, for a program that will open it by its path. */
#pragma once

#include "job/job.h"

#include "base/error.h"

/* Whether reading the input in this format takes such a copy. */
bool mr_input_needs_local_copy(const mr_input_file *input, const mr_format_spec *format);

/* *out is `input`, and borrows from it, but stands for a copy under `folder` that has the input's
 * own last name. Remove it even on failure. */
mr_status mr_local_copy_make(const mr_input_file *input, const char *folder, mr_input_file *out,
                             mr_error *err);
/* Accepts a zeroed file, and leaves one. */
void mr_local_copy_remove(mr_input_file *copy);
