/* How join packs a row for the shuffle, and makes one record of two such.
 *
 * A table's row is the key, the left row's other cells and the right row's. If LEFT is JSON, the
 * record is an object: the left members, and then the right ones less the key.
 *
 * A row is packed as its cells. If both inputs are plain text, it stays text, which is faster. */
#pragma once

#include "buffer.h"
#include "name_list.h"

#include <stdio.h>

enum { LEFT, RIGHT };
enum { MAX_KEY_FIELDS = 64, KIND_BITS = 3, LONG_CELL = 0xff >> KIND_BITS };

typedef struct {
    mr_table table;
    size_t key_count;
    size_t key_places[MAX_KEY_FIELDS];  /* Among the table's columns. */
    mr_bytes key_names[MAX_KEY_FIELDS]; /* As members of an object; no value if they lie deeper. */
} side_layout;

/* The record that is being made. */
typedef struct {
    buffer cells; /* Of mr_cell. */
    name_list names;
    buffer made_names; /* Of `char *`, which `names` point to. */
} draft_row;

static side_layout sides[2];
static name_list side_titles[2];
static draft_row draft;

static bool makes_objects(void) {
    return sides[LEFT].table.is_json;
}

/* The separator, if both inputs are plain text and have the same; else 0. */
static char shared_separator(void) {
    const char separator = sides[LEFT].table.plain_separator;
    if (separator != sides[RIGHT].table.plain_separator) return 0;
    return separator;
}

static int learn_side(mr_task *task, uint32_t input, const char *key, side_layout *side) {
    const char *const *fields = &key;
    *side = (side_layout){.table = mr_input_table(task, input), .key_count = 1};
    const bool is_one_column = mr_find_column(task, input, key) != SIZE_MAX;
    if (!is_one_column && mr_key_names(task, key, &fields, &side->key_count)) return 1;
    if (side->key_count > MAX_KEY_FIELDS)
        return mr_fail(task, "a key has at most %d fields", MAX_KEY_FIELDS);
    for (size_t i = 0; i < side->key_count; i++) {
        const size_t place = side->key_places[i] = mr_find_column(task, input, fields[i]);
        const char *name = fields[i] + (*fields[i] == '.');
        if (side->table.titles && place < side->table.width)
            side->key_names[i] = side->table.titles[place];
        else if (!strpbrk(name, ".[\""))
            side->key_names[i] = mr_str(name);
    }
    return 0;
}

static int list_titles(mr_task *task, int side) {
    const mr_table *table = &sides[side].table;
    clear_names(&side_titles[side]);
    for (size_t place = 0; table->titles && place < table->width; place++)
        if (list_name(task, &side_titles[side], table->titles[place])) return 1;
    return 0;
}

/* Takes the KEY of each side. */
static int learn_sides(mr_task *task, const char *const keys[static 2]) {
    if (learn_side(task, LEFT, keys[LEFT], &sides[LEFT]) ||
        learn_side(task, RIGHT, keys[RIGHT], &sides[RIGHT]) || list_titles(task, LEFT) ||
        list_titles(task, RIGHT))
        return 1;
    const bool knows_inputs = sides[LEFT].table.width > 0 && sides[RIGHT].table.width > 0;
    if (!knows_inputs || sides[LEFT].key_count == sides[RIGHT].key_count) return 0;
    return mr_fail(task, "the left key \"%s\" and the right key \"%s\" need as many fields",
                   keys[LEFT], keys[RIGHT]);
}

/* Returns `count` if it is not there. */
static size_t find_name(const mr_bytes *names, size_t count, mr_bytes name) {
    size_t at = 0;
    while (at < count && !(names[at].data && bytes_equal(names[at], name))) at++;
    return at;
}

static bool is_key_place(const side_layout *side, size_t place) {
    for (size_t i = 0; i < side->key_count; i++)
        if (side->key_places[i] == place) return true;
    return false;
}

/* A byte has the kind and the size. If that is LONG_CELL, the true size follows. */
static int pack_cell(mr_task *task, buffer *out, mr_cell cell) {
    const uint32_t size = (uint32_t)cell.text.size, shown = size < LONG_CELL ? size : LONG_CELL;
    return append_byte(task, out, (char)(shown << KIND_BITS | cell.kind)) ||
           (shown == LONG_CELL && append(task, out, (mr_bytes){(char *)&size, sizeof size})) ||
           append(task, out, cell.text);
}

static mr_cell unpack_cell(mr_bytes *packed) {
    const unsigned char first = (unsigned char)*packed->data;
    uint32_t size = first >> KIND_BITS;
    const char *text = packed->data + 1;
    if (size == LONG_CELL) {
        memcpy(&size, text, sizeof size);
        text += sizeof size;
    }
    *packed = (mr_bytes){text + size, packed->size - (size_t)(text + size - packed->data)};
    return (mr_cell){{text, size}, (mr_cell_kind)(first & ((1 << KIND_BITS) - 1))};
}

static const mr_cell NO_CELL = {{"", 0}, MR_CELL_ABSENT};

/* How many cells a row of `count` is given. Under titles it is made as wide as those, so that what
 * follows falls under the right ones. */
