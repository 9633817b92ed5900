/* Lines of "Name: value", as a WARC record and an HTTP message both have after their first line. */
#pragma once

#include "base/buffer.h"

/* Takes the lines up to an empty one off the front of a text, and that one too. Returns false if
 * there is none, and then takes all. */
bool mr_take_headers(mr_bytes *text, mr_bytes *headers);
/* Takes lines off the front, up to the first header of this name in any case, and returns its
 * value. Gives no value if there is no such header. */
mr_bytes mr_take_header(mr_bytes *headers, const char *name);
/* As mr_take_header, and takes nothing. */
mr_bytes mr_find_header(mr_bytes headers, const char *name);
/* Whether a name or value is this word, in any case. */
bool mr_is_word(mr_bytes text, const char *word);
/* Appends a JSON object, whose names are in lower case and in order. The values of a repeated
 * header are joined by commas. */
void mr_write_headers(mr_bytes headers, mr_buffer *out);
