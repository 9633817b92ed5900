/* Makes much data from little input. Line N, counted from 0, emits `count` values of `size`
 * bytes, numbered on from N * count and dealt over `keys` keys. Reduce checks that a key's
 * numbers rise, and counts them. */
#include "common.h"
#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    int64_t count = param_int(task, "count", 1), keys = param_int(task, "keys", 1), number = 0;
    size_t size = (size_t)param_int(task, "size", 1000);
    for (size_t i = 0; i < line.size; i++) number = number * 10 + line.data[i] - '0';
    char *value = calloc(1, size);
    if (!value) return mr_fail(task, "out of memory");
    int result = 0;
    for (int64_t serial = number * count; serial < (number + 1) * count && !result; serial++) {
        char key[24];
        snprintf(key, sizeof key, "%07lld", (long long)(serial % keys));
        memcpy(value, &serial, sizeof serial);
        result = mr_emit(task, mr_str(key), (mr_bytes){value, size});
    }
    free(value);
    return result;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    size_t size = (size_t)param_int(task, "size", 1000);
    int64_t count = 0, previous = -1, serial;
    for (mr_bytes value; mr_values_next(values, &value); count++, previous = serial) {
        if (value.size != size) return mr_fail(task, "a value has %zu bytes", value.size);
        memcpy(&serial, value.data, sizeof serial);
        if (serial <= previous) return mr_fail(task, "values are out of order");
    }
    return mr_emit_int(task, key, count);
}

MR_APP(.name = "flood", .map = map, .reduce = reduce);
