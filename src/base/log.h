/* Messages for people, on standard error. */
#pragma once

#include "base/buffer.h"

/* Prints "millrace: ", the message and a newline in one write. Control characters other than tab
 * and newline are escaped, so that a file name cannot drive the terminal. */
MR_PRINTF(1, 2) void mr_log(const char *format, ...);

/* Warnings and errors go to mr_log, whatever the verbosity. */
typedef enum { MR_QUIET = -1, MR_USUAL, MR_VERBOSE } mr_verbosity;
extern mr_verbosity mr_log_verbosity;
#define mr_note(...) (mr_log_verbosity >= MR_USUAL ? mr_log(__VA_ARGS__) : (void)0)
#define mr_detail(...) (mr_log_verbosity >= MR_VERBOSE ? mr_log(__VA_ARGS__) : (void)0)

typedef struct {
    char text[512];
} mr_quoted;

/* The start of a key or record, in double quotes, with everything unprintable escaped. */
mr_quoted mr_quote(mr_bytes bytes);

/* Writes `text` as it is safe to show, cut to fit `capacity`, and returns the length. The
 * characters in `kept` are not escaped. */
size_t mr_escape(mr_bytes text, const char *kept, char *out, size_t capacity);
/* Appends all of `text` so, with its tabs and newlines as they are. */
void mr_append_escaped(mr_buffer *out, mr_bytes text);
