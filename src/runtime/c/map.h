/* Cuts a chunk of input into records, and calls an app's map on each. */
#pragma once

#include "runtime/c/context.h"

/* The chunk is the current one of the context's reader. */
mr_status mr_app_map(mr_context *context, mr_chunk chunk);
