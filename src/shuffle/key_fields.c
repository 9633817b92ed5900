/* A key's code is its ranges' codes, joined. No range's code is a prefix of another's, so the first
 * range that differs decides, and inverting a code's bytes reverses its order.
 *
 *   missing    MISSING
 *   text       its bytes, with ESCAPE before any that is not above ESCAPE; then END
 *   zero       ZERO
 *   positive   how many digits precede the point; the significant digits; END
 *   negative   the code of its magnitude, inverted */
#include "shuffle/key_fields.h"

enum {
    MISSING = 0,
    END = 1,
    ESCAPE = 2,
    ZERO = 0x80,
    SHORT_NUMBER = 0x81, /* Plus the count. */
    LONG_NUMBER = 0xfe,  /* The count follows. Inverted, this is still above MISSING. */
    MOST_OVERHEAD = 6,
};

/* Where the field starts, or NULL. */
static const char *find_field(mr_bytes key, mr_bytes separator, uint32_t field) {
    const char *at = key.data, *end = key.data + key.size;
    for (; field > 1; field--) {
        if (!(at = mr_bytes_find(mr_bytes_between(at, end), separator))) return NULL;
        at += separator.size;
    }
    return at;
}

static const char *find_range_end(const mr_key_range *range, mr_bytes key, mr_bytes separator) {
    const char *end = key.data + key.size;
    const char *field = range->last_field ? find_field(key, separator, range->last_field) : NULL;
    if (!field) return end;
    mr_bytes rest = mr_bytes_between(field, end);
    if (range->last_byte) return field + MR_MIN(range->last_byte, rest.size);
    const char *next = mr_bytes_find(rest, separator);
    return next ? next : end;
}

mr_bytes mr_key_range_find(const mr_key_fields *fields, const mr_key_range *range, mr_bytes key) {
    if (!key.data || key.size == 0) return MR_NO_VALUE;
    mr_bytes separator = mr_from_binary(fields->separator);
    const char *field = find_field(key, separator, range->first_field);
    if (!field || range->first_byte > (size_t)(key.data + key.size - field)) return MR_NO_VALUE;
    const char *start = field + range->first_byte - 1, *end = find_range_end(range, key, separator);
    return mr_bytes_between(start, MR_MAX(start, end));
}

static void invert(char *start, const char *end) {
    for (char *at = start; at < end; at++) *at = (char)~*at;
}

static char *put_text(char *to, mr_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (MR_UNLIKELY((unsigned char)text.data[i] <= ESCAPE)) *to++ = ESCAPE;
        *to++ = text.data[i];
    }
    *to++ = END;
    return to;
}

static bool take_byte(mr_bytes *text, char byte) {
    if (text->size == 0 || *text->data != byte) return false;
    *text = mr_bytes_after(*text, 1);
    return true;
}

static mr_bytes take_digits(mr_bytes *text) {
    mr_bytes digits = {text->data, 0};
    while (digits.size < text->size && (unsigned)(text->data[digits.size] - '0') < 10)
        digits.size++;
    *text = mr_bytes_after(*text, digits.size);
    return digits;
}

static char *put_digit_count(char *to, size_t count) {
    *to++ = (char)MR_MIN(SHORT_NUMBER + count, LONG_NUMBER);
    if (SHORT_NUMBER + count >= LONG_NUMBER)
        for (int shift = 24; shift >= 0; shift -= 8) *to++ = (char)(count >> shift);
    return to;
}

static char *put_number(char *to, mr_bytes text) {
    bool negative = take_byte(&text, '-');
    while (take_byte(&text, '0')) continue;
    mr_bytes whole = take_digits(&text);
    mr_bytes fraction = take_byte(&text, '.') ? take_digits(&text) : mr_str("");
    while (fraction.size > 0 && fraction.data[fraction.size - 1] == '0') fraction.size--;
    if (whole.size + fraction.size == 0) {
        *to = (char)ZERO;
        return to + 1;
    }
    char *end = mr_put_bytes(mr_put_bytes(put_digit_count(to, whole.size), whole), fraction);
    *end++ = END;
    if (negative) invert(to, end);
    return end;
}

void mr_key_order_encode(const mr_key_fields *order, mr_bytes key, mr_buffer *out) {
    for (size_t i = 0; i < order->n_ranges; i++) {
        const mr_key_range *range = order->ranges[i];
        mr_bytes text = mr_key_range_find(order, range, key);
        char *start = mr_buffer_reserve(out, 2 * text.size + MOST_OVERHEAD), *end = start + 1;
        if (!text.data)
            *start = MISSING;
        else
            end = range->numeric ? put_number(start, text) : put_text(start, text);
        if (range->reverse) invert(start, end);
        out->size += (size_t)(end - start);
    }
}
