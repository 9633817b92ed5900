/* join LEFT RIGHT: a record for each pair of rows that agree in a key.
 *
 * In key order both inputs are shuffled. A key's values arrive in input order, so its left rows
 * come first. If one input is small, its keys keep the other's useless rows out of the shuffle.
 *
 * In the left input's order, RIGHT is a side input and nothing is shuffled. If it is large, or its
 * unmatched rows are wanted, a second stage sorts the records of the shuffle's join by position.
 *
 * Where a key is hot in one input and has few rows in the other, the maps make its records, and its
 * reduce only writes them. */
#include <millrace.h>

#include "join_bundle.h"
#include "ordering.h"
#include "row_list.h"

enum { INNER_JOIN, LEFT_JOIN, RIGHT_JOIN, FULL_JOIN, SEMI_JOIN, ANTI_JOIN };
enum { KEY_ORDER, LEFT_ORDER };

/* A value is a byte for the side, plus this if the key is null. Its row follows: if that will be
 * put back in order, its position and a tab; then the packed row or the record. */
enum { MATCHES_NOTHING = 2 };
/* A value that starts with this is a bundle of finished records. The next byte is its rank: all the
 * bundles of rank 0 are output first, and so on. */
enum { BUNDLE = 4, BUNDLE_HEAD_SIZE = 2 };
/* In place of a draft's form: the second stage is given a bundle's items under one position. */
enum { MANY_DRAFTS = 'm' };

static int how;
static enum { BY_KEY, BY_KEY_THEN_POSITION, BY_SIDE_INPUT } method;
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

/* ---- The records of the result ---- */

/* A record takes the place of its left row, if it has one. Right rows come later in the input. */
static mr_bytes take_positions(mr_bytes *left, mr_bytes *right) {
    mr_bytes position = MR_NO_VALUE;
    if (right->data) position = take_position(right);
    if (left->data) position = take_position(left);
    return position;
}

static int emit_with_position(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    static buffer packed;
    const mr_bytes position = take_positions(&left, &right);
    if (is_filter()) return mr_emit(task, position, left);
    packed.size = 0;
    return draft_joined(task, key, left, right) || pack_draft(task, &packed) ||
           mr_emit(task, position, bytes_of(&packed));
}

/* Either row may be no value. */
static int emit_joined(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    if (method == BY_KEY_THEN_POSITION) return emit_with_position(task, key, left, right);
    if (is_filter()) return mr_emit(task, left, MR_NO_VALUE);
    return draft_joined(task, key, left, right) || emit_draft(task);
}

static int emit_unmatched(mr_task *task, mr_bytes key, int side, mr_bytes row) {
    return side == LEFT ? emit_joined(task, key, row, MR_NO_VALUE)
                        : emit_joined(task, key, MR_NO_VALUE, row);
}

/* ---- Mapping ---- */

/* One row of a batch. */
typedef struct {
    int side;
    size_t number;
    mr_bytes key, record;
    bool is_null;
    bool is_matched; /* By the side input, if there is one. */
} input_row;

static mr_bytes row_of(mr_bytes value) {
    return bytes_after(value, 1);
}

/* It lives until the next call. Even a row that is then dropped is packed, so that which records
 * are bad does not depend on what fits in memory. */
static int make_value(mr_task *task, const input_row *row, mr_bytes *out) {
    static buffer value;
    value.size = 0;
    if (append_byte(task, &value, (char)(row->is_null ? row->side + MATCHES_NOTHING : row->side)))
        return 1;
    if (method == BY_KEY_THEN_POSITION &&
        (append(task, &value, mr_row_position(task, row->number)) ||
         append_byte(task, &value, '\t')))
        return 1;
    if (is_filter() ? row->side == LEFT && append(task, &value, row->record)
                    : pack_row(task, row->side, row->number, row->record, &value))
        return 1;
    *out = bytes_of(&value);
    return 0;
}

static bool is_wanted(const input_row *row) {
    if (!row->is_matched) return keeps_unmatched(row->side);
    return how != ANTI_JOIN || row->side == RIGHT;
}

static int shuffle_row(mr_task *task, const input_row *row) {
    mr_bytes value;
    return make_value(task, row, &value) || mr_emit(task, row->key, value);
}

