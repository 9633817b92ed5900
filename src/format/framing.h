/* Reads the options that choose a format. */
#pragma once

#include "format/chunk.h"

/* Reads the value of --format into `format`, whose delimiter then borrows from `text` and alters
 * it. */
mr_status mr_framing_parse(char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --separator into `format`, which borrows from `text` and alters it. */
mr_status mr_separator_parse(char *text, mr_format_spec *format, mr_error *err);
