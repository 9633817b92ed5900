#include "base/shortest.h"

#include <charconv>

char *mr_put_shortest(char *to, char *end, double number, bool with_exponent) {
    const auto format = with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
    return std::to_chars(to, end, number, format).ptr;
}

char *mr_put_shortest_float(char *to, char *end, float number, bool with_exponent) {
    const auto format = with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
    return std::to_chars(to, end, number, format).ptr;
}
