/* The C++ library's shortest digits for a double, which C's lacks. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the number before `end`, with no terminator, and returns the byte after it. */
char *mr_put_shortest(char *to, char *end, double number, bool with_exponent);
char *mr_put_shortest_float(char *to, char *end, float number, bool with_exponent);

#ifdef __cplusplus
}
#endif
