/* The C++ library's shortest digits for a double, which C's lacks. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the number before `end`, with no terminator, and returns the byte after it. */
char *mr_put_shortest(char *to, char *end, double number, bool with_exponent);
char *mr_put_shortest_float(char *to, char *end, float number, bool with_exponent);

/* These read all of a text as the nearest number. They return false if it is none, or out of range.
 * They are several times as fast as strtod, and need no terminator. */
bool mr_parse_double(const char *text, const char *end, double *out);
bool mr_parse_float(const char *text, const char *end, float *out);

#ifdef __cplusplus
}
#endif
