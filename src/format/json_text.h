/* The spelling of JSON's strings, numbers and words, as Python writes and reads them. */
#pragma once

#include "base/buffer.h"

/* The first backslash in the text that starts no escape, or NULL. */
const char *mr_json_find_bad_escape(mr_bytes text);

/* Decodes the inside of a string whose escapes are right. If it has any, the result is appended to
 * `room`, which must already have the capacity. Half of a surrogate pair becomes the three bytes
 * that UTF-8 would give its code, so no two strings become one. */
mr_bytes mr_json_decode(mr_bytes inside, mr_buffer *room);

/* Whether the text is true, false, null, NaN, Infinity or -Infinity. */
bool mr_json_is_word(mr_bytes text);

/* Returns the first byte that is no digit, or `end`. */
MR_HOT_INLINE const char *mr_skip_digits(const char *at, const char *end) {
    while (at < end && (unsigned char)(*at - '0') < 10) at++;
    return at;
}

/* Whether the text, which is not empty, is a number. It may have any length and exponent. */
MR_HOT_INLINE bool mr_json_is_number(mr_bytes text) {
    const char *end = text.data + text.size, *digits = text.data + (*text.data == '-');
    const char *at = mr_skip_digits(digits, end);
    if (at == digits || (*digits == '0' && at - digits > 1)) return false;
    if (at < end && *at == '.') {
        digits = at + 1;
        if ((at = mr_skip_digits(digits, end)) == digits) return false;
    }
    if (at == end) return true;
    if (*at != 'e' && *at != 'E') return false;
    digits = at + 1;
    if (digits < end && (*digits == '+' || *digits == '-')) digits++;
    return digits < end && mr_skip_digits(digits, end) == end;
}
