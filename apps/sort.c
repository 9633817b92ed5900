/* sort: the lines as `LC_ALL=C sort -s` prints them, by -p key=FIELD if given, and with
 * -p numeric=yes or -p reverse=yes. The shuffle does all the work. */
#include <millrace.h>

static const char NO_OR_YES[] = "no|false|0,yes|true|1";

static const char *field;
static int order;

static int map_line(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

static int map_field(mr_task *task, mr_bytes line) {
    mr_bytes key;
    return mr_field(task, line, field, &key) ||
           (order != MR_AS_TEXT && mr_order_key(task, &key, &order, 1, &key)) ||
           mr_emit(task, key, line);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *lines) {
    for (mr_bytes line; mr_values_next(lines, &line);) mr_emit(task, line, MR_NO_VALUE);
    return 0;
}

static int setup(mr_task *task) {
    return mr_field_param(task, "key", &field);
}

/* A line that is its own key needs neither a value nor a reduce. */
static int configure(mr_task *task, mr_app *app) {
    int numeric, reverse;
    if (mr_choice_param(task, "numeric", NO_OR_YES, &numeric) ||
        mr_choice_param(task, "reverse", NO_OR_YES, &reverse))
        return 1;
    order = (numeric ? MR_AS_NUMBER : MR_AS_TEXT) | (reverse ? MR_REVERSED : 0);
    if (order == MR_AS_TEXT && !mr_param(task, "key")) return 0;
    app->map = map_field;
    app->reduce = reduce;
    return 0;
}

MR_APP(.name = "sort", .input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT,
       .params = "key,numeric,reverse", .configure = configure, .setup = setup, .map = map_line);
