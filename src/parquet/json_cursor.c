#include "parquet/json_cursor.h"

#include "base/text.h"
#include "base/typed_marks.h"

#include <ctype.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { STRIDE = 16, ROOM_STEP = 4 * MR_KIB, LONGEST_CHARACTER = 4 };
enum { CODE_SIZE = 6, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALVES_END = 0xe000 };

/* Copies the run of plain ASCII at the front, and returns its size. It may write all `size`. */
MR_HOT_INLINE size_t copy_plain(char *to, const char *from, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    for (; done + STRIDE <= size; done += STRIDE) {
        const __m128i bytes = _mm_loadu_si128((const void *)(from + done));
        _mm_storeu_si128((void *)(to + done), bytes);
        const __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                           _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        const int stops = /* The comparison is signed, so it finds the high bytes too. */
            _mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
        if (stops) return done + (size_t)__builtin_ctz((unsigned)stops);
    }
#endif
    for (; done < size && mr_is_plain_in_json(from[done]); done++) to[done] = from[done];
    return done;
}

/* The size of the character at the front, whose first byte is not ASCII; 0 if it is not UTF-8. */
MR_HOT_INLINE size_t character_size(const char *text, const char *end) {
    const uint8_t *at = (const uint8_t *)text;
    const size_t size = at[0] < 0xe0 ? 2 : 3 + (size_t)(at[0] >= 0xf0);
    if (at[0] < 0xc2 || at[0] > 0xf4 || (size_t)(end - text) < size) return 0;
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    const unsigned start = (unsigned)at[0] << 8 | at[1];
    const bool is_too_long =
        (start >= 0xe080 && start < 0xe0a0) || (start >= 0xf080 && start < 0xf090);
    const bool is_surrogate = start >= 0xeda0 && start <= 0xedbf;
    return is_too_long || is_surrogate || start >= 0xf490 ? 0 : size;
}

/* Takes \uXXXX, or gives -1. */
static int32_t take_code(const char **at, const char *end) {
    if (end - *at < CODE_SIZE || memcmp(*at, "\\u", 2) != 0) return -1;
    int32_t code = 0;
    for (const char *digit = *at + 2; digit < *at + CODE_SIZE; digit++) {
        if (!isxdigit((uint8_t)*digit)) return -1;
        code = code << 4 | ((*digit & 0xf) + (*digit > '9' ? 9 : 0));
    }
    *at += CODE_SIZE;
    return code;
}

static char *put_character(char *to, int32_t code) {
    static const int32_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(LEADS[more] | code >> 6 * more);
    for (int left = more; left-- > 0;) *to++ = (char)(0x80 | (code >> 6 * left & 0x3f));
    return to;
}

/* Decodes the escape at *at, and moves both places on. */
MR_HOT_INLINE mr_string_content take_escape(const char **at, const char *end, char **to) {
    static const char MEANINGS[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (end - *at >= 2 && MEANINGS[(uint8_t)(*at)[1]]) {
        *(*to)++ = MEANINGS[(uint8_t)(*at)[1]];
        *at += 2;
        return MR_STRING_OF_TEXT;
    }
    int32_t code = take_code(at, end);
    if (code < 0) return MR_STRING_MALFORMED;
    if (code >= LOW_HALF + 0x80 && code <= LOW_HALF + 0xff) {
        *(*to)++ = (char)(code - LOW_HALF);
        return MR_STRING_OF_BYTES;
    }
    if (code >= HIGH_HALF && code < HALVES_END) {
        const int32_t low = code < LOW_HALF ? take_code(at, end) : -1;
        if (low < LOW_HALF || low >= HALVES_END) return MR_STRING_NOT_UTF8;
        code = 0x10000 + ((code - HIGH_HALF) << 10) + (low - LOW_HALF);
    }
    *to = put_character(*to, code);
    return MR_STRING_OF_TEXT;
}

static mr_string_content take_inside(mr_json_cursor *cursor, mr_buffer *out) {
    mr_string_content content = MR_STRING_OF_TEXT;
    const char *at = cursor->at, *const end = cursor->end;
    while (at < end && *at != '"') {
        /* No piece grows as it is decoded. */
        const size_t step = MR_MIN((size_t)(end - at), (size_t)ROOM_STEP);
        const char *const pause = at + step;
        char *to = mr_buffer_reserve(out, step + LONGEST_CHARACTER);
        while (at < pause && *at != '"') {
            size_t size = 0;
            if ((uint8_t)*at >= 0x80) {
                if (!(size = character_size(at, end))) return MR_STRING_NOT_UTF8;
                mr_put_bytes(to, (mr_bytes){at, size});
            } else if (*at == '\\') {
                const mr_string_content found = take_escape(&at, end, &to);
                if (found > MR_STRING_OF_BYTES) return found;
                if (found == MR_STRING_OF_BYTES) content = found;
            } else if (!(size = copy_plain(to, at, (size_t)(pause - at)))) {
                return MR_STRING_MALFORMED;
            }
            at += size;
            to += size;
        }
        out->size = (size_t)(to - out->data);
    }
    if (at == end) return MR_STRING_MALFORMED;
    cursor->at = at + 1;
    return content;
}

bool mr_json_has_marked_bytes(const mr_json_cursor *cursor) {
    const size_t size = strlen(MR_TYPED_BYTES_MARK);
    return (size_t)(cursor->end - cursor->at) > size &&
           memcmp(cursor->at, MR_TYPED_BYTES_MARK, size) == 0;
}

void mr_json_narrow(mr_buffer *text, size_t start) {
    size_t size = start;
    for (size_t i = start; i < text->size; i++) {
        unsigned byte = (uint8_t)text->data[i];
        if (byte >= 0x80 && i + 1 < text->size)
            byte = byte << 6 | ((uint8_t)text->data[++i] & 0x3f);
        text->data[size++] = (char)byte;
    }
    text->size = size;
}

mr_string_content mr_json_take_string(mr_json_cursor *cursor, mr_buffer *out) {
    if (mr_json_peek(cursor) != '"') return MR_STRING_MALFORMED;
    const bool is_marked = mr_json_has_marked_bytes(cursor);
    const size_t start = out->size;
    cursor->at += is_marked ? strlen(MR_TYPED_BYTES_MARK) : 1;
    const mr_string_content content = take_inside(cursor, out);
    if (!is_marked || content != MR_STRING_OF_TEXT) return content;
    mr_json_narrow(out, start);
    return MR_STRING_OF_BYTES;
}

/* A quote ends the string unless an odd number of backslashes lead up to it. */
static void pass_string(mr_json_cursor *cursor) {
    const char *at = cursor->at + 1;
    for (const char *quote; (quote = memchr(at, '"', (size_t)(cursor->end - at))); at = quote + 1) {
        const char *run = quote;
        while (run[-1] == '\\') run--;
        if ((quote - run) % 2 == 1) continue;
        cursor->at = quote + 1;
        return;
    }
    cursor->at = cursor->end;
}

mr_bytes mr_json_take_value(mr_json_cursor *cursor) {
    const char first = mr_json_peek(cursor), *start = cursor->at;
    if (first != '"' && first != '[' && first != '{') return mr_json_take_word(cursor);
    size_t depth = 0;
    do {
        const char byte = *cursor->at;
        if (byte == '[' || byte == '{') depth++;
        if (byte == ']' || byte == '}') depth--;
        if (byte == '"')
            pass_string(cursor);
        else
            cursor->at++;
    } while (depth > 0 && cursor->at < cursor->end);
    return mr_bytes_between(start, cursor->at);
}
