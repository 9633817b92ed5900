/* How a job's keys are partitioned and ordered: Hadoop's classes for that, and their options. */
#pragma once

#include "compat/streaming_properties.h"
#include "job/settings.h"

/* Sets the dialect's partitioning, partition_fields and order. Free those two with
 * mr_key_fields_free, even on failure. */
mr_status mr_streaming_arrange_keys(const mr_properties *properties, bool keys_are_offsets,
                                    mr_dialect *dialect, mr_error *err);
/* Accepts NULL. */
void mr_key_fields_free(mr_key_fields *fields);
