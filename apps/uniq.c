/* uniq: how often each distinct line occurs. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit_int(task, line, 1);
}

MR_APP(.name = "uniq", .params = "", .map = map, .fold = MR_FOLD_SUM);
