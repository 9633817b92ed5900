#include "output/part_name.h"

#include "base/memory.h"
#include "codec/codec.h"

#include <stdio.h>

static const char PREFIX[] = "part-", MAP_PREFIX[] = "part-m-";
enum { DIGITS = 5 };

static char *compose(const mr_job *job, const char *prefix, uint32_t number, uint32_t last) {
    int digits = MR_MAX(snprintf(NULL, 0, "%u", last), DIGITS);
    return mr_format("%s%0*u%s", prefix, digits, number,
                     mr_compression_suffix((mr_compression)job->part_codec));
}

static bool matches(const char *name, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0) return false;
    size_t digits = strspn(name + length, "0123456789");
    const char *suffix = mr_compression_suffix(mr_compression_by_suffix(name));
    return digits >= DIGITS && strcmp(name + length + digits, suffix) == 0;
}

char *mr_part_name(const mr_job *job, uint32_t part) {
    return compose(job, PREFIX, part, job->last_part);
}

bool mr_is_part_name(const char *name) {
    return matches(name, PREFIX);
}

char *mr_map_part_name(const mr_job *job, uint32_t map, uint32_t last_map) {
    return compose(job, MAP_PREFIX, map, last_map);
}

bool mr_is_map_part_name(const char *name) {
    return matches(name, MAP_PREFIX);
}
