/* sum: each key's exact total, from lines of key<TAB>number, or from the fields that -p key= and
 * -p value= name. */
#include "totals.h"

enum { NEEDED = MR_REQUIRED | MR_SKIP_BLANK_LINES };

static size_t key_column, value_column;

static int set_up_fields(mr_task *task) {
    const char *key = mr_param(task, "key"), *value = mr_param(task, "value");
    mr_key fields;
    if (mr_use_key(task, key ? key : "1", NEEDED, &fields)) return 1;
    key_column = fields.column;
    return mr_use_field(task, value ? value : "2", MR_REQUIRED_IN_ROWS, &value_column);
}

static int map_fields(mr_task *task, const mr_rows *rows) {
    return mr_aggregate_rows(task, rows->columns[key_column].texts, &rows->columns[value_column],
                             rows->count);
}

static int set_up_pairs(mr_task *task) {
    return mr_use_field(task, "1", NEEDED, &key_column) ||
           mr_use_field(task, "2", NEEDED, &value_column);
}

static bool has_tab(mr_bytes text) {
    return memchr(text.data, '\t', text.size);
}

/* From the first row whose second field is not its last, or whose key may be in quotes, which it
 * keeps. An earlier step's key may hold tabs;
 * otherwise a third field is more likely a mistake than something to ignore. */
static int map_wide_pairs(mr_task *task, const mr_rows *rows, size_t row) {
    static mr_bytes keys[MR_MAX_ROWS], values[MR_MAX_ROWS];
    static uint8_t kinds[MR_MAX_ROWS];
    memcpy(keys, rows->columns[key_column].texts, rows->count * sizeof *keys);
    memcpy(values, rows->columns[value_column].texts, rows->count * sizeof *values);
    memcpy(kinds, rows->columns[value_column].kinds, rows->count);
    for (; row < rows->count; row++) {
        mr_bytes both[2];
        if (mr_fields(task, rows->records[row], NULL, both, 2)) return 1;
        if (both[1].size > values[row].size && has_tab(both[1]))
            return mr_fail_row(task, row,
                               "this line has more than a key and a number; name their fields, "
                               "as in -p key=1 -p value=3");
        if (both[0].size <= keys[row].size) continue;
        keys[row] = both[0];
        values[row] = both[1];
        kinds[row] = both[1].size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY;
    }
    return mr_aggregate_rows(task, keys, &(mr_column){values, kinds}, rows->count);
}

static int map_pairs(mr_task *task, const mr_rows *rows) {
    const bool is_csv = mr_input_table(task, 0).has_quotes;
    for (size_t row = 0; row < rows->count; row++) {
        const mr_bytes record = rows->records[row], value = rows->columns[value_column].texts[row];
        if (value.data + value.size != record.data + record.size ||
            (!is_csv && record.size > 0 && *record.data == '"'))
            return map_wide_pairs(task, rows, row);
    }
    return map_fields(task, rows);
}

static int configure(mr_task *task, mr_app *app) {
    if (!mr_param(task, "key") && !mr_param(task, "value")) return 0;
    app->flags |= MR_FIELDS_ONLY;
    app->setup = set_up_fields;
    app->map_rows = map_fields;
    app->reduce = print_total;
    app->revision = 1;
    return 0;
}

MR_APP(.name = "sum", .params = "key,value", .flags = MR_READS_TABLES, .configure = configure,
       .setup = set_up_pairs, .map_rows = map_pairs, .fold = MR_FOLD_SUM);
