/* Reads the options that say how a row is cut into fields. */
#pragma once

#include "format/format.h"

/* Reads the value of --separator into `format`, which borrows from `text` and alters it. */
mr_status mr_separator_parse(char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --escape into `format`, which borrows from `text`. */
mr_status mr_escape_parse(const char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --comment into `format`, which borrows from `text`. */
mr_status mr_comment_parse(const char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --decimal into `format`. */
mr_status mr_decimal_mark_parse(const char *text, mr_format_spec *format, mr_error *err);
