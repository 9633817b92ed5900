#include "task/part_name.h"

#include "base/memory.h"
#include "storage/codec.h"

#include <stdio.h>

static const char PREFIX[] = "part-";
enum { DIGITS = 5 };

char *mr_part_name(const mr_job *job, uint32_t part) {
    int digits = MR_MAX(snprintf(NULL, 0, "%u", job->last_part), DIGITS);
    return mr_format("%s%0*u%s", PREFIX, digits, part,
                     mr_compression_suffix((mr_compression)job->part_codec));
}

bool mr_is_part_name(const char *name) {
    size_t length = strlen(PREFIX);
    if (strncmp(name, PREFIX, length) != 0) return false;
    size_t digits = strspn(name + length, "0123456789");
    const char *suffix = mr_compression_suffix(mr_compression_by_suffix(name));
    return digits >= DIGITS && strcmp(name + length + digits, suffix) == 0;
}
