/* No code is a prefix of another, so the first cell that differs decides, and inverting a code's
 * bytes reverses its order. A number of up to 11 digits fits the prefix of a sort entry.
 *
 *   text       its bytes, with ESCAPE before any that is not above ESCAPE; then END
 *   zero       ZERO
 *   positive   the power of ten; each significant digit plus 1, in four bits; four zero bits
 *   infinity   INFINITE
 *   negative   the code of its magnitude, inverted
 *   missing    MISSING, which is never inverted */
#include "shuffle/order_key.h"

#include "base/numeral.h"

enum {
    END = 0,
    ESCAPE = 1,
    ZERO = 0x80,
    TINY_POWER = 0x81,  /* The power follows. */
    SMALL_POWER = 0xc0, /* Plus the power. */
    HUGE_POWER = 0xfd,  /* The power follows. */
    INFINITE = 0xfe,
    MISSING = 0xff,
    MOST_OVERHEAD = 6,
};

static void invert(char *start, const char *end) {
    for (char *at = start; at < end; at++) *at = (char)~*at;
}

static char *put_byte(char *to, int byte) {
    *to = (char)byte;
    return to + 1;
}

static char *put_text(char *to, mr_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (MR_UNLIKELY((unsigned char)text.data[i] <= ESCAPE)) *to++ = ESCAPE;
        *to++ = text.data[i];
    }
    return put_byte(to, END);
}

static size_t drop_first_zeros(mr_bytes *digits) {
    size_t count = 0;
    while (count < digits->size && digits->data[count] == '0') count++;
    if (count > 0) *digits = mr_bytes_after(*digits, count);
    return count;
}

static void drop_last_zeros(mr_bytes *digits) {
    while (digits->size > 0 && digits->data[digits->size - 1] == '0') digits->size--;
}

/* With the digits of any record, the power fits 32 bits. */
static char *put_power(char *to, int64_t power) {
    const int mark = (int)MR_CLAMP(SMALL_POWER + power, TINY_POWER, HUGE_POWER);
    to = put_byte(to, mark);
    if (mark == TINY_POWER || mark == HUGE_POWER)
        for (int shift = 24; shift >= 0; shift -= 8) *to++ = (char)((uint64_t)power >> shift);
    return to;
}

static char *put_digits(char *to, mr_bytes whole, mr_bytes fraction) {
    const size_t count = whole.size + fraction.size;
    unsigned pair = 0;
    for (size_t i = 0; i < count; i++) {
        const char digit = i < whole.size ? whole.data[i] : fraction.data[i - whole.size];
        pair = pair << 4 | (unsigned)(digit - '0' + 1);
        to[i / 2] = (char)pair;
    }
    return put_byte(to + count / 2, count % 2 ? (int)(pair << 4 & 0xff) : 0);
}

static char *put_number(char *to, mr_numeral *number) {
    char *end;
    if (number->is_infinite) {
        end = put_byte(to, INFINITE);
    } else {
        drop_first_zeros(&number->whole);
        int64_t power = number->exponent + (int64_t)number->whole.size;
        if (number->whole.size == 0) power -= (int64_t)drop_first_zeros(&number->fraction);
        drop_last_zeros(&number->fraction);
        if (number->fraction.size == 0) drop_last_zeros(&number->whole);
        if (number->whole.size + number->fraction.size == 0) return put_byte(to, ZERO);
        end = put_digits(put_power(to, power), number->whole, number->fraction);
    }
    if (number->negative) invert(to, end);
    return end;
}

bool mr_order_key_append(mr_buffer *key, mr_cell cell, int order, char point, bool is_last) {
    char *start = mr_buffer_reserve(key, 2 * cell.text.size + MOST_OVERHEAD), *end;
    mr_numeral number;
    if (!(order & (MR_AS_NUMBER | MR_AS_FLOAT))) {
        const bool needs_end = !is_last || order & MR_REVERSED;
        end = needs_end ? put_text(start, cell.text) : mr_put_bytes(start, cell.text);
    } else if (order & MR_AS_FLOAT ? mr_cell_is_missing_number(cell) : cell.kind >= MR_CELL_EMPTY) {
        end = put_byte(start, MISSING);
        order &= ~MR_REVERSED;
    } else if (mr_numeral_read(cell.text, cell.kind == MR_CELL_NUMBER ? '.' : point, &number)) {
        end = put_number(start, &number);
    } else if (order & MR_AS_NUMBER) {
        const bool has_number = mr_numeral_take(&cell.text, point, &number);
        end = has_number ? put_number(start, &number) : put_byte(start, ZERO);
    } else {
        return false;
    }
    if (order & MR_REVERSED) invert(start, end);
    key->size += (size_t)(end - start);
    return true;
}
