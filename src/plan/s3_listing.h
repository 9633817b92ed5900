/* Finds the objects that an s3:// input names: the same ones, in the same order, as if they were
 * files in folders. */
#pragma once

#include "store/s3.h"

/* Appends an object, all those in a folder, or those that a glob matches. Folders are read without
 * entering `output_folder`, which may be NULL. */
mr_status mr_s3_find_inputs(const char *argument, const char *output_folder, mr_s3_objects *out,
                            mr_error *err);
