/* Pins local files and reads them. A file may grow meanwhile, as a log does, and is then read only
 * as far as it was pinned. */
#pragma once

#include "store/store.h"

/* The local store's `pin`. */
mr_status mr_local_pin(const char *path, mr_pin *out, mr_head *head, bool *is_stream,
                       mr_error *err);
/* The local store's `open`. */
mr_status mr_local_open(const mr_range_request *request, mr_range **out, mr_error *err);
