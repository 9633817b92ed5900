/* Takes snapshots of local files and reads them. A file may grow meanwhile, as a log does, and is
 * then read only as far as the snapshot's size. */
#pragma once

#include "store/store.h"

/* The local store's `take_snapshot`. */
mr_status mr_local_take_snapshot(const char *path, mr_snapshot *out, mr_head *head, bool *is_stream,
                                 mr_error *err);
/* The local store's `open`. */
mr_status mr_local_open(const mr_range_request *request, mr_range **out, mr_error *err);