static size_t padded_width(const side_layout *side, size_t count) {
    const bool is_padded = sides[LEFT].table.titles || sides[RIGHT].table.titles;
    if (side->table.titles || (is_padded && count < side->table.width)) return side->table.width;
    return count;
}

static int pack_others(mr_task *task, const side_layout *side, const mr_cell *cells, size_t count,
                       buffer *out) {
    for (size_t i = 0, width = padded_width(side, count); i < width; i++)
        if (!is_key_place(side, i) && pack_cell(task, out, i < count ? cells[i] : NO_CELL))
            return 1;
    return 0;
}

/* A separator for each column from `first` to before `end` that is not of the key. */
static int append_blanks(mr_task *task, const side_layout *side, size_t first, size_t end,
                         buffer *out) {
    for (size_t place = first; place < end; place++)
        if (!is_key_place(side, place) && append_byte(task, out, shared_separator())) return 1;
    return 0;
}

/* Each cell that is not of the key, after a separator. */
static int pack_text(mr_task *task, const side_layout *side, mr_bytes record, buffer *out) {
    const char separator = shared_separator(), *end = record.data + record.size;
    const size_t most = side->table.titles ? side->table.width : SIZE_MAX;
    size_t place = 0;
    for (const char *at = record.data; at && place < most; place++) {
        const char *next = memchr(at, separator, (size_t)(end - at));
        if (!is_key_place(side, place) &&
            (append_byte(task, out, separator) ||
             append(task, out, (mr_bytes){at, (size_t)((next ? next : end) - at)})))
            return 1;
        at = next ? next + 1 : NULL;
    }
    return append_blanks(task, side, place, padded_width(side, place), out);
}

/* An object that goes into a table's row has the columns that its input's first ones have. */
static int pack_as_columns(mr_task *task, int side, size_t row, const mr_cell *cells,
                           const mr_bytes *names, size_t count, buffer *out) {
    static buffer room;
    const size_t width = sides[side].table.width;
    if (reserve(task, &room, width * sizeof(mr_cell))) return 1;
    mr_cell *columns = (mr_cell *)room.data;
    for (size_t place = 0; place < width; place++) columns[place] = NO_CELL;
    for (size_t i = 0; i < count; i++) {
        const size_t place = place_of_name(&side_titles[side], names[i]);
        if (place == SIZE_MAX)
            return mr_fail_row(task, row,
                               "the first objects lack \"%.*s\", so the table has no such column; "
                               "make the JSON input the left one",
                               (int)names[i].size, names[i].data);
        if (columns[place].kind == MR_CELL_ABSENT) columns[place] = cells[i];
    }
    return pack_others(task, &sides[side], columns, width, out);
}

/* Each name, and then its cell. Cells that have no titles go by their numbers. */
static int pack_members(mr_task *task, const mr_cell *cells, const mr_bytes *names, size_t count,
                        buffer *out) {
    for (size_t i = 0; i < count; i++) {
        char number[24];
        if (!names) snprintf(number, sizeof number, "%zu", i + 1);
        const mr_cell name = {names ? names[i] : mr_str(number), MR_CELL_TEXT};
        if (pack_cell(task, out, name) || pack_cell(task, out, cells[i])) return 1;
    }
    return 0;
}

/* Appends what emit_joined needs of a record, which is the batch's `row`. */
static int pack_row(mr_task *task, int side, size_t row, mr_bytes record, buffer *out) {
    const mr_cell *cells;
    const mr_bytes *names;
    size_t count;
    if (shared_separator()) return pack_text(task, &sides[side], record, out);
    if (mr_cells(task, record, &cells, &names, &count)) return 1;
    if (makes_objects()) return pack_members(task, cells, names, count, out);
    if (sides[side].table.is_json && names)
        return pack_as_columns(task, side, row, cells, names, count, out);
    return pack_others(task, &sides[side], cells, count, out);
}

static void clear_draft(void) {
    char **made = (char **)draft.made_names.data;
    for (size_t i = 0; i < draft.made_names.size / sizeof *made; i++) free(made[i]);
    draft.cells.size = draft.made_names.size = 0;
    clear_names(&draft.names);
}

static int add_cell(mr_task *task, mr_cell cell) {
    return append(task, &draft.cells, (mr_bytes){(const char *)&cell, sizeof cell});
}

static int add_name(mr_task *task, mr_bytes name) {
    return list_name(task, &draft.names, name);
}

static const mr_bytes *draft_names(void) {
    return listed_names(&draft.names);
}

static size_t name_count(void) {
    return count_names(&draft.names);
}

/* Replaces *name with one that has `suffix` after it, and lives as long as the draft. */
static int extend_name(mr_task *task, mr_bytes *name, const char *suffix) {
    buffer made = {0};
    if (append(task, &made, *name) || append(task, &made, mr_str(suffix)) ||
        append(task, &draft.made_names, (mr_bytes){(const char *)&made.data, sizeof made.data})) {
        free(made.data);
        return 1;
    }
    *name = bytes_of(&made);
    return 0;
}

