/* Emits the bytes that lines `hex key<TAB>hex value` spell. With JOIN, a combiner and reduce
 * join each key's values, which gives the same result only if their order is kept. */
#include "common.h"

static int nibble(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static mr_bytes decode(mr_bytes hex, char *out) {
    if (!hex.data) return MR_NO_VALUE;
    for (size_t i = 0; i < hex.size / 2; i++)
        out[i] = (char)(nibble(hex.data[2 * i]) << 4 | nibble(hex.data[2 * i + 1]));
    return (mr_bytes){out, hex.size / 2};
}

static int map(mr_task *task, mr_bytes line) {
    char *bytes = malloc(line.size + 1);
    if (!bytes) return mr_fail(task, "out of memory");
    mr_bytes value = cut_value(&line);
    int result = mr_emit(task, decode(line, bytes), decode(value, bytes + line.size));
    free(bytes);
    return result;
}

#ifdef JOIN
#include <stdio.h>

static int join(mr_task *task, mr_bytes key, mr_values *values) {
    char *joined;
    size_t size;
    FILE *stream = open_memstream(&joined, &size);
    if (!stream) return mr_fail(task, "out of memory");
    for (mr_bytes value; mr_values_next(values, &value);)
        if (value.size) fwrite(value.data, 1, value.size, stream);
    fclose(stream);
    int result = mr_emit(task, key, (mr_bytes){joined, size});
    free(joined);
    return result;
}

MR_APP(.name = "binary", .map = map, .combine = join, .reduce = join);
#else
MR_APP(.name = "binary", .map = map);
#endif
