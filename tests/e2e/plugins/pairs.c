/* Emits lines `key<TAB>value` as pairs. FOLD, FLAGS and REDUCE fill in the rest of the app. */
#include "common.h"

#ifndef FOLD
#define FOLD MR_FOLD_NONE
#endif
#ifndef FLAGS
#define FLAGS 0
#endif
#ifndef REDUCE
#define REDUCE NULL
#endif

static int map(mr_task *task, mr_bytes line) {
    mr_bytes value = cut_value(&line);
    if (value.data && param_is(task, "emit", "int")) {
        char digits[32] = "";
        memcpy(digits, value.data, value.size < 31 ? value.size : 31);
        return mr_emit_int(task, line, strtoll(digits, NULL, 10));
    }
    return mr_emit(task, line, value);
}

int first(mr_task *task, mr_bytes key, mr_values *values) {
    mr_bytes value;
    return mr_values_next(values, &value) ? mr_emit(task, key, value) : 1;
}

/* Emits each value as a key, so the output's keys are not in order. */
int swap(mr_task *task, mr_bytes key, mr_values *values) {
    for (mr_bytes value; mr_values_next(values, &value);)
        if (mr_emit(task, value, key)) return 1;
    return 0;
}

MR_APP(.name = "pairs", .fold = FOLD, .flags = FLAGS, .map = map, .reduce = REDUCE);
