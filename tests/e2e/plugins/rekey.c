/* Its combiner breaks the rule: it emits another key, and ignores the error. */
#include "common.h"

static int map(mr_task *task, mr_bytes line) {
    return mr_emit_int(task, line, 1);
}

static int combine(mr_task *task, mr_bytes key, mr_values *values) {
    (void)key;
    emit_value_count(task, mr_str("another"), values);
    return 0;
}

MR_APP(.name = "rekey", .map = map, .combine = combine, .reduce = emit_value_count);
