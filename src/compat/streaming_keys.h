/* How a job's keys are partitioned and ordered: Hadoop's classes for that, and their options. */
#pragma once

#include "compat/streaming_properties.h"
#include "job/settings.h"

/* Sets the dialect's partitioning, partition_fields and order. Free those two with
 * mr_key_fields_free, even on failure. */
mr_status mr_streaming_arrange_keys(const mr_properties *properties, bool keys_are_offsets,
                                    mr_dialect *dialect, mr_error *err);
/* Warns of key fields that the mapper's keys will not have. */
void mr_streaming_check_key_fields(const mr_properties *properties, const mr_dialect *dialect,
                                   const mr_line_syntax *map_output);
/* Accepts NULL. */
void mr_key_fields_free(mr_key_fields *fields);
