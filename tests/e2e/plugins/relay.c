/* Passes on each line `key<TAB>value`, so the result shows every record and the order of each key's
 * values. `-p value=TEXT` or the macro VALUE replaces the values; with RANDOM, each attempt at a
 * map replaces them with a number of its own. */
#include "common.h"
#include <sys/random.h>

#ifndef VALUE
#define VALUE NULL
#endif
#ifndef RANDOM
#define RANDOM 0
#endif

static uint64_t token;

static int setup(mr_task *task) {
    return getrandom(&token, sizeof token, 0) < 0 ? mr_fail(task, "no random number") : 0;
}

static int map(mr_task *task, mr_bytes line) {
    mr_bytes value = cut_value(&line);
    const char *text = mr_param(task, "value") ? mr_param(task, "value") : VALUE;
    if (mr_count(task, "lines", 1)) return 1;
    if (RANDOM) return mr_emit_int(task, line, (int64_t)(token / 2));
    return mr_emit(task, line, text ? mr_str(text) : value);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    for (mr_bytes value; mr_values_next(values, &value);)
        if (mr_emit(task, key, value)) return 1;
    return mr_count(task, "keys", 1);
}

MR_APP(.name = "relay", .setup = setup, .map = map, .reduce = reduce);
