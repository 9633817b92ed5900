#include "format/parquet/schemas.h"

#include "base/memory.h"
#include "format/schema.h"
#include "format/shape.h"
#include "parquet/arrow.h"

#include <stdlib.h>

mr_schema *mr_schema_new(void) {
    mr_schema schema = MR__COLUMN__INIT;
    schema.format = "+s";
    return mr_message_copy(&schema);
}

mr_schema *mr_schema_add(mr_schema *schema, mr_bytes name, const mr_schema *like) {
    mr_schema column = like ? *like : (mr_schema)MR__COLUMN__INIT;
    column.name = mr_strndup(name.data, name.size);
    column.flags |= ARROW_FLAG_NULLABLE;
    mr_schema *copy = mr_message_copy(&column);
    free(column.name);
    schema->children = mr_resize(schema->children, schema->n_children + 1, sizeof(mr_schema *));
    return schema->children[schema->n_children++] = copy;
}

const mr_schema *mr_schema_child(const mr_schema *schema, mr_bytes name) {
    for (size_t i = 0; schema && i < schema->n_children; i++)
        if (mr_bytes_equal(mr_str(schema->children[i]->name), name)) return schema->children[i];
    return NULL;
}

static const mr_schema *follow(const mr_schema *from, mr_json_step step) {
    if (strcmp(from->format, "+s") == 0)
        return step.name.data ? mr_schema_child(from, step.name) : NULL;
    if (from->n_children != 1) return NULL;
    const mr_schema *item = from->children[0];
    const bool is_map = strcmp(from->format, "+m") == 0 && item->n_children == 2;
    const bool is_object =
        is_map && strpbrk(item->children[0]->format, "uU") && *item->children[0]->format != 't';
    if (is_object) return step.name.data ? item->children[1] : NULL;
    return step.index != SIZE_MAX ? item : NULL;
}

const mr_schema *mr_schema_at(const mr_schema *schema, const char *field) {
    mr_json_path path;
    mr_error ignored;
    if (mr_schema_resolve(schema, "", field, &path, &(size_t){0}, &ignored) != MR_OK) return NULL;
    if (path.length == 0) return NULL;
    for (size_t i = 0; schema && i < path.length; i++) schema = follow(schema, path.steps[i]);
    return schema;
}

static mr_schema *add_of_format(mr_schema *parent, mr_bytes name, const char *format) {
    mr_schema *column = mr_schema_add(parent, name, NULL);
    mr_message_set_text(&column->format, format);
    return column;
}

/* Adds a map from text or bytes, and returns its struct of entries, which lacks the value. */
static mr_schema *add_map(mr_schema *parent, mr_bytes name, bool has_byte_keys) {
    mr_schema *entries = add_of_format(add_of_format(parent, name, "+m"), mr_str("entries"), "+s");
    mr_schema *key = add_of_format(entries, mr_str("key"), has_byte_keys ? "z" : "u");
    key->has_escaped_bytes = has_byte_keys;
    entries->flags = key->flags = 0;
    return entries;
}

static bool is_computed(const mr_format_spec *format, size_t place) {
    for (size_t i = 0; i < format->n_number_columns; i++)
        if (format->number_columns[i] == place) return true;
    return false;
}

static void add_titled_cells(mr_schema *draft, const mr_shape *shape) {
    for (size_t i = 0; i < shape->n_titles; i++) {
        const mr_bytes title = mr_from_binary(shape->titles[i]);
        const mr_schema *known = mr_schema_child(shape->schema, title);
        if (known && *known->format)
            mr_schema_add(draft, title, known);
        else
            add_of_format(draft, title, is_computed(shape->format, i) ? "" : "u");
    }
}

static void add_view_fields(mr_schema *draft, const mr_json_view *view) {
    for (size_t i = 0; i < view->field_count; i++) {
        const mr_bytes name = mr_str(view->fields[i]);
        if (view->maps >> i & 1)
            mr_schema_add(add_map(draft, name, false), mr_str("value"), NULL);
        else
            mr_schema_add(draft, name, NULL)->is_number = view->numbers >> i & 1;
    }
}

