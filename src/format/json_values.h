/* What the format json needs to know of a file's start. */
#pragma once

#include "base/bytes.h"

/* Where the first element is, if the file is one array as far as `head` shows; else 0. */
size_t mr_json_array_start(mr_bytes head);
