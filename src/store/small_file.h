/* Files that fit in memory, on any store. */
#pragma once

#include "store/store.h"

/* Appends a whole file to `out`. */
mr_status mr_store_read_file(const char *path, mr_buffer *out, mr_error *err);
