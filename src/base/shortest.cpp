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

template <typename Number> static bool parse(const char *text, const char *end, Number *out) {
    const auto result = std::from_chars(text, end, *out);
    return result.ec == std::errc() && result.ptr == end;
}

bool mr_parse_double(const char *text, const char *end, double *out) {
    return parse(text, end, out);
}

bool mr_parse_float(const char *text, const char *end, float *out) {
    return parse(text, end, out);
}
