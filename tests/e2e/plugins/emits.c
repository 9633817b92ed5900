/* Every callback emits its key with the value 1, through the function that -p call names. With -p
 * shrink, the records pass through those stages of a map task. */
#include <millrace.h>

static int call;

static int emit_one(mr_task *task, mr_bytes key) {
    if (call == 0) return mr_emit(task, key, mr_str("1"));
    return call == 1 ? mr_emit_int(task, key, 1) : mr_emit_each(task, &key, 1, mr_str("1"));
}

static int for_key(mr_task *task, mr_bytes key, mr_values *values) {
    (void)values;
    return emit_one(task, key);
}

static int setup(mr_task *task) {
    return emit_one(task, mr_str(mr_part_number(task) < 0 ? "map setup" : "reduce setup"));
}

static int teardown(mr_task *task) {
    return emit_one(task, mr_str(mr_part_number(task) < 0 ? "map teardown" : "reduce teardown"));
}

static uint32_t partition(mr_task *task, mr_bytes key, uint32_t partitions) {
    emit_one(task, key);
    return partitions - 1;
}

static int configure(mr_task *task, mr_app *app) {
    const char *shrink = mr_param(task, "shrink");
    if (strstr(shrink, "combine")) app->combine = for_key;
    if (strstr(shrink, "repeats")) app->flags = MR_IGNORES_REPEATS;
    if (strstr(shrink, "first")) app->flags = MR_FIRST_VALUE_ONLY;
    if (strstr(shrink, "fold")) app->fold = MR_FOLD_MAX;
    if (mr_param(task, "partition")) app->partition = partition;
    return mr_choice_param(task, "call", "emit,emit_int,emit_each", &call) ||
           emit_one(task, mr_str("configure"));
}

MR_APP(.configure = configure, .setup = setup, .map = emit_one, .reduce = for_key,
       .teardown = teardown);
