#include "base/numeral.h"

#include "base/buffer.h"
#include "base/log.h"
#include "base/shortest.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

static void skip_blanks(mr_bytes *text) {
    while (mr_take_byte(text, ' ') || mr_take_byte(text, '\t') || mr_take_byte(text, '\r'))
        continue;
}

static bool take_word(mr_bytes *text, const char *word) {
    const size_t size = strlen(word);
    if (text->size < size || strncasecmp(text->data, word, size) != 0) return false;
    *text = mr_bytes_after(*text, size);
    return true;
}

/* Takes nothing unless a whole exponent is there. */
static int64_t take_exponent(mr_bytes *text) {
    mr_bytes rest = *text;
    if (!mr_take_byte(&rest, 'e') && !mr_take_byte(&rest, 'E')) return 0;
    const bool negative = mr_take_minus(&rest);
    const mr_bytes digits = mr_take_digits(&rest);
    int64_t exponent = 0;
    for (size_t i = 0; i < digits.size; i++)
        exponent = MR_MIN(10 * exponent + digits.data[i] - '0', MR_MAX_EXPONENT);
    if (digits.size > 0) *text = rest;
    return negative ? -exponent : exponent;
}

bool mr_numeral_take(mr_bytes *text, char point, mr_numeral *out) {
    mr_bytes rest = text->data ? *text : mr_str("");
    skip_blanks(&rest);
    *out = (mr_numeral){.negative = mr_take_minus(&rest), .fraction = {"", 0}};
    out->whole = mr_take_digits(&rest);
    if (mr_take_byte(&rest, point)) out->fraction = mr_take_digits(&rest);
    if (out->whole.size + out->fraction.size == 0) return false;
    out->exponent = take_exponent(&rest);
    *text = rest;
    return true;
}

static bool take_infinity(mr_bytes *text, mr_numeral *out) {
    skip_blanks(text);
    out->negative = mr_take_minus(text);
    out->is_infinite = take_word(text, "infinity") || take_word(text, "inf");
    return out->is_infinite;
}

bool mr_numeral_read(mr_bytes text, char point, mr_numeral *out) {
    if (!mr_numeral_take(&text, point, out) && !take_infinity(&text, out)) return false;
    skip_blanks(&text);
    return text.size == 0;
}

mr_status mr_numeral_refuse(mr_bytes text, char point, mr_error *err) {
    enum { LONGEST_NULL = 16 };
    const char other_point = point == '.' ? ',' : '.';
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) digits += (unsigned)(text.data[i] - '0') < 10;
    mr_error_set(err, MR_APP_FAILED, "%s is not a number such as 12, -0%c5 or 1e6",
                 mr_quote(text).text, point);
    if (mr_numeral_read(text, other_point, &(mr_numeral){0}))
        return mr_error_append(err,
                               "\n  if its %s marks decimals, give --decimal %c; if it marks "
                               "thousands, remove it",
                               other_point == ',' ? "comma" : "point", other_point);
    if (digits > 0 && memchr(text.data, other_point, text.size))
        return mr_error_append(err, "\n  remove any marks between thousands; --decimal says "
                                    "whether . or , marks decimals");
    if (digits == 0 && text.size > 0 && text.size <= LONGEST_NULL)
        return mr_error_append(err, "\n  if it stands for a missing value, give --null %s",
                               mr_quote(text).text);
    return MR_APP_FAILED;
}

/* The text for strtod has no point, so the locale does not matter. */
double mr_numeral_to_double(const mr_numeral *number) {
    if (number->is_infinite) return number->negative ? -INFINITY : INFINITY;
    mr_buffer text = {0};
    mr_buffer_append(&text, number->whole);
    mr_buffer_append(&text, number->fraction);
    mr_buffer_printf(&text, "e%lld",
                     (long long)number->exponent - (long long)number->fraction.size);
    const double size = strtod(text.data, NULL);
    mr_buffer_free(&text);
    return number->negative ? -size : size;
}

mr_bytes mr_double_format(double number, char room[static MR_DOUBLE_TEXT_SIZE]) {
    if (isnan(number)) return mr_str("NaN");
    if (isinf(number)) return mr_str(number < 0 ? "-Infinity" : "Infinity");
    if (number == 0) number = 0; /* Not -0. */
    const bool is_plain = number == 0 || (fabs(number) >= 1e-4 && fabs(number) < 1e16);
    return mr_bytes_between(room,
                            mr_put_shortest(room, room + MR_DOUBLE_TEXT_SIZE, number, !is_plain));
}
