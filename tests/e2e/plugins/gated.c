/* Counts equal lines. Map waits at the gate on the line "map", and reduce on the key "reduce". */
#include "common.h"
#include "gate.h"

static int map(mr_task *task, mr_bytes line) {
    if (mr_count(task, "lines", 1) || mr_emit(task, line, MR_NO_VALUE)) return 1;
    return equals(line, "map") ? gate_wait(task, "map") : 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    if (mr_count(task, "keys", 1) || emit_value_count(task, key, values)) return 1;
    return equals(key, "reduce") ? gate_wait(task, "reduce") : 0;
}

MR_APP(.name = "gated", .map = map, .reduce = reduce);
