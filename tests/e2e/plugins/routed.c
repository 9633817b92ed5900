/* Map sends lines that start with '#' to the output "rejects", and reduce counts each key's values
 * in "stats". With -p to=NAME map uses that name instead, and -p combine=1 emits from a combiner.
 */
#include <millrace.h>

#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    const char *output = mr_param(task, "to");
    if (line.size == 0 || *line.data != '#') return mr_emit(task, line, MR_NO_VALUE);
    if (mr_emit_to(task, output ? output : "rejects", line, MR_NO_VALUE)) return 1;
    return line.size == 1 ? mr_fail(task, "an empty comment") : 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    int count = 0;
    char digits[16];
    for (mr_bytes value; mr_values_next(values, &value);) count++;
    snprintf(digits, sizeof digits, "%d", count);
    return mr_emit(task, key, MR_NO_VALUE) || mr_emit_to(task, "stats", key, mr_str(digits));
}

static int configure(mr_task *task, mr_app *app) {
    if (mr_param(task, "combine")) app->combine = reduce;
    return 0;
}

MR_APP(.name = "routed", .outputs = "rejects, stats", .configure = configure, .map = map,
       .reduce = reduce);
