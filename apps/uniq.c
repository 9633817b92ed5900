/* uniq: how often each distinct line occurs, or each -p key=FIELD. */
#include <millrace.h>

static const char *field;

static int setup(mr_task *task) {
    return mr_field_param(task, "key", &field);
}

static int map(mr_task *task, mr_bytes line) {
    mr_bytes key;
    return mr_field(task, line, field, &key) || mr_emit_int(task, key, 1);
}

MR_APP(.name = "uniq", .params = "key", .setup = setup, .map = map, .fold = MR_FOLD_SUM);
