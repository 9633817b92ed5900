/* Counts a task's lines in task->state, and emits the count from teardown. */
#include "common.h"

static int setup(mr_task *task) {
    if (task->state) return mr_fail(task, "state is left from another task");
    if (param_is(task, "refuse", "setup")) return mr_fail(task, "setup says no");
    task->state = calloc(1, sizeof(int64_t));
    return task->state ? mr_count(task, "setups", 1) : 1;
}

static int map(mr_task *task, mr_bytes line) {
    (void)line;
    ++*(int64_t *)task->state;
    return 0;
}

static int teardown(mr_task *task) {
    int64_t lines = *(int64_t *)task->state;
    free(task->state);
    if (lines && param_is(task, "refuse", "teardown")) return mr_fail(task, "teardown says no");
    if (mr_count(task, "teardowns", 1)) return 1;
    return lines ? mr_emit_int(task, mr_str("lines"), lines) : 0;
}

MR_APP(.name = "lifecycle", .fold = MR_FOLD_SUM, .map = map, .setup = setup, .teardown = teardown);
