/* How join makes one record of two packed rows.
 *
 * A table's row is the key, the left row's other cells and the right row's. If LEFT is JSON, the
 * record is an object: the left members, and then the right ones less the key. */
#pragma once

#include "packed_row.h"

/* The record that is being made. */
typedef struct {
    enum { AS_TEXT, AS_CELLS, AS_MEMBERS } form;
    buffer text;
    buffer cells; /* Of mr_cell. */
    name_list names;
    buffer made_names; /* Of `char *`, which `names` point to. */
} draft_row;

static draft_row draft;

static void clear_draft(void) {
    char **made = (char **)draft.made_names.data;
    for (size_t i = 0; i < draft.made_names.size / sizeof *made; i++) free(made[i]);
    draft.text.size = draft.cells.size = draft.made_names.size = 0;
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
    *title = table->titles ? table->titles[place] : mr_str(makes_objects() ? "" : "column");
    return table->titles ? 0 : extend_name(task, title, number);
}

static int add_titles(mr_task *task, int side) {
    for (size_t place = 0; place < sides[side].table.width; place++) {
        mr_bytes title;
        if (is_key_place(&sides[side], place)) continue;
        if ((mr_holds_numbers(&sides[side].table, place) &&
             mr_declare_numbers(task, name_count())) ||
            find_title(task, &sides[side].table, place, &title) ||
            mr_declare_copy(task, name_count(), (uint32_t)side, title) ||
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
        if (mr_declare_copy(task, place, LEFT, left->titles[place]) ||
            add_name(task, left->titles[place]))
            return 1;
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
    draft.form = AS_CELLS;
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
    draft.form = AS_MEMBERS;
    while (left.size > 0)
        if (add_name(task, unpack_cell(&left).text) || add_cell(task, unpack_cell(&left))) return 1;
    while (right.size > 0) {
        const mr_bytes name = unpack_cell(&right).text;
        if (add_right_member(task, name, unpack_cell(&right), left.data != NULL)) return 1;
    }
    return 0;
}

static int append_others(mr_task *task, const side_layout *side, mr_bytes packed, buffer *out) {
    if (packed.data) return append(task, out, packed);
    return append_blanks(task, side, 0, side->table.width, out);
}

static int draft_text(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, key, &cells);
    draft.form = AS_TEXT;
    for (size_t i = 0; i < count; i++)
        if ((i > 0 && append_byte(task, &draft.text, shared_separator())) ||
            append(task, &draft.text, cells[i].text))
            return 1;
    return append_others(task, &sides[LEFT], left, &draft.text) ||
           append_others(task, &sides[RIGHT], right, &draft.text);
}

/* Either packed row may be no value. The draft borrows from all three. */
static int draft_joined(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    clear_draft();
    if (shared_separator()) return draft_text(task, key, left, right);
    if (makes_objects()) return draft_object(task, left, right);
    return draft_table_row(task, key, left, right);
}

static const mr_cell *draft_cells(void) {
    return (const mr_cell *)draft.cells.data;
}

static size_t cell_count(void) {
    return draft.cells.size / sizeof(mr_cell);
}

static int emit_draft(mr_task *task) {
    if (draft.form == AS_TEXT) return mr_emit(task, bytes_of(&draft.text), MR_NO_VALUE);
    if (draft.form == AS_MEMBERS && mr_set_titles(task, draft_names(), name_count())) return 1;
    return mr_emit_cells(task, draft_cells(), cell_count());
}

/* Appends the draft, for a later stage to emit. */
static int pack_draft(mr_task *task, buffer *out) {
    if (append_byte(task, out, (char)draft.form)) return 1;
    if (draft.form == AS_TEXT) return append(task, out, bytes_of(&draft.text));
    if (draft.form == AS_MEMBERS)
        return pack_members(task, draft_cells(), draft_names(), cell_count(), out);
    for (size_t i = 0; i < cell_count(); i++)
        if (pack_cell(task, out, draft_cells()[i])) return 1;
    return 0;
}

static int unpack_draft(mr_task *task, mr_bytes packed) {
    clear_draft();
    draft.form = (unsigned char)*packed.data;
    packed = bytes_after(packed, 1);
    if (draft.form == AS_TEXT) return append(task, &draft.text, packed);
    if (draft.form == AS_MEMBERS) return draft_object(task, packed, MR_NO_VALUE);
    while (packed.size > 0)
        if (add_cell(task, unpack_cell(&packed))) return 1;
    return 0;
}
