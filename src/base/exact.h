/* Exact decimal numbers of any size, on the heap.
 * Call order: init, anything else (any number), free. */
#pragma once

#include "base/buffer.h"
#include "base/decimal.h"

#include <gmp.h>

enum { MR_PLUS_INFINITY = 1, MR_MINUS_INFINITY = 2 }; /* A total that has both is NaN. */

/* units / 10^scale, unless it has infinities. */
typedef struct {
    mpz_t units;
    unsigned scale, infinities;
} mr_exact;

/* Makes it 0. */
void mr_exact_init(mr_exact *number);
/* Frees its digits. */
void mr_exact_free(mr_exact *number);

/* Fails with MR_APP_FAILED unless the text is a number within MR_EXACT_DIGITS. */
mr_status mr_exact_check(mr_bytes text, char point, mr_numeral *out, mr_error *err);
/* Takes a numeral that has been checked. */
void mr_exact_set_numeral(mr_exact *number, const mr_numeral *numeral);
/* Keeps the decimal's scale. */
void mr_exact_set_decimal(mr_exact *number, mr_decimal decimal);
/* Makes a copy. */
void mr_exact_set(mr_exact *number, const mr_exact *other);

/* Gives both the decimals of the one that has more, and adds the second to the first. */
void mr_exact_add(mr_exact *total, mr_exact *number);
/* Likewise, but keeps the lesser in the first if `sign` is -1, and the greater if it is 1. */
void mr_exact_keep(mr_exact *best, mr_exact *number, int sign);

/* The double that is nearest to number / divisor. */
double mr_exact_divide(const mr_exact *number, uint64_t divisor);
/* The double that is nearest to the square root of a finite number / divisor. */
double mr_exact_root(const mr_exact *number, const mpz_t divisor);

/* With all of its decimals, and no exponent. */
mr_bytes mr_exact_format(const mr_exact *number, mr_number_text *room);
/* With no zeros that it does not need, so with an exponent if it is tiny or huge. */
mr_bytes mr_exact_format_briefly(const mr_exact *number, mr_number_text *room);

/* Appends its binary form. */
void mr_exact_save(const mr_exact *number, mr_buffer *out);
/* Takes that off the front of `saved`. Returns false if it is malformed. */
bool mr_exact_load(mr_exact *number, mr_bytes *saved);
