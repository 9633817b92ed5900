/* The texts of values that have a fixed size, as values.h gives them, less any quotes. Each
 * function returns the byte after the text. */
#pragma once

#include "base/decimal.h"

/* No text is longer, and a function may write this many bytes whatever its text's size. */
enum { MR_SCALAR_TEXT_SIZE = 192, MR_MAX_ARROW_SCALE = 76 };

/* Call it before the others. Later calls do nothing. */
void mr_scalar_text_prepare(void);

char *mr_put_unsigned(char *to, uint64_t number);
char *mr_put_signed(char *to, int64_t number);
char *mr_put_double(char *to, double number);
/* Gives what mr_put_double writes as a decimal. Returns false if that has many digits. */
bool mr_double_as_decimal(double number, mr_decimal *out);
char *mr_put_float(char *to, float number);
/* `units` is an integer of 4, 8, 16 or 32 bytes. */
char *mr_put_scaled(char *to, const void *units, size_t size, int scale);
char *mr_put_date(char *to, int64_t days);
/* These count in units of which a second has 10 to the power of `decimals`. */
char *mr_put_time(char *to, uint64_t count, int decimals);
char *mr_put_timestamp(char *to, int64_t count, int decimals);
char *mr_put_uuid(char *to, const uint8_t bytes[16]);
