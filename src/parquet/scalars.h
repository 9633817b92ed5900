/* Reads the text of one value, as values.h has it, into the bytes that Arrow keeps. Each function
 * returns false if the text is no such value, or if the type cannot hold it exactly. */
#pragma once

#include "base/buffer.h"

/* Writes `width` bytes. The number may have a fraction of zeros, as in 5.0. */
bool mr_read_integer(mr_bytes text, size_t width, bool is_signed, char *out);
/* Likewise, for a width of 2, 4 or 8. A double may round a fraction, but no whole number. */
bool mr_read_float(mr_bytes text, size_t width, char *out);

typedef struct {
    size_t width;
    int precision, scale;
} mr_decimal_type;

/* Writes the type's `width` bytes. */
bool mr_read_decimal(mr_bytes text, mr_decimal_type type, char *out);

typedef struct {
    bool has_date, has_time;
    int64_t per_second; /* 0 if the unit is a day. */
} mr_time_type;

/* Gives the units since 1970 began, or for a time alone, since midnight. */
bool mr_read_time(mr_bytes text, mr_time_type type, int64_t *out);

/* Appends the bytes. */
bool mr_read_base64(mr_bytes text, mr_buffer *out);
/* Appends 16 bytes. */
bool mr_read_uuid(mr_bytes text, mr_buffer *out);
