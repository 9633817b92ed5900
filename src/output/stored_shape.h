/* Keeps the shape of a result's records beside its parts, on any store, for the jobs that read it.
 */
#pragma once

#include "output/staging.h"

/* Stores the destination's shape durably, or if it has none, removes any that is there. */
mr_status mr_stored_shape_put(const mr_destination *to, mr_error *err);
/* Tells whether millrace published the folder's `part`. If so, sets *shape to that of the result,
 * which is blank if none is stored, for the caller to free with mr_message_free. Else it is NULL.
 */
mr_status mr_stored_shape_find(const char *folder, const char *part, mr_shape **shape,
                               mr_error *err);
/* Likewise, for a result that has all its parts in the folders of partitions. */
mr_status mr_stored_shape_find_partitioned(const char *folder, mr_shape **shape, mr_error *err);
