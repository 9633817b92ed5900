/* Finds the objects that an s3:// input names: the same ones, in the same order, as if they were
 * files in folders. */
#pragma once

#include "store/s3/object.h"

/* The store's `find_inputs`. */
mr_status mr_s3_find_inputs(const mr_input_search *search, mr_error *err);
