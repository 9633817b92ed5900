#include "base/units.h"

#include "base/log.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

static const char SIZE_PREFIXES[] = "KMGTP";

/* Reads a leading number made of digits and one point alone, unlike strtod. */
static bool take_decimal(const char **text, double *value) {
    size_t length = strspn(*text, "0123456789.");
    char *end;
    *value = strtod(*text, &end);
    if (length == 0 || end != *text + length) return false;
    *text = end;
    return true;
}

mr_status mr_parse_size(const char *text, uint64_t *out, mr_error *err) {
    const char *unit = text;
    double value;
    bool valid = take_decimal(&unit, &value);
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(SIZE_PREFIXES, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        value *= (double)((uint64_t)1 << 10 * (prefix - SIZE_PREFIXES + 1));
        unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
    }
    valid = valid && (!*unit || strcasecmp(unit, "B") == 0) && value >= 1 && value < 0x1p62;
    if (!valid || (!prefix && strchr(text, '.')))
        return mr_error_set(err, MR_USAGE,
                            "%s is not a size such as 4096, 256M or 1.5G, above 0 and below 4096P",
                            mr_quote(mr_str(text)).text);
    *out = (uint64_t)value;
    return MR_OK;
}

mr_status mr_parse_seconds(const char *text, uint64_t *out_ms, mr_error *err) {
    const char *rest = text;
    double seconds;
    if (!take_decimal(&rest, &seconds) || *rest || seconds < 0.001 || seconds > 1e9)
        return mr_error_set(
            err, MR_USAGE,
            "%s is not a number of seconds such as 90 or 0.5, from 0.001 to 1000000000",
            mr_quote(mr_str(text)).text);
    *out_ms = (uint64_t)(seconds * 1000);
    return MR_OK;
}

mr_status mr_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *out,
                         mr_error *err) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
        return mr_error_set(err, MR_USAGE, "%s is not a whole number from %" PRIu64 " to %" PRIu64,
                            mr_quote(mr_str(text)).text, min, max);
    *out = value;
    return MR_OK;
}

mr_short_text mr_size_text(uint64_t bytes) {
    mr_short_text out;
    double value = (double)bytes / 1024;
    const char *prefix = SIZE_PREFIXES;
    for (; value >= 1024 && prefix[1]; prefix++) value /= 1024;
    if (bytes < 1024)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " B", bytes);
    else
        snprintf(out.text, sizeof out.text, "%.1f %ciB", value, *prefix);
    return out;
}

mr_short_text mr_duration_text(uint64_t ms) {
    mr_short_text out;
    unsigned seconds = (unsigned)MR_MIN(ms / 1000, UINT32_MAX), minutes = seconds / 60;
    if (seconds < 10)
        snprintf(out.text, sizeof out.text, "%.1f s", (double)ms / 1000);
    else if (minutes == 0)
        snprintf(out.text, sizeof out.text, "%u s", seconds);
    else if (minutes < 60)
        snprintf(out.text, sizeof out.text, "%u min %u s", minutes, seconds % 60);
    else
        snprintf(out.text, sizeof out.text, "%u h %u min", minutes / 60, minutes % 60);
    return out;
}

uint64_t mr_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}
