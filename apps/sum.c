/* sum: each key's exact total, from lines of key<TAB>number, or from the fields that -p key= and
 * -p value= name. */
#include <millrace.h>

static int setup(mr_task *task) {
    static const char *columns[2];
    const char *key, *value;
    if (mr_field_param(task, "key", &key) || mr_field_param(task, "value", &value)) return 1;
    columns[0] = key ? key : "1";
    columns[1] = value ? value : "2";
    task->state = key || value ? columns : NULL;
    return 0;
}

static bool is_blank(mr_bytes line) {
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != ' ' && line.data[i] != '\t') return false;
    return true;
}

static int map(mr_task *task, mr_bytes line) {
    mr_bytes fields[2];
    if (is_blank(line)) return 0;
    return mr_fields(task, line, task->state, fields, 2) || mr_emit(task, fields[0], fields[1]);
}

MR_APP(.name = "sum", .params = "key,value", .setup = setup, .map = map, .fold = MR_FOLD_SUM);
