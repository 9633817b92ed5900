/* Sends every line through a single key. Values arrive in input order, so the result is the
 * input, however much larger than memory that is. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, mr_str("all"), line);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *lines) {
    (void)key;
    for (mr_bytes line; mr_values_next(lines, &line);)
        if (mr_emit(task, line, MR_NO_VALUE)) return 1;
    return 0;
}

MR_APP(.name = "one-key", .input = MR_INPUT_RAW_LINES, .map = map, .reduce = reduce);