static int shuffle_if_wanted(mr_task *task, const input_row *row) {
    mr_bytes value;
    return make_value(task, row, &value) || (is_wanted(row) && mr_emit(task, row->key, value));
}

static int hold_key(mr_task *task, const input_row *row) {
    return !row->is_null && mr_emit(task, row->key, MR_NO_VALUE);
}

static int hold_row(mr_task *task, const input_row *row) {
    mr_bytes value;
    return make_value(task, row, &value) || mr_emit(task, row->key, row_of(value));
}

static int pass_if_wanted(mr_task *task, const input_row *row) {
    return is_wanted(row) && mr_emit(task, row->record, MR_NO_VALUE);
}

static int join_with_held_rows(mr_task *task, const input_row *row) {
    mr_bytes value, right;
    if (make_value(task, row, &value)) return 1;
    if (!row->is_matched)
        return is_wanted(row) && emit_unmatched(task, row->key, LEFT, row_of(value));
    for (mr_values *matches = mr_look_up(task, row->key); mr_values_next(matches, &right);)
        if (emit_joined(task, row->key, row_of(value), right)) return 1;
    return 0;
}

typedef int row_action(mr_task *task, const input_row *row);

static row_action *choose_action(int side, mr_side_state state) {
    if (method == BY_SIDE_INPUT && side == RIGHT) return is_filter() ? hold_key : hold_row;
    if (method == BY_SIDE_INPUT) return is_filter() ? pass_if_wanted : join_with_held_rows;
    if (state == MR_SIDE_FILLING) return hold_key;
    return state == MR_SIDE_READY ? shuffle_if_wanted : shuffle_row;
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    const int side = mr_input_number(task) == 0 ? LEFT : RIGHT;
    const mr_column *keys = &rows->columns[key_fields.column];
    row_action *act = choose_action(side, mr_side(task));
    bool found[MR_MAX_ROWS];
    if (mr_find_keys(task, keys->texts, rows->count, found)) return 1;
    for (size_t i = 0; i < rows->count; i++) {
        const bool is_null = has_null_key(rows, i);
        const input_row row = {.side = side,
                               .number = i,
                               .key = keys->texts[i],
                               .record = rows->records[i],
                               .is_null = is_null,
                               .is_matched = found[i] && !is_null};
        const bool is_blank =
            (row.record.size == 0 && !sides[side].table.titles) || keys->kinds[i] == MR_CELL_ABSENT;
        if (is_blank || (is_null && !keeps_unmatched(side))) continue;
        if (act(task, &row)) return 1;
    }
    return 0;
}

/* ---- Spreading a hot key ---- */

static buffer bundles[MR_MAX_PARTNERS]; /* By the left row that they are of, if RIGHT is hot. */

/* Appends a packed draft. */
static int pack_record(mr_task *task, buffer *out, mr_bytes key, mr_bytes left, mr_bytes right) {
    if (is_filter()) return append_byte(task, out, AS_TEXT) || append(task, out, left);
    return draft_joined(task, key, left, right) || pack_formatted(task, out);
}

/* Appends what the second stage is to read. */
static int pack_with_position(mr_task *task, buffer *out, mr_bytes key, mr_bytes left,
                              mr_bytes right) {
    const mr_bytes position = take_positions(&left, &right);
    if (append(task, out, position) || append_byte(task, out, '\t')) return 1;
    if (is_filter()) return append(task, out, left);
    return draft_joined(task, key, left, right) || pack_draft(task, out);
}

static int add_item(mr_task *task, buffer *bundle, mr_bytes key, mr_bytes left, mr_bytes right) {
    size_t start;
    if (begin_item(task, bundle, &start)) return 1;
    const int failed = method == BY_KEY ? pack_record(task, bundle, key, left, right)
                                        : pack_with_position(task, bundle, key, left, right);
    end_item(bundle, start);
    return failed;
}

static int send_bundle(mr_task *task, mr_bytes key, size_t rank) {
    buffer *bundle = &bundles[rank];
    const mr_bytes value = bytes_of(bundle);
    bundle->size = 0;
    return value.size > 0 && mr_emit(task, key, value);
}

