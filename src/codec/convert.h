/* The two transformations of an input that a user can ask for. Each owns its source. */
#pragma once

#include "base/bytes.h"
#include "base/stream.h"

/* Fails with MR_USAGE if iconv does not know the encoding. */
mr_status mr_check_encoding(const char *encoding, mr_error *err);
/* The encoding that a byte order mark at the start of the bytes names, or NULL if there is none. */
const char *mr_marked_encoding(mr_bytes first_bytes);
/* Converts text to UTF-8. Bytes that are not in the encoding are MR_BAD_FILE. Borrows the name.
 * With `heeds_mark`, a byte order mark overrides it, and it may be "" to leave other text alone. */
mr_stream *mr_convert_to_utf8(mr_stream *source, const char *encoding, bool heeds_mark);

/* Pipes the source through a shell command, which also gets the file's path as $1 and as
 * MILLRACE_INPUT. If it runs and fails, that is MR_BAD_FILE. Borrows the strings. */
mr_stream *mr_decode_with(mr_stream *source, const char *command, const char *path);
