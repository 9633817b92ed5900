/* Feeds a whole split to map, and when that fails finds out what to blame. */
#pragma once

#include "output/part_writer.h"
#include "task/context.h"

/* Calls setup first, but not teardown. `part` is what the context's sink belongs to, or NULL. */
mr_status mr_map_split(mr_context *context, mr_part_writer *part);
