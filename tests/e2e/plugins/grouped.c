/* Each line is a key. Reduce prints the whole keys of a group, and then the group. */
#include <millrace.h>

static int configure(mr_task *task, mr_app *app) {
    app->sort_by = mr_param(task, "by");
    return 0;
}

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

static int reduce(mr_task *task, mr_bytes group, mr_values *values) {
    for (mr_bytes value; mr_values_next(values, &value);)
        mr_emit(task, mr_values_key(values), MR_NO_VALUE);
    return mr_emit(task, mr_str("end"), group);
}

MR_APP(.group_fields = 2, .configure = configure, .map = map, .reduce = reduce);
