/* sort: the records in the order of their bytes, or of -p key=a,b:n,c:nr. Ties stay in input order.
 * The shuffle does all the work. */
#include <millrace.h>

#include "ordering.h"
#include "switches.h"

#include <stdlib.h>

enum { MAX_FIELDS = 64 };

static int is_numeric, is_reversed, is_typed;
static size_t field_count, columns[MAX_FIELDS];
static int orders[MAX_FIELDS];

/* Cuts letters such as ":nr" off the end of a name, and returns the order that they give. */
static int cut_order(char *name) {
    char *colon = strrchr(name, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "nr")]) return MR_AS_TEXT;
    *colon++ = '\0';
    return (strchr(colon, 'n') ? MR_AS_FLOAT : 0) | (strchr(colon, 'r') ? MR_REVERSED : 0);
}

static int use_field(mr_task *task, const char *text, int order) {
    if (field_count == MAX_FIELDS)
        return mr_fail(task, "-p key= names more than %d fields", MAX_FIELDS);
    char *name = strdup(text);
    if (!name) return mr_fail(task, "out of memory");
    order |= cut_order(name) | (is_numeric ? MR_AS_FLOAT : 0) | (is_reversed ? MR_REVERSED : 0);
    orders[field_count] = order;
    const int result = mr_use_field(task, name, 0, &columns[field_count++]);
    free(name);
    return result;
}

/* The last letters come off first, since the rest may be one title that holds commas. */
static int use_fields(mr_task *task) {
    char *list = strdup(mr_param(task, "key"));
    if (!list) return mr_fail(task, "out of memory");
    const int last_order = cut_order(list);
    const char *const *names;
    size_t count = field_count = 0;
    int result = mr_key_names(task, list, &names, &count);
    for (size_t i = 0; i < count && !result; i++)
        result = use_field(task, names[i], i + 1 == count ? last_order : MR_AS_TEXT);
    free(list);
    return result;
}

static int map_fields(mr_task *task, const mr_rows *rows) {
    if (field_count == 1 && orders[0] == MR_AS_TEXT)
        return mr_emit_rows(task, rows->columns[columns[0]].texts, rows->records, rows->count);
    for (size_t row = 0; row < rows->count; row++) {
        mr_cell cells[MAX_FIELDS];
        mr_bytes key;
        for (size_t i = 0; i < field_count; i++) cells[i] = mr_cell_at(rows, columns[i], row);
        if (mr_order_row(task, row, cells, orders, field_count, &key) ||
            mr_emit(task, key, rows->records[row]))
            return 1;
    }
    return 0;
}

/* A text that puts the kinds in order: null, numbers, NaN, and the rest. */
static mr_cell rank_of(mr_cell cell) {
    const char *rank = "3";
    if (cell.kind == MR_CELL_NUMBER) rank = "1";
    if (cell.kind >= MR_CELL_NULL) rank = cell.text.size ? "2" : "0";
    return (mr_cell){{rank, 1}, MR_CELL_TEXT};
}

/* A field without :n is ordered by its kind, and then as that kind is. */
static int map_typed_fields(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        mr_cell cells[2 * MAX_FIELDS];
        int cell_orders[2 * MAX_FIELDS];
        size_t count = 0;
        for (size_t i = 0; i < field_count; i++) {
            const mr_cell cell = mr_cell_at(rows, columns[i], row);
            if (!(orders[i] & MR_AS_FLOAT)) {
                cells[count] = rank_of(cell);
                cell_orders[count++] = orders[i];
            }
            cells[count] = cell;
            cell_orders[count++] = orders[i] | (cell.kind == MR_CELL_NUMBER ? MR_AS_FLOAT : 0);
        }
        mr_bytes key;
        if (mr_order_row(task, row, cells, cell_orders, count, &key) ||
            mr_emit(task, key, rows->records[row]))
            return 1;
    }
    return 0;
}

static int map_line(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

static int map_ordered_line(mr_task *task, mr_bytes line) {
    const int order = (is_numeric ? MR_AS_NUMBER : MR_AS_TEXT) | (is_reversed ? MR_REVERSED : 0);
    mr_bytes key;
    return mr_order_row(task, 0, &(mr_cell){line, MR_CELL_TEXT}, &order, 1, &key) ||
           mr_emit(task, key, line);
}

/* A line that is its own key needs neither a value nor a reduce. */
static int configure(mr_task *task, mr_app *app) {
    if (read_switch(task, "numeric", &is_numeric) || read_switch(task, "reverse", &is_reversed) ||
        read_switch(task, "typed", &is_typed))
        return 1;
    if (mr_param(task, "key")) {
        app->flags |= MR_READS_TABLES;
        app->setup = use_fields;
        app->map = NULL;
        app->map_rows = is_typed ? map_typed_fields : map_fields;
    } else if (is_numeric || is_reversed) {
        app->map = map_ordered_line;
    } else {
        return 0;
    }
    app->reduce = print_records;
    app->revision = 1;
    return 0;
}

MR_APP(.name = "sort", .input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT,
       .params = "key,numeric,reverse,typed", .configure = configure, .map = map_line);
