/* A job as a user writes it: the first file in which each line was seen. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes record) {
    return mr_emit(task, record, mr_str(mr_input_path(task)));
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    mr_bytes value;
    if (!mr_values_next(values, &value))
        return mr_fail(task, "no value for %.*s", (int)key.size, key.data);
    return mr_emit(task, key, value);
}

MR_APP(.name = "first-seen", .input = MR_INPUT_LINES, .map = map, .reduce = reduce);
