/* Each line names a parameter. Reduce prints its value, then the input path that reduce sees. */
#include <millrace.h>
#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE) || mr_count(task, "balance", 5);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    (void)values;
    char name[64], text[256];
    snprintf(name, sizeof name, "%.*s", (int)key.size, key.data);
    const char *value = mr_param(task, name);
    snprintf(text, sizeof text, "[%s] [%s]", value ? value : "unset", mr_input_path(task));
    return mr_emit(task, key, mr_str(text)) || mr_count(task, "balance", -7);
}

MR_APP(.name = "context", .params = "alpha,beta,gamma", .map = map, .reduce = reduce);
