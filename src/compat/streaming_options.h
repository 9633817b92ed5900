/* Reads the command line of `millrace streaming`, without yet asking what it means. */
#pragma once

#include "compat/streaming_properties.h"
#include "job/settings.h"

/* The strings are borrowed from argv or the properties. Any but `output` may be NULL. */
typedef struct {
    mr_settings settings;  /* What millrace's own options set of the job. */
    mr_step_settings step; /* What they set of its one step. */
    mr_properties properties;
    mr_strings inputs, files, archives; /* Each item is a list, with commas. */
    mr_strings lone_files;              /* From -file. */
    mr_strings variables, conf_files;
    const char *output, *mapper, *combiner, *reducer, *reducers, *partitioner;
    const char *input_format, *output_format, *io, *file_system;
    bool lazy_output, verbose, help;
} mr_streaming_options;

/* Free *out even on failure. */
mr_status mr_streaming_options_parse(int argc, char **argv, mr_streaming_options *out,
                                     mr_error *err);
void mr_streaming_options_free(mr_streaming_options *options);

/* The same command, with --resume. The caller frees it. */
char *mr_streaming_resume_command(int argc, char **argv);
