/* Shuffles a kilobyte for each line, and outputs the lines. The last reduce waits at the gate. */
#include "gate.h"

static int map(mr_task *task, mr_bytes line) {
    static const char BALLAST[1024];
    return mr_emit(task, line, (mr_bytes){BALLAST, sizeof BALLAST});
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    (void)values;
    return mr_emit(task, key, MR_NO_VALUE);
}

static int setup(mr_task *task) {
    return mr_part_number(task) == 15 ? gate_wait(task, "last") : 0;
}

MR_APP(.name = "bulky", .setup = setup, .map = map, .reduce = reduce);
