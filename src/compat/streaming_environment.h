/* The variables that mapreduce.map.env and its kin give to one phase's commands. */
#pragma once

#include "compat/streaming_options.h"

/* Each as in Commands.map_variables, less those that -cmdenv overrides. The caller frees them. */
mr_strings mr_streaming_phase_environment(const mr_streaming_options *options, mr_phase phase);