/* Either row may be no value. */
static int bundle_joined(mr_task *task, mr_bytes key, size_t rank, mr_bytes left, mr_bytes right) {
    buffer *bundle = &bundles[rank];
    const char head[BUNDLE_HEAD_SIZE] = {BUNDLE, (char)rank};
    return (bundle->size == 0 && append(task, bundle, (mr_bytes){head, sizeof head})) ||
           add_item(task, bundle, key, left, right) ||
           (bundle->size >= BUNDLE_SIZE && send_bundle(task, key, rank));
}

static int spread_value(mr_task *task, mr_bytes key, mr_bytes value, const mr_partners *partners) {
    const int side = *value.data % MATCHES_NOTHING;
    const mr_bytes row = row_of(value), none = MR_NO_VALUE;
    if (*value.data >= MATCHES_NOTHING || (partners->count == 0 && !partners->has_more)) {
        if (!keeps_unmatched(side)) return 0;
        return bundle_joined(task, key, 0, side == LEFT ? row : none, side == LEFT ? none : row);
    }
    if (is_filter() && partners->count > 0)
        return how == SEMI_JOIN && bundle_joined(task, key, 0, row, none);
    if (partners->has_more) return mr_emit(task, key, value);
    for (size_t i = 0; i < partners->count; i++) {
        const mr_bytes partner = row_of(partners->values[i]);
        if (side == LEFT ? bundle_joined(task, key, 0, row, partner)
                         : bundle_joined(task, key, i, partner, row))
            return 1;
    }
    return 0;
}

static int spread(mr_task *task, mr_bytes key, mr_values *values, const mr_partners *partners) {
    mr_bytes value;
    if (is_filter() && mr_input_number(task) == RIGHT) /* One row shows that the key is there. */
        return mr_values_next(values, &value) && mr_emit(task, key, value);
    for (size_t rank = 0; rank < MR_MAX_PARTNERS; rank++) bundles[rank].size = 0;
    while (mr_values_next(values, &value))
        if (spread_value(task, key, value, partners)) return 1;
    for (size_t rank = 0; rank < MR_MAX_PARTNERS; rank++)
        if (send_bundle(task, key, rank)) return 1;
    return 0;
}

/* Takes the next item only if it has that position, and leaves the position out. */
static bool take_item_at(mr_bytes position, mr_bytes *items, mr_bytes *item) {
    mr_bytes rest = *items;
    if (!take_item(&rest, item) || !bytes_equal(take_position(item), position)) return false;
    *items = rest;
    return true;
}

/* Records of one left row stay together, or the second stage would have a hot key in its turn. */
static int emit_with_positions(mr_task *task, mr_bytes items) {
    static buffer many;
    for (mr_bytes value, next; take_item(&items, &value);) {
        const mr_bytes position = take_position(&value);
        if (!is_filter() && take_item_at(position, &items, &next)) {
            many.size = 0;
            if (append_byte(task, &many, MANY_DRAFTS) || copy_item(task, &many, value)) return 1;
            do {
                if (copy_item(task, &many, next)) return 1;
            } while (take_item_at(position, &items, &next));
            value = bytes_of(&many);
        }
        if (mr_emit(task, position, value)) return 1;
    }
    return 0;
}

static int emit_bundle(mr_task *task, mr_bytes bundle) {
    const mr_bytes items = bytes_after(bundle, BUNDLE_HEAD_SIZE);
    return method == BY_KEY ? emit_all_packed(task, items) : emit_with_positions(task, items);
}

/* Outputs the bundles from *value on, and leaves that at the next value of another kind. */
static int emit_bundles(mr_task *task, mr_values *values, mr_bytes *value) {
    row_list later[MR_MAX_PARTNERS];
    for (size_t rank = 0; rank < MR_MAX_PARTNERS; rank++) later[rank] = (row_list){.file = -1};
    int failed = 0;
    while (!failed && value->data && *value->data == BUNDLE) {
        const size_t rank = method == BY_KEY ? (unsigned char)value->data[1] : 0;
        failed = rank == 0 ? emit_bundle(task, *value) : add_row(task, &later[rank], *value);
        if (!mr_values_next(values, value)) *value = MR_NO_VALUE;
    }
    for (size_t rank = 1; rank < MR_MAX_PARTNERS; rank++) {
        mr_bytes bundle;
        for (cursor each = {&later[rank]}; !failed && next_row(task, &each, &bundle);)
            failed = emit_bundle(task, bundle);
        free_rows(&later[rank]);
    }
    return failed;
}

