/* Merges iterators into one. */
#pragma once

#include "job/record.h"

/* Owns the inputs, but not the array. Ties go to the lower index, so that a key's values stay in
 * input order. A batch ends when any input's does, because refilling it would invalidate both. */
mr_iter *mr_merge_open(mr_iter *const *inputs, size_t count);