/* The left input's titles count too, so that a name is the same where a left object lacks it. */
static bool is_taken(mr_bytes name) {
    return place_of_name(&draft.names, name) != SIZE_MAX ||
           place_of_name(&side_titles[LEFT], name) != SIZE_MAX;
}

static int add_right_name(mr_task *task, mr_bytes name) {
    while (is_taken(name))
        if (extend_name(task, &name, "_right")) return 1;
    return add_name(task, name);
}

/* A column that has no title goes by its number. */
static int find_title(mr_task *task, const mr_table *table, size_t place, mr_bytes *title) {
    char number[24];
    snprintf(number, sizeof number, "%zu", place + 1);
    *title = table->titles ? table->titles[place] : mr_str("column");
    return table->titles ? 0 : extend_name(task, title, number);
}

static int add_titles(mr_task *task, int side) {
    for (size_t place = 0; place < sides[side].table.width; place++) {
        mr_bytes title;
        if (is_key_place(&sides[side], place)) continue;
        if ((mr_holds_numbers(&sides[side].table, place) &&
             mr_declare_numbers(task, name_count())) ||
            find_title(task, &sides[side].table, place, &title) ||
            (side == LEFT ? add_name(task, title) : add_right_name(task, title)))
            return 1;
    }
    return 0;
}

static int add_key_titles(mr_task *task) {
    const side_layout *side = &sides[sides[LEFT].table.titles ? LEFT : RIGHT];
    for (size_t i = 0; i < side->key_count; i++)
        if ((mr_holds_numbers(&side->table, side->key_places[i]) && mr_declare_numbers(task, i)) ||
            add_name(task, side->key_names[i].data ? side->key_names[i] : mr_str("key")))
            return 1;
    return 0;
}

static int add_left_titles(mr_task *task) {
    const mr_table *left = &sides[LEFT].table;
    if (!makes_objects()) return add_key_titles(task) || add_titles(task, LEFT);
    for (size_t place = 0; left->titles && place < left->width; place++)
        if (add_name(task, left->titles[place])) return 1;
    return 0;
}

/* In setup, after learn_sides. */
static int declare_titles(mr_task *task) {
    if (!sides[LEFT].table.titles && !sides[RIGHT].table.titles)
        return mr_set_titles(task, NULL, 0);
    clear_draft();
    return add_left_titles(task) || add_titles(task, RIGHT) ||
           mr_set_titles(task, draft_names(), name_count());
}

static int add_others(mr_task *task, const side_layout *side, mr_bytes packed) {
    for (size_t place = 0; !packed.data && place < side->table.width; place++)
        if (!is_key_place(side, place) && add_cell(task, NO_CELL)) return 1;
    while (packed.size > 0)
        if (add_cell(task, unpack_cell(&packed))) return 1;
    return 0;
}

static int draft_table_row(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, key, &cells);
    return append(task, &draft.cells, (mr_bytes){(const char *)cells, count * sizeof *cells}) ||
           add_others(task, &sides[LEFT], left) || add_others(task, &sides[RIGHT], right);
}

/* A right member of the key is left out. With no left object, it takes the name that one has. */
static int add_right_member(mr_task *task, mr_bytes name, mr_cell cell, bool has_left) {
    const size_t i = find_name(sides[RIGHT].key_names, sides[RIGHT].key_count, name);
    if (i == sides[RIGHT].key_count) return add_right_name(task, name) || add_cell(task, cell);
    if (has_left) return 0;
    return add_name(task, sides[LEFT].key_names[i].data ? sides[LEFT].key_names[i] : name) ||
           add_cell(task, cell);
}

static int draft_object(mr_task *task, mr_bytes left, mr_bytes right) {
    while (left.size > 0)
        if (add_name(task, unpack_cell(&left).text) || add_cell(task, unpack_cell(&left))) return 1;
    while (right.size > 0) {
        const mr_bytes name = unpack_cell(&right).text;
        if (add_right_member(task, name, unpack_cell(&right), left.data != NULL)) return 1;
    }
    return mr_set_titles(task, draft_names(), name_count());
}

static int append_others(mr_task *task, const side_layout *side, mr_bytes packed, buffer *out) {
    if (packed.data) return append(task, out, packed);
    return append_blanks(task, side, 0, side->table.width, out);
}

static int emit_text(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    static buffer line;
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, key, &cells);
    line.size = 0;
    for (size_t i = 0; i < count; i++)
        if ((i > 0 && append_byte(task, &line, shared_separator())) ||
            append(task, &line, cells[i].text))
            return 1;
    return append_others(task, &sides[LEFT], left, &line) ||
           append_others(task, &sides[RIGHT], right, &line) ||
           mr_emit(task, bytes_of(&line), MR_NO_VALUE);
}

/* Either packed row may be no value. */
static int emit_joined(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    if (shared_separator()) return emit_text(task, key, left, right);
    clear_draft();
    if (makes_objects() ? draft_object(task, left, right) : draft_table_row(task, key, left, right))
        return 1;
    return mr_emit_cells(task, (const mr_cell *)draft.cells.data,
                         draft.cells.size / sizeof(mr_cell));
}
