/* uniq: how often each distinct line occurs, or each -p key=KEY. */
#include "totals.h"

static mr_key key;

static int map_line(mr_task *task, mr_bytes line) {
    return mr_emit_int(task, line, 1);
}

static int set_up_key(mr_task *task) {
    return mr_use_key(task, mr_param(task, "key"), 0, &key);
}

/* A field that a record lacks counts as empty, and not as null. */
static int count_incomplete(mr_task *task, const mr_rows *rows, size_t row) {
    mr_cell *cells = calloc(key.count, sizeof *cells);
    if (!cells) return mr_fail(task, "out of memory");
    for (size_t i = 0; i < key.count; i++) {
        const mr_column column = rows->columns[key.columns[i]];
        cells[i] = (mr_cell){column.texts[row], column.kinds[row]};
        if (cells[i].kind == MR_CELL_ABSENT) cells[i].kind = MR_CELL_EMPTY;
    }
    const int failed = mr_emit_int(task, mr_make_key(task, cells, key.count, 0), 1);
    free(cells);
    return failed;
}

static int map_keys(mr_task *task, const mr_rows *rows) {
    const mr_column keys = rows->columns[key.column];
    for (size_t first = 0, end; first < rows->count; first = end + 1) {
        const uint8_t *absent = memchr(keys.kinds + first, MR_CELL_ABSENT, rows->count - first);
        end = absent ? (size_t)(absent - keys.kinds) : rows->count;
        if (mr_aggregate_rows(task, keys.texts + first, NULL, end - first) ||
            (absent && count_incomplete(task, rows, end)))
            return 1;
    }
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    if (!mr_param(task, "key")) return 0;
    app->flags |= MR_READS_TABLES | MR_FIELDS_ONLY;
    app->fold = MR_FOLD_COUNT;
    app->setup = set_up_key;
    app->map = NULL;
    app->map_rows = map_keys;
    app->reduce = print_total;
    app->revision = 1;
    return 0;
}

MR_APP(.name = "uniq", .params = "key", .configure = configure, .map = map_line,
       .fold = MR_FOLD_SUM);
