/* Messages for people, on standard error. */
#pragma once

#include "base/bytes.h"

/* Prints "millrace: ", the message and a newline in one write. Control characters other than tab
 * and newline are escaped, so that a file name cannot drive the terminal. */
MR_PRINTF(1, 2) void mr_log(const char *format, ...);

typedef struct {
    char text[512];
} mr_quoted;

/* The start of a key or record, in double quotes, with everything unprintable escaped. */
mr_quoted mr_quote(mr_bytes bytes);

/* Writes `text` as it is safe to show, cut to fit `capacity`, and returns the length. The
 * characters in `kept` are not escaped. */
size_t mr_escape(mr_bytes text, const char *kept, char *out, size_t capacity);
