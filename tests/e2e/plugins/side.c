/* Counts the lines of input 0 under each name that input 1, of `key<TAB>name`, gives to them. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    if (mr_input_number(task) == 1) {
        mr_bytes fields[2];
        return mr_fields(task, line, NULL, fields, 2) || mr_count(task, "names", 1) ||
               mr_emit(task, fields[0], fields[1]);
    }
    mr_bytes name;
    for (mr_values *names = mr_look_up(task, line); mr_values_next(names, &name);)
        if (mr_emit_int(task, name, 1)) return 1;
    return 0;
}

/* What is counted while the table is filled goes nowhere, so the next task tells of that. */
static int setup(mr_task *task) {
    static int64_t untold;
    if (mr_side(task) == MR_SIDE_FILLING) untold++;
    if (mr_side(task) != MR_SIDE_READY) return 0;
    const int64_t fills = untold;
    untold = 0;
    return mr_count(task, "fills", fills);
}

MR_APP(.name = "side", .setup = setup, .inputs = 2, .side_input = 1, .map = map,
       .fold = MR_FOLD_SUM);
