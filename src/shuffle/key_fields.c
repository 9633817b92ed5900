/* A key's code is its ranges' codes, joined. No range's code is a prefix of another's, so the first
 * range that differs decides, and inverting a code's bytes reverses its order.
 *
 *   missing    MISSING
 *   text       its bytes, with ESCAPE before any that is not above ESCAPE; then END
 *   zero       ZERO
 *   positive   the power of ten; the significant digits; END
 *   negative   the code of its magnitude, inverted */
#include "shuffle/key_fields.h"

#include "base/text.h"
#include "shuffle/order_code.h"
#include "shuffle/order_key.h"

enum {
    MISSING = 0,
    END = 1,
    ESCAPE = 2,
    ZERO = 0x80,
    TINY_POWER = 0x81,  /* The power follows. */
    SMALL_POWER = 0xc0, /* Plus the power. */
    HUGE_POWER = 0xfe,  /* The power follows. Inverted, this is still above MISSING. */
    MOST_OVERHEAD = 6,
    STRICT = 2 * MR_REVERSED, /* In an order: no blanks come before a number. */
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

static char *put_text(char *to, mr_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (MR_UNLIKELY((unsigned char)text.data[i] <= ESCAPE)) *to++ = ESCAPE;
        *to++ = text.data[i];
    }
    *to++ = END;
    return to;
}

static void skip_blanks(mr_bytes *text) {
    while (mr_take_byte(text, ' ') || mr_take_byte(text, '\t') || mr_take_byte(text, '\n'))
        continue;
}

/* Reads [-]digits[.digits], any of which may be absent. */
static mr_numeral take_decimal(mr_bytes *text) {
    mr_numeral number = {.negative = mr_take_byte(text, '-')};
    number.whole = mr_take_digits(text);
    number.fraction = mr_take_byte(text, '.') ? mr_take_digits(text) : mr_str("");
    return number;
}

static bool take_exponent(mr_bytes *text, int64_t *exponent) {
    bool negative = mr_take_minus(text);
    mr_bytes digits = mr_take_digits(text);
    for (size_t i = 0; i < digits.size && *exponent <= MR_MAX_EXPONENT; i++)
        *exponent = 10 * *exponent + digits.data[i] - '0';
    bool valid = digits.size > 0 && *exponent <= MR_MAX_EXPONENT;
    if (negative) *exponent = -*exponent;
    return valid;
}

static bool read_float(mr_bytes text, mr_numeral *out) {
    bool plus = mr_take_byte(&text, '+');
    *out = take_decimal(&text);
    if ((plus && out->negative) || out->whole.size + out->fraction.size == 0) return false;
    if ((mr_take_byte(&text, 'e') || mr_take_byte(&text, 'E')) &&
        !take_exponent(&text, &out->exponent))
        return false;
    skip_blanks(&text);
    return text.size == 0;
}

/* With the digits of any record, the power fits 32 bits. */
static char *put_power(char *to, int64_t power) {
    int64_t mark = MR_CLAMP(SMALL_POWER + power, TINY_POWER, HUGE_POWER);
    *to++ = (char)mark;
    if (mark == TINY_POWER || mark == HUGE_POWER)
        for (int shift = 24; shift >= 0; shift -= 8) *to++ = (char)((uint64_t)power >> shift);
    return to;
}

static char *put_number(char *to, mr_numeral number) {
    const int64_t power = mr_keep_significant_digits(&number);
    if (number.whole.size + number.fraction.size == 0) {
        *to = (char)ZERO;
        return to + 1;
    }
    char *end = mr_put_bytes(mr_put_bytes(put_power(to, power), number.whole), number.fraction);
    *end++ = END;
    if (number.negative) mr_invert_code(to, end);
    return end;
}

/* Returns NULL if the field counts as missing. */
static char *put_field(char *to, mr_bytes text, int order) {
    if (!text.data) return NULL;
    if (!(order & (MR_AS_NUMBER | MR_AS_FLOAT))) return put_text(to, text);
    if (!(order & STRICT)) skip_blanks(&text);
    if (order & MR_AS_NUMBER) return put_number(to, take_decimal(&text));
    mr_numeral number;
    return read_float(text, &number) ? put_number(to, number) : NULL;
}

bool mr_field_order_encode(mr_bytes text, int order, mr_buffer *out) {
    char *start = mr_buffer_reserve(out, 2 * text.size + MOST_OVERHEAD);
    char *end = put_field(start, text, order);
    const bool is_present = end;
    if (!is_present) {
        *start = MISSING;
        end = start + 1;
    }
    if (order & MR_REVERSED) mr_invert_code(start, end);
    out->size += (size_t)(end - start);
    return is_present;
}

static void encode_ranges(const mr_key_fields *order, size_t count, mr_bytes key, mr_buffer *out) {
    const bool is_strict = order->group_fields == 0;
    for (size_t i = 0; i < count; i++) {
        const mr_key_range *range = order->ranges[i];
        mr_bytes text = mr_key_range_find(order, range, key);
        if (range->as_value) {
            const mr_cell cell = {text, text.size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY};
            mr_order_key_append(out, cell, MR_AS_NUMBER | (range->reverse ? MR_REVERSED : 0), '.',
                                false);
            continue;
        }
        int how = range->exponents ? MR_AS_FLOAT : range->numeric ? MR_AS_NUMBER : MR_AS_TEXT;
        how |= (range->reverse ? MR_REVERSED : 0) | (is_strict ? STRICT : 0);
        mr_field_order_encode(text.data || is_strict ? text : mr_str(""), how, out);
    }
}

void mr_key_order_encode(const mr_key_fields *order, mr_bytes key, mr_buffer *out) {
    encode_ranges(order, order->n_ranges, key, out);
}

mr_bytes mr_key_group_code(const mr_key_fields *order, mr_bytes key, mr_buffer *room) {
    room->size = 0;
    encode_ranges(order, order->group_fields ? order->group_ranges : order->n_ranges, key, room);
    return mr_buffer_bytes(room);
}
