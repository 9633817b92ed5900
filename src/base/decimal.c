#include "base/decimal.h"

#include "base/exact.h"

const int64_t MR_POWERS_OF_TEN[MR_DECIMAL_DIGITS + 1] = {1,
                                                         10,
                                                         100,
                                                         1000,
                                                         10000,
                                                         100000,
                                                         1000000,
                                                         10000000,
                                                         100000000,
                                                         1000000000,
                                                         10000000000,
                                                         100000000000,
                                                         1000000000000,
                                                         10000000000000,
                                                         100000000000000,
                                                         1000000000000000,
                                                         10000000000000000,
                                                         100000000000000000,
                                                         1000000000000000000};

static bool append_digits(int64_t *units, mr_bytes digits) {
    for (size_t i = 0; i < digits.size; i++) {
        if (*units >= MR_POWERS_OF_TEN[MR_DECIMAL_DIGITS - 1]) return false;
        *units = 10 * *units + (digits.data[i] - '0');
    }
    return true;
}

bool mr_decimal_from_numeral(const mr_numeral *number, mr_decimal *out) {
    const int64_t scale = (int64_t)number->fraction.size - number->exponent;
    int64_t units = 0;
    if (number->is_infinite || scale > MR_MAX_DECIMAL_SCALE ||
        !append_digits(&units, number->whole) || !append_digits(&units, number->fraction))
        return false;
    if (scale < 0 && !mr_units_rescale(&units, (unsigned)-scale)) return false;
    *out = (mr_decimal){number->negative ? -units : units, (unsigned)MR_MAX(scale, 0)};
    return true;
}

mr_bytes mr_decimal_format(mr_decimal number, mr_number_text *room) {
    char *end = room->text + sizeof room->text, *at = end;
    if (number.scale == MR_MISSING_SCALE) return mr_bytes_between(at, end);
    uint64_t rest = number.units < 0 ? -(uint64_t)number.units : (uint64_t)number.units;
    for (unsigned i = 0; i < number.scale; i++, rest /= 10) *--at = (char)('0' + rest % 10);
    if (number.scale > 0) *--at = '.';
    do *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number.units < 0) *--at = '-';
    return mr_bytes_between(at, end);
}

double mr_decimal_divide(mr_decimal number, uint64_t divisor) {
    const int64_t exact_in_double = (int64_t)1 << 53;
    int64_t below = (int64_t)MR_MIN(divisor, (uint64_t)INT64_MAX);
    if (mr_units_rescale(&below, number.scale) && below <= exact_in_double &&
        number.units <= exact_in_double && number.units >= -exact_in_double)
        return (double)number.units / (double)below;
    mr_exact exact;
    mr_exact_init(&exact);
    mr_exact_set_decimal(&exact, number);
    const double quotient = mr_exact_divide(&exact, divisor);
    mr_exact_free(&exact);
    return quotient;
}
