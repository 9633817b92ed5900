/* Small steps in reading text: lines, what editors add to them, and the pieces of a number. */
#pragma once

#include "base/bytes.h"

#include <ctype.h>
#include <strings.h>

/* For the start of a file only. */
static inline mr_bytes mr_without_bom(mr_bytes text) {
    mr_bytes bom = mr_str("\xef\xbb\xbf");
    return mr_bytes_start_with(text, bom) ? mr_bytes_after(text, bom.size) : text;
}

/* For a line that ended in LF only. */
static inline mr_bytes mr_without_cr(mr_bytes line) {
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    return line;
}

/* Takes one line off the front of `text`, and returns it less its LF or CRLF. */
static inline mr_bytes mr_take_line(mr_bytes *text) {
    mr_bytes line = *text;
    const char *newline = memchr(line.data, '\n', line.size);
    *text = mr_bytes_after(line, newline ? (size_t)(newline + 1 - line.data) : line.size);
    return newline ? mr_without_cr(mr_bytes_between(line.data, newline)) : line;
}

/* Takes this byte off the front of `text`, and returns whether it was there. */
static inline bool mr_take_byte(mr_bytes *text, char byte) {
    if (text->size == 0 || *text->data != byte) return false;
    *text = mr_bytes_after(*text, 1);
    return true;
}

/* Takes any sign off the front of `text`, and returns whether it was a minus. */
static inline bool mr_take_minus(mr_bytes *text) {
    return !mr_take_byte(text, '+') && mr_take_byte(text, '-');
}

/* Takes any digits off the front of `text`, and returns them. */
static inline mr_bytes mr_take_digits(mr_bytes *text) {
    mr_bytes digits = {text->data, 0};
    while (digits.size < text->size && (unsigned)(text->data[digits.size] - '0') < 10)
        digits.size++;
    *text = mr_bytes_after(*text, digits.size);
    return digits;
}

/* Whether a byte is ASCII that a JSON string holds with no escape. */
static inline bool mr_is_plain_in_json(char byte) {
    return (uint8_t)byte >= ' ' && (uint8_t)byte < 0x80 && byte != '"' && byte != '\\';
}

static inline mr_bytes mr_trimmed(mr_bytes text) {
    while (text.size > 0 && isspace((unsigned char)*text.data)) text = mr_bytes_after(text, 1);
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1])) text.size--;
    return text;
}

/* Whether the text ends with an ASCII suffix, in upper or lower case. */
static inline bool mr_ends_in_any_case(mr_bytes text, const char *suffix) {
    const size_t size = strlen(suffix);
    if (size == 0 || text.size < size) return size == 0;
    const char *end = text.data + text.size - size;
    /* Each name of a long listing meets many suffixes, so most are ruled out without a call. */
    for (size_t i = 0; i < size; i++)
        if ((end[i] | 0x20) != (suffix[i] | 0x20)) return false;
    return strncasecmp(end, suffix, size) == 0;
}
