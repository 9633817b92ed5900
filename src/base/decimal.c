#include "base/decimal.h"

#include "base/log.h"

enum { LIMB_DIGITS = 9, LIMB_BASE = 1000000000, LAST_LIMB = MR_WIDE_LIMBS - 1 };

static const int32_t POWERS[LIMB_DIGITS] = {1,      10,      100,      1000,     10000,
                                            100000, 1000000, 10000000, 100000000};

mr_bytes mr_decimal_format(mr_decimal number, mr_number_text *room) {
    char *end = room->text + sizeof room->text, *at = end;
    uint64_t rest = number.units < 0 ? -(uint64_t)number.units : (uint64_t)number.units;
    for (unsigned i = 0; i < number.scale; i++, rest /= 10) *--at = (char)('0' + rest % 10);
    if (number.scale > 0) *--at = '.';
    do *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number.units < 0) *--at = '-';
    return mr_bytes_between(at, end);
}

static void carry(mr_wide *number) {
    for (int i = 0; i < LAST_LIMB; i++) {
        int32_t over = number->limbs[i] < 0 ? -1 : number->limbs[i] >= LIMB_BASE;
        number->limbs[i] -= over * LIMB_BASE;
        number->limbs[i + 1] += over;
    }
}

static void negate(mr_wide *number) {
    for (int i = 0; i < MR_WIDE_LIMBS; i++) number->limbs[i] = -number->limbs[i];
    carry(number);
}

static bool take_one_of(mr_bytes *text, const char *characters) {
    bool found = text->size > 0 && *text->data && strchr(characters, *text->data);
    if (found) *text = mr_bytes_after(*text, 1);
    return found;
}

static mr_bytes take_run_of(mr_bytes *text, const char *characters) {
    const char *start = text->data;
    while (take_one_of(text, characters)) continue;
    return mr_bytes_between(start, text->data);
}

static bool take_minus(mr_bytes *text) {
    return !take_one_of(text, "+") && take_one_of(text, "-");
}

static bool take_exponent(mr_bytes *text, int64_t *exponent) {
    *exponent = 0;
    if (!take_one_of(text, "eE")) return true;
    bool negative = take_minus(text);
    mr_decimal number;
    if (!mr_decimal_parse(take_run_of(text, "0123456789"), &number)) return false;
    *exponent = negative ? -number.units : number.units;
    return true;
}

/* Adds digits, the first of which is worth 10^power. Fails if a non-zero one is too high. */
static bool place_digits(mr_wide *number, mr_bytes digits, int64_t power) {
    for (size_t i = 0; i < digits.size; i++, power--) {
        if (digits.data[i] == '0') continue;
        if (power >= MR_WIDE_DIGITS) return false;
        int64_t place = power + MR_WIDE_DIGITS;
        number->limbs[place / LIMB_DIGITS] += (digits.data[i] - '0') * POWERS[place % LIMB_DIGITS];
    }
    return true;
}

mr_status mr_wide_parse(mr_bytes text, mr_wide *out, mr_error *err) {
    mr_bytes rest = text.data ? text : mr_str(""), fraction = {"", 0};
    take_run_of(&rest, " \t\r");
    bool negative = take_minus(&rest);
    mr_bytes whole = take_run_of(&rest, "0123456789");
    if (take_one_of(&rest, ".")) fraction = take_run_of(&rest, "0123456789");
    int64_t exponent;
    bool valid = take_exponent(&rest, &exponent) && whole.size + fraction.size > 0;
    take_run_of(&rest, " \t\r");
    if (!valid || rest.size > 0)
        return mr_error_set(err, MR_APP_FAILED, "%s is not a number such as 12, -0.5 or 1e6",
                            mr_quote(text).text);

    int64_t scale = (int64_t)fraction.size - exponent;
    *out = (mr_wide){.scale = (unsigned)MR_MAX(scale, 0)};
    if (scale > MR_WIDE_DIGITS || !place_digits(out, whole, (int64_t)whole.size - 1 + exponent) ||
        !place_digits(out, fraction, exponent - 1))
        return mr_error_set(err, MR_APP_FAILED,
                            "%s overflows the limit of %d digits on each side of the point",
                            mr_quote(text).text, MR_WIDE_DIGITS);
    if (negative) negate(out);
    return MR_OK;
}

void mr_wide_add(mr_wide *total, const mr_wide *number) {
    for (int i = 0; i < MR_WIDE_LIMBS; i++) total->limbs[i] += number->limbs[i];
    carry(total);
    total->scale = MR_MAX(total->scale, number->scale);
}

int mr_wide_compare(const mr_wide *a, const mr_wide *b) {
    for (int i = LAST_LIMB; i >= 0; i--)
        if (a->limbs[i] != b->limbs[i]) return a->limbs[i] < b->limbs[i] ? -1 : 1;
    return 0;
}

mr_bytes mr_wide_format(const mr_wide *number, mr_number_text *room) {
    mr_wide size = *number;
    bool negative = size.limbs[LAST_LIMB] < 0;
    if (negative) negate(&size);
    int top = LAST_LIMB;
    while (top > MR_WIDE_DIGITS / LIMB_DIGITS && size.limbs[top] == 0) top--;
    int last_place = top * LIMB_DIGITS;
    for (int32_t rest = size.limbs[top]; rest >= 10; rest /= 10) last_place++;

    char *end = room->text + sizeof room->text, *at = end;
    for (int place = MR_WIDE_DIGITS - (int)size.scale; place <= last_place; place++) {
        if (place == MR_WIDE_DIGITS && size.scale > 0) *--at = '.';
        *--at = (char)('0' + size.limbs[place / LIMB_DIGITS] / POWERS[place % LIMB_DIGITS] % 10);
    }
    if (negative) *--at = '-';
    return mr_bytes_between(at, end);
}
