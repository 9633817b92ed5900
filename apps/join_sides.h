/* What join knows of its two inputs: their formats, their titles and where their keys lie. */
#pragma once

#include "name_list.h"

enum { LEFT, RIGHT };
enum { MAX_KEY_FIELDS = 64 };

typedef struct {
    mr_table table;
    size_t key_count;
    size_t key_places[MAX_KEY_FIELDS];  /* Among the table's columns. */
    mr_bytes key_names[MAX_KEY_FIELDS]; /* As members of an object; no value if they lie deeper. */
} side_layout;

static side_layout sides[2];
static name_list side_titles[2];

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