/* ---- Joining the rows of one key ---- */

/* Emits `value` and all those after it, each by itself. */
static int emit_rest_unmatched(mr_task *task, mr_bytes key, mr_bytes value, mr_values *values) {
    do {
        if (*value.data == BUNDLE
                ? emit_bundle(task, value)
                : emit_unmatched(task, key, *value.data % MATCHES_NOTHING, row_of(value)))
            return 1;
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
    if (*value.data == BUNDLE) { /* Any right rows that can match have been used. */
        if (emit_bundles(task, values, &value)) return 1;
        if (!value.data || *value.data == RIGHT) return 0;
    }
    if (*value.data >= MATCHES_NOTHING) return emit_rest_unmatched(task, key, value, values);
    if (*value.data == RIGHT)
        return keeps_unmatched(RIGHT) ? emit_rest_unmatched(task, key, value, values) : 0;
    if (gather(task, values, &value, LEFT, &lefts)) return 1;
    if (!value.data) return keeps_unmatched(LEFT) ? emit_lefts_alone(task, key) : 0;
    if (is_filter()) return how == SEMI_JOIN ? emit_lefts_alone(task, key) : 0;
    if (*value.data == BUNDLE) return emit_bundles(task, values, &value);
    return emit_pairs(task, key, value, values);
}

/* ---- The second stage, which restores the left input's order ---- */

/* Its input has the titles that the first stage set. */
static int repeat_titles(mr_task *task) {
    const mr_table joined = mr_input_table(task, 0);
    for (size_t i = 0; i < joined.number_column_count; i++)
        if (mr_declare_numbers(task, joined.number_columns[i])) return 1;
    for (size_t i = 0; joined.titles && i < joined.width; i++)
        if (mr_declare_copy(task, i, 0, joined.titles[i])) return 1;
    return mr_set_titles(task, joined.titles, joined.width);
}

static int print_drafts(mr_task *task, mr_bytes position, mr_values *values) {
    for (mr_bytes packed; mr_values_next(values, &packed);)
        if (*packed.data == MANY_DRAFTS ? emit_all_packed(task, bytes_after(packed, 1))
                                        : emit_packed(task, packed))
            return 1;
    return 0;
}

static const mr_app sort_records =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT,
             .map = map_by_position, .reduce = print_records);
static const mr_app sort_drafts =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .flags = MR_SORTED, .setup = repeat_titles,
             .map = map_by_position, .reduce = print_drafts);

/* ---- Setting up ---- */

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

/* The inputs whose keys can rule out rows of the other. */
static uint32_t useful_sides(void) {
    uint32_t bits = 0;
    if (how == ANTI_JOIN || !keeps_unmatched(LEFT)) bits |= 1u << RIGHT;
    if (!keeps_unmatched(RIGHT)) bits |= 1u << LEFT;
    return bits;
}

static int configure(mr_task *task, mr_app *app) {
    int order;
    if (mr_choice_param(task, "how", "inner,left,right,full|outer,semi,anti", &how) ||
        mr_choice_param(task, "order", "key,left", &order))
        return 1;
    if (order == KEY_ORDER) {
        method = BY_KEY;
        app->optional_sides = useful_sides();
    } else if (keeps_unmatched(RIGHT) || mr_side(task) == MR_SIDE_LARGE) {
        method = BY_KEY_THEN_POSITION;
        app->optional_sides = useful_sides();
        app->flags |= MR_USES_POSITION;
        app->then = is_filter() ? &sort_records : &sort_drafts;
    } else {
        method = BY_SIDE_INPUT;
        app->side_input = RIGHT;
        app->flags |= MR_MAP_ONLY;
        app->reduce = NULL;
        app->spread = NULL;
    }
    if (is_filter() && !app->then) app->flags |= MR_KEEPS_FORMAT;
    return 0;
}

MR_APP(.name = "join", .inputs = 2, .flags = MR_READS_TABLES, .params = "how,key,left,right,order",
       .revision = 1, .configure = configure, .setup = setup, .map_rows = map_rows,
       .spread = spread, .reduce = reduce, .teardown = teardown);
