/* Hadoop Streaming's command line, as a front on the engine. See docs/hadoop-streaming.md. */
#pragma once

#include "base/error.h"

extern const char mr_streaming_help[];

/* argv[1] is "streaming". */
mr_status mr_streaming_run(int argc, char **argv, mr_error *err);
