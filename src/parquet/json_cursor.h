/* Walks one JSON record from front to back, for code that visits every value and wants each string
 * decoded. The caller follows the grammar. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *at, *end;
} mr_json_cursor;

/* What a string turned out to hold. */
typedef enum {
    MR_STRING_OF_TEXT,
    MR_STRING_OF_BYTES,  /* It has escapes from \udc80 to \udcff: see mr_write_json_bytes. Or it is
                            marked as bytes. */
    MR_STRING_NOT_UTF8,  /* It has other lone surrogates, or raw bytes that are no character. */
    MR_STRING_MALFORMED, /* It is no JSON string. */
} mr_string_content;

/* Moves past any blanks, and gives the next byte, or 0 at the end. */
MR_HOT_INLINE char mr_json_peek(mr_json_cursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++) {
        const char byte = *cursor->at;
        if (MR_LIKELY((unsigned char)byte > ' ')) return byte;
        if (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r') return byte;
    }
    return '\0';
}

/* Moves past the byte, if it comes next. */
MR_HOT_INLINE bool mr_json_accept(mr_json_cursor *cursor, char byte) {
    if (mr_json_peek(cursor) != byte) return false;
    cursor->at++;
    return true;
}

/* Whether only blanks are left. */
static inline bool mr_json_is_over(mr_json_cursor *cursor) {
    mr_json_peek(cursor);
    return cursor->at == cursor->end;
}

/* Takes what should be a number or a word such as null, unchecked. It may be empty. */
MR_HOT_INLINE mr_bytes mr_json_take_word(mr_json_cursor *cursor) {
    const char *start = cursor->at, *at = start;
    while (at<cursor->end && * at> ' ' && *at != ',' && *at != '}' && *at != ']') at++;
    cursor->at = at;
    return mr_bytes_between(start, at);
}

/* Takes a string, and appends its decoded bytes. */
mr_string_content mr_json_take_string(mr_json_cursor *cursor, mr_buffer *out);
/* Takes any value as it is written, unchecked. It is empty if there is none. */
mr_bytes mr_json_take_value(mr_json_cursor *cursor);
/* Turns each character from `start` on, which must be below U+0100, into one byte. */
void mr_json_narrow(mr_buffer *text, size_t start);
/* Whether a string starts here that holds bytes as typed JSON does. */
bool mr_json_has_marked_bytes(const mr_json_cursor *cursor);
