/* For each -p key=, the range of -p value= by an aggregate of its own, and the engine's median. */
#include <millrace.h>

#include <math.h>

typedef struct {
    double least, most;
    bool has_any;
} range;

static mr_key key;
static size_t value;

static int merge(mr_task *task, void *state, const void *later) {
    (void)task;
    range *all = state;
    const range *more = later;
    if (!more->has_any) return 0;
    if (!all->has_any || more->least < all->least) all->least = more->least;
    if (!all->has_any || more->most > all->most) all->most = more->most;
    all->has_any = true;
    return 0;
}

static int add(mr_task *task, void *const *states, mr_column cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double number;
        if (mr_read_number(task, (mr_cell){cells.texts[i], cells.kinds[i]}, &number)) return 1;
        merge(task, states[i], &(range){number, number, !isnan(number)});
    }
    return 0;
}

static int finish(mr_task *task, void *state, mr_cell *result) {
    static char room[MR_NUMBER_SIZE];
    const range *all = state;
    if (all->has_any)
        *result = (mr_cell){mr_format_number(task, all->most - all->least, room), MR_CELL_NUMBER};
    return 0;
}

static int setup(mr_task *task) {
    static const mr_aggregate RANGE = {sizeof(range), add, merge, finish};
    const mr_bytes titles[] = {mr_str("key"), mr_str("range"), mr_str("median")};
    return mr_use_key(task, mr_param(task, "key"), MR_REQUIRED, &key) ||
           mr_use_field(task, mr_param(task, "value"), 0, &value) ||
           mr_use_aggregate(task, &RANGE, value) || mr_use_statistic(task, "median", value, NULL) ||
           mr_set_titles(task, titles, 3);
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    return mr_aggregate_rows(task, rows->columns[key.column].texts, rows->columns, rows->count);
}

static int reduce(mr_task *task, mr_bytes group, mr_values *values) {
    const mr_cell *name, *results;
    mr_key_cells(task, group, &name);
    return mr_aggregate_values(task, values, &results) ||
           mr_emit_cells(task, (mr_cell[]){*name, results[0], results[1]}, 3);
}

MR_APP(.name = "range", .flags = MR_READS_TABLES | MR_AGGREGATES, .setup = setup,
       .map_rows = map_rows, .reduce = reduce);