mr_schema *mr_schema_draft(const mr_shape *shape) {
    const mr_format_spec *format = mr_shape_format(shape);
    if (shape && shape->schema && mr_format_holds_json(format))
        return mr_message_copy(shape->schema);
    mr_schema *draft = mr_schema_new();
    if (mr_format_view(format)) {
        add_view_fields(draft, mr_format_view(format));
    } else if (shape && shape->format && mr_shape_has_title_row(shape)) {
        add_titled_cells(draft, shape);
        for (size_t i = 0; i < shape->n_titles; i++)
            draft->children[i]->is_number = is_computed(format, i);
    }
    draft->is_open = draft->n_children == 0;
    for (size_t i = 0; draft->is_open && shape && i < shape->n_titles; i++)
        mr_schema_add(draft, mr_from_binary(shape->titles[i]), NULL);
    return draft;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the schema or the survey.

static bool is_known(const mr_schema *column) {
    for (size_t i = 0; i < column->n_children; i++)
        if (!is_known(column->children[i])) return false;
    return *column->format && !column->is_open;
}

static bool holds_only_nulls(const mr_schema *column) {
    const bool is_list = strcmp(column->format, "+l") == 0 || strcmp(column->format, "+L") == 0;
    return is_list ? holds_only_nulls(column->children[0]) : strcmp(column->format, "n") == 0;
}

void mr_schema_open_nulls(mr_schema *draft) {
    for (size_t i = 0; i < draft->n_children; i++)
        draft->children[i]->is_open = holds_only_nulls(draft->children[i]);
}

void mr_schema_unfix_lists(mr_schema *draft) {
    for (size_t i = 0; i < draft->n_children; i++) mr_schema_unfix_lists(draft->children[i]);
    if (!mr_bytes_start_with(mr_str(draft->format), mr_str("+w:"))) return;
    mr_message_set_text(&draft->format, "+l");
    draft->metadata.len = 0; /* It may name an extension, such as a tensor, that needs the size. */
}

void mr_schema_widen_codes(mr_schema *draft) {
    for (size_t i = 0; i < draft->n_children; i++) mr_schema_widen_codes(draft->children[i]);
    if (draft->dictionary && strpbrk(draft->format, "cCsS"))
        mr_message_set_text(&draft->format, "i");
}

static void mark_as_hint(mr_schema *column) {
    column->is_hint = true;
    column->is_open = column->is_among_text = column->has_escaped_bytes = false;
    for (size_t i = 0; i < column->n_children; i++) mark_as_hint(column->children[i]);
}

void mr_schema_give_hints(mr_schema *draft, const mr_schema *hints) {
    if (!hints) return;
    draft->hints = mr_schema_new();
    for (size_t i = 0; i < hints->n_children; i++)
        if (is_known(hints->children[i]))
            mark_as_hint(
                mr_schema_add(draft->hints, mr_str(hints->children[i]->name), hints->children[i]));
}

bool mr_schema_is_settled(const mr_schema *draft) {
    return draft->n_children > 0 && is_known(draft);
}

void mr_surveyor_start_from(mr_surveyor *surveyor, const mr_schema *draft) {
    mr_error ignored;
    mr_surveyor_start(surveyor);
    if (draft->hints && mr_builder_new(draft->hints, &surveyor->hints, &ignored) != MR_OK) {
        mr_builder_free(surveyor->hints); /* The values alone then choose the types. */
        surveyor->hints = NULL;
    }
    for (uint32_t i = 0; i < draft->n_children; i++) {
        const mr_schema *column = draft->children[i];
        uint32_t kinds = column->is_number ? MR_SAW_INTEGER : 0;
        if (strcmp(column->format, "+m") == 0) kinds = MR_SAW_MAP;
        if (is_known(column)) kinds = MR_SAW_DECLARED;
        mr_surveyor_expect(surveyor, mr_str(column->name), i, kinds);
    }
}

static const char *scalar_format(uint32_t kinds) {
    if (kinds & MR_SAW_BYTES) return "z";
    if (kinds & MR_SAW_TEXT) return "u";
    if (kinds & MR_SAW_BOOLEAN) return "b";
    if (kinds & MR_SAW_FRACTION || kinds == MR_SAW_NAN) return "g";
    if (kinds & MR_SAW_WIDE || (kinds & MR_SAW_UNSIGNED && kinds & MR_SAW_NEGATIVE))
        return "d:38,0";
    if (kinds & MR_SAW_UNSIGNED) return "L";
    return kinds & (MR_SAW_INTEGER | MR_SAW_NEGATIVE) ? "l" : "u"; /* All readers know text. */
}

/* A member that records may lack moves those after it forward, so the latest position is the one
 * that it has in a full record. Unlike the first record's order, this is the same for any split. */
static int compare_positions(const void *left, const void *right) {
    const mr_survey *a = *(mr_survey *const *)left, *b = *(mr_survey *const *)right;
    if (a->last_position != b->last_position) return a->last_position < b->last_position ? -1 : 1;
    return mr_bytes_compare(mr_from_binary(a->name), mr_from_binary(b->name));
}

static bool has_values(const mr_survey *seen) {
    return seen && (seen->kinds == MR_SAW_LIST ? has_values(seen->items) : seen->kinds != 0);
}

static void add_surveyed(mr_schema *parent, mr_bytes name, const mr_survey *seen);

/* `draft` may be NULL. */
static void add_members(mr_schema *parent, const mr_survey *object, const mr_schema *draft) {
    const mr_survey **members = mr_alloc(object->n_members, sizeof(mr_survey *));
    for (size_t i = 0; i < object->n_members; i++) members[i] = object->members[i];
    qsort(members, object->n_members, sizeof(mr_survey *), compare_positions);
    for (size_t i = 0; i < object->n_members; i++) {
        const mr_bytes name = mr_from_binary(members[i]->name);
        const mr_schema *drafted = mr_schema_child(draft, name);
        const uint32_t fit = members[i]->kinds & (MR_SAW_FIT | MR_SAW_MISFIT);
        mr_survey seen = *members[i];
        seen.kinds &= ~fit;
        const bool stays_null = drafted && drafted->is_open && !has_values(&seen);
        if (drafted && (members[i]->kinds & MR_SAW_DECLARED || stays_null))
            mr_schema_add(parent, name, drafted)->flags =
                drafted->flags | (draft && draft->is_open ? ARROW_FLAG_NULLABLE : 0);
        else if (draft && fit == MR_SAW_FIT)
            mr_schema_add(parent, name, mr_schema_child(draft->hints, name));
        else
            add_surveyed(parent, name, &seen);
    }
    free(members);
}

/* `seen` is NULL if there were no values. Parquet has no empty struct, so that is a map too. */
static void add_surveyed(mr_schema *parent, mr_bytes name, const mr_survey *seen) {
    const uint32_t kinds = seen ? seen->kinds : 0;
    if (kinds & MR_SAW_LIST)
        add_surveyed(add_of_format(parent, name, "+l"), mr_str("item"), seen->items);
    else if (kinds & MR_SAW_OBJECT && seen->n_members > 0)
        add_members(add_of_format(parent, name, "+s"), seen, NULL);
    else if (kinds & (MR_SAW_OBJECT | MR_SAW_MAP))
        add_surveyed(add_map(parent, name, kinds & MR_SAW_BYTE_NAME), mr_str("value"), seen->items);
    else
        add_of_format(parent, name, scalar_format(kinds))->has_escaped_bytes = kinds & MR_SAW_BYTES;
}

// NOLINTEND(misc-no-recursion)

mr_schema *mr_schema_settle(const mr_schema *draft, const mr_surveyor *surveyor) {
    mr_schema table = MR__COLUMN__INIT;
    table.format = "+s";
    if (!draft->is_open) table.metadata = draft->metadata;
    mr_schema *schema = mr_message_copy(&table);
    add_members(schema, surveyor->root, draft);
    return schema;
}
