/* Turns the INPUT arguments into the job's files, in input order. */
#pragma once

#include "format/inputs.h"

/* Each argument is a file, a folder, a glob, "-", "@list" or a URL. Folders are read without
 * entering `output_folder`, which may be NULL or absent. Free *out even on failure. */
mr_status mr_inputs_list(char *const *arguments, size_t count, const char *output_folder,
                         mr_inputs *out, mr_error *err);
/* Likewise, where each argument is just a path. */
mr_status mr_inputs_list_paths(char *const *paths, size_t count, mr_inputs *out, mr_error *err);
