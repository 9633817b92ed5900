/* Paths as Hadoop writes them: URIs, in lists with commas. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Cuts each list at the commas that are not in braces. The caller frees the pieces. */
mr_strings mr_split_path_lists(const mr_strings *lists);

/* Points *path into `uri`, past any "file:". Other schemes are refused. */
mr_status mr_local_path(const char *uri, const char **path, mr_error *err);

/* Drops ".", ".." and spare slashes, by the text alone. The result is relative if it lies in
 * `working_folder`, and else absolute. The caller frees it. */
char *mr_tidy_path(const char *working_folder, const char *path);
