/* join LEFT RIGHT: a record for each pair of rows that agree in a key. A key's values arrive in
 * input order, so its left rows come first. */
#include <millrace.h>

#include "joined_row.h"
#include "row_list.h"

enum { INNER_JOIN, LEFT_JOIN, RIGHT_JOIN, FULL_JOIN, SEMI_JOIN, ANTI_JOIN };

/* A value is a byte for the side, plus this if the key is null; then the packed row or record. */
enum { MATCHES_NOTHING = 2 };

static int how;
static mr_key key_fields; /* Of the input that a map reads. */
static row_list lefts, rights;

/* These only choose among the left records. */
static bool is_filter(void) {
    return how == SEMI_JOIN || how == ANTI_JOIN;
}

static bool keeps_unmatched(int side) {
    if (how == FULL_JOIN) return true;
    return side == LEFT ? how == LEFT_JOIN || how == ANTI_JOIN : how == RIGHT_JOIN;
}

/* Empty cells match one another. JSON's null and what --null names match nothing. */
static bool has_null_key(const mr_rows *rows, size_t row) {
    if (rows->columns[key_fields.column].kinds[row] < MR_CELL_EMPTY) return false;
    for (size_t i = 0; i < key_fields.count; i++) {
        const mr_cell cell = mr_cell_at(rows, key_fields.columns[i], row);
        if (cell.kind >= MR_CELL_NULL || (cell.kind == MR_CELL_EMPTY && cell.text.size > 0))
            return true;
    }
    return false;
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    static buffer value;
    const int side = mr_input_number(task) == 0 ? LEFT : RIGHT;
    const mr_column *keys = &rows->columns[key_fields.column];
    for (size_t row = 0; row < rows->count; row++) {
        const mr_bytes record = rows->records[row];
        const bool is_null = has_null_key(rows, row);
        const bool is_blank =
            (record.size == 0 && !sides[side].table.titles) || keys->kinds[row] == MR_CELL_ABSENT;
        if (is_blank || (is_null && !keeps_unmatched(side))) continue;
        value.size = 0;
        if (append_byte(task, &value, (char)(is_null ? side + MATCHES_NOTHING : side)) ||
            (is_filter() && side == LEFT && append(task, &value, record)) ||
            (!is_filter() && pack_row(task, side, row, record, &value)) ||
            mr_emit(task, keys->texts[row], bytes_of(&value)))
            return 1;
    }
    return 0;
}

static mr_bytes row_of(mr_bytes value) {
    return (mr_bytes){value.data + 1, value.size - 1};
}

static int emit_unmatched(mr_task *task, mr_bytes key, int side, mr_bytes row) {
    if (is_filter()) return mr_emit(task, row, MR_NO_VALUE);
    return side == LEFT ? emit_joined(task, key, row, MR_NO_VALUE)
                        : emit_joined(task, key, MR_NO_VALUE, row);
}

/* Emits `value` and all those after it, each by itself. */
static int emit_rest_unmatched(mr_task *task, mr_bytes key, mr_bytes value, mr_values *values) {
    do {
        if (emit_unmatched(task, key, *value.data % MATCHES_NOTHING, row_of(value))) return 1;
    } while (mr_values_next(values, &value));
    return 0;
}

/* Copies the values to a list for as long as they are of its side. Leaves *value at the next. */
static int gather(mr_task *task, mr_values *values, mr_bytes *value, int side, row_list *list) {
    clear_rows(list);
    while (value->data && *value->data == side) {
        if (add_row(task, list, row_of(*value))) return 1;
        if (!mr_values_next(values, value)) *value = MR_NO_VALUE;
    }
    return 0;
}

static int emit_lefts_alone(mr_task *task, mr_bytes key) {
    mr_bytes left;
    for (cursor each = {&lefts}; next_row(task, &each, &left);)
        if (emit_unmatched(task, key, LEFT, left)) return 1;
    return 0;
}

/* `value` is the first right row. */
static int emit_pairs(mr_task *task, mr_bytes key, mr_bytes value, mr_values *values) {
    cursor each_left = {&lefts};
    mr_bytes left = MR_NO_VALUE, right;
    if (lefts.count == 1) { /* The right rows are needed only once, so they can stream. */
        next_row(task, &each_left, &left);
        do {
            if (emit_joined(task, key, left, row_of(value))) return 1;
        } while (mr_values_next(values, &value));
        return 0;
    }
    if (gather(task, values, &value, RIGHT, &rights)) return 1;
    while (next_row(task, &each_left, &left))
        for (cursor each_right = {&rights}; next_row(task, &each_right, &right);)
            if (emit_joined(task, key, left, right)) return 1;
    return 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    mr_bytes value;
    if (!mr_values_next(values, &value)) return 0;
    if (*value.data >= MATCHES_NOTHING) return emit_rest_unmatched(task, key, value, values);
    if (*value.data == RIGHT)
        return keeps_unmatched(RIGHT) ? emit_rest_unmatched(task, key, value, values) : 0;
    if (gather(task, values, &value, LEFT, &lefts)) return 1;
    if (!value.data) return keeps_unmatched(LEFT) ? emit_lefts_alone(task, key) : 0;
    if (is_filter()) return how == SEMI_JOIN ? emit_lefts_alone(task, key) : 0;
    return emit_pairs(task, key, value, values);
}

static const char *key_of(mr_task *task, int side) {
    const char *key = mr_param(task, side == LEFT ? "left" : "right");
    if (!key) key = mr_param(task, "key");
    return key ? key : "1";
}

static int setup(mr_task *task) {
    const char *const keys[] = {key_of(task, LEFT), key_of(task, RIGHT)};
    lefts.file = rights.file = -1;
    return mr_use_key(task, keys[mr_input_number(task)], MR_REQUIRED, &key_fields) ||
           learn_sides(task, keys) || (!is_filter() && declare_titles(task));
}

static int teardown(mr_task *task) {
    if (lefts.file >= 0) close(lefts.file);
    if (rights.file >= 0) close(rights.file);
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    if (mr_choice_param(task, "how", "inner,left,right,full|outer,semi,anti", &how)) return 1;
    if (is_filter()) app->flags |= MR_KEEPS_FORMAT;
    return 0;
}

MR_APP(.name = "join", .inputs = 2, .flags = MR_READS_TABLES, .params = "how,key,left,right",
       .revision = 1, .configure = configure, .setup = setup, .map_rows = map_rows,
       .reduce = reduce, .teardown = teardown);
