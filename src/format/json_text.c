#include "format/json_text.h"

#include <ctype.h>
#include <utf8proc.h>

enum { CODE_SIZE = 6, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_BITS = 10 };

/* What each letter after a backslash stands for, other than u. */
static const char ESCAPED[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                  ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* Reads \uXXXX, or gives -1. */
static int32_t read_code(const char *at, const char *end) {
    if (end - at < CODE_SIZE || at[0] != '\\' || at[1] != 'u') return -1;
    int32_t code = 0;
    for (int i = 2; i < CODE_SIZE; i++) {
        const int digit = (unsigned char)at[i];
        if (!isxdigit(digit)) return -1;
        code = code * 16 + (digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
    }
    return code;
}

static const char *next_escape(const char *at, const char *end) {
    return at < end && *at == '\\' ? at : memchr(at, '\\', (size_t)(end - at));
}

const char *mr_json_find_bad_escape(mr_bytes text) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = next_escape(at, end));) {
        if (at + 1 < end && ESCAPED[(unsigned char)at[1]])
            at += 2;
        else if (read_code(at, end) >= 0)
            at += CODE_SIZE;
        else
            return at;
    }
    return NULL;
}

static bool is_half(int32_t code, int32_t half) {
    return code >= half && code < half + (1 << HALF_BITS);
}

static char *put_code(char *to, const char **at, const char *end) {
    int32_t code = read_code(*at, end);
    *at += CODE_SIZE;
    const int32_t next = is_half(code, HIGH_HALF) ? read_code(*at, end) : -1;
    if (is_half(next, LOW_HALF)) {
        code = 0x10000 + ((code - HIGH_HALF) << HALF_BITS) + (next - LOW_HALF);
        *at += CODE_SIZE;
    }
    return to + utf8proc_encode_char(code, (utf8proc_uint8_t *)to);
}

mr_bytes mr_json_decode(mr_bytes inside, mr_buffer *room) {
    const char *at = inside.data, *end = at + inside.size, *escape = next_escape(at, end);
    if (!escape) return inside;
    char *start = room->data + room->size, *to = start;
    for (; escape; escape = next_escape(at, end)) {
        to = mr_put_bytes(to, mr_bytes_between(at, escape));
        at = escape;
        if (at[1] == 'u') {
            to = put_code(to, &at, end);
        } else {
            *to++ = ESCAPED[(unsigned char)at[1]];
            at += 2;
        }
    }
    to = mr_put_bytes(to, mr_bytes_between(at, end));
    room->size += (size_t)(to - start);
    return mr_bytes_between(start, to);
}

bool mr_json_is_word(mr_bytes text) {
    switch (*text.data) {
    case 't': return mr_bytes_equal(text, mr_str("true"));
    case 'f': return mr_bytes_equal(text, mr_str("false"));
    case 'n': return mr_bytes_equal(text, mr_str("null"));
    case 'N': return mr_bytes_equal(text, mr_str("NaN"));
    case 'I': return mr_bytes_equal(text, mr_str("Infinity"));
    default: return mr_bytes_equal(text, mr_str("-Infinity"));
    }
}
