#include "parquet/builder.h"

#include "base/memory.h"
#include "parquet/draft_array.h"
#include "parquet/integers.h"
#include "parquet/json_cursor.h"
#include "parquet/misfit.h"

#include <stdlib.h>

enum { MAX_RECORD_SIZE = 1024 * MR_MIB }; /* Offsets have 31 bits. */

struct mr_builder {
    mr_draft_array root;
    bool is_exported;
    mr_json_cursor cursor;
    mr_buffer text; /* The last string that was not decoded straight into a column. */
    mr_misfit misfit;
};

// NOLINTBEGIN(misc-no-recursion): no deeper than the schema.

/* The functions that add a value return false if it does not fit. */

static const char *const KIND_NAMES[] = {
    [MR_ARRAY_OF_NULLS] = "only nulls",
    [MR_ARRAY_OF_BOOLEANS] = "true or false",
    [MR_ARRAY_OF_SIGNED] = "integers",
    [MR_ARRAY_OF_UNSIGNED] = "unsigned integers",
    [MR_ARRAY_OF_FLOATS] = "floating-point numbers",
    [MR_ARRAY_OF_DECIMALS] = "decimals",
    [MR_ARRAY_OF_TIMES] = "dates or times",
    [MR_ARRAY_OF_TEXT] = "text",
    [MR_ARRAY_OF_BINARY] = "bytes",
    [MR_ARRAY_OF_LISTS] = "lists",
    [MR_ARRAY_OF_MAPS] = "objects",
    [MR_ARRAY_OF_STRUCTS] = "objects",
};

/* Says what the column has, and what is at `value` instead. */
static bool refuse(mr_builder *self, const mr_draft_array *draft, const char *value) {
    mr_misfit *misfit = &self->misfit;
    mr_buffer *problem = &misfit->problem;
    const bool takes_strings =
        draft->kind == MR_ARRAY_OF_TIMES || draft->kind == MR_ARRAY_OF_BINARY;
    if (*value == '"' && takes_strings) {
        const size_t size = (size_t)(self->cursor.at - value); /* The string has been taken. */
        mr_buffer_printf(problem, "is %.*s", (int)MR_MIN(size, (size_t)80), value);
    } else if (*value == '"' || *value == '[' || *value == '{') {
        const char *nested = *value == '[' ? "a list" : "an object";
        mr_buffer_printf(problem, "is %s", *value == '"' ? "text" : nested);
    } else {
        const mr_bytes word = mr_json_take_word(&(mr_json_cursor){value, self->cursor.end});
        mr_buffer_printf(problem, "is %.*s", (int)MR_MIN(word.size, (size_t)80), word.data);
    }
    mr_buffer_printf(problem, ", which does not fit a column of %s", KIND_NAMES[draft->kind]);
    if (draft->kind >= MR_ARRAY_OF_SIGNED && draft->kind <= MR_ARRAY_OF_DECIMALS)
        mr_buffer_printf(problem, " (%zu bits)", 8 * draft->width);
    if (*value == '"' && draft->kind == MR_ARRAY_OF_TIMES)
        mr_buffer_printf(problem, " in that column's unit and range");
    return mr_misfit_say(misfit, MR_ONE_TYPE_ADVICE);
}

static bool add_null(mr_builder *self, mr_draft_array *draft) {
    if (!mr_draft_array_is_nullable(draft))
        return mr_misfit_say(&self->misfit, "has no value, but its column requires one");
    mr_draft_array_add_null(draft);
    return true;
}

static bool read_word(const mr_draft_array *draft, mr_bytes word, char *out) {
    const bool is_integer =
        draft->kind == MR_ARRAY_OF_SIGNED || draft->kind == MR_ARRAY_OF_UNSIGNED;
    if (draft->column->is_hint && is_integer && !mr_is_whole_number(word)) return false;
    switch (draft->kind) {
    case MR_ARRAY_OF_BOOLEANS:
        *out = (char)mr_bytes_equal(word, mr_str("true"));
        return *out || mr_bytes_equal(word, mr_str("false"));
    case MR_ARRAY_OF_SIGNED: return mr_read_integer(word, draft->width, true, out);
    case MR_ARRAY_OF_UNSIGNED: return mr_read_integer(word, draft->width, false, out);
    case MR_ARRAY_OF_FLOATS: return mr_read_float(word, draft->width, out);
    case MR_ARRAY_OF_DECIMALS: return mr_read_decimal(word, draft->decimal, out);
    default: return false;
    }
}

static bool add_word(mr_builder *self, mr_draft_array *draft) {
    const mr_bytes word = mr_json_take_word(&self->cursor);
    if (word.size == 0) return false;
    if (mr_bytes_equal(word, mr_str("null"))) return add_null(self, draft);
    if (!read_word(draft, word, mr_buffer_reserve(&draft->data, draft->width)))
        return mr_bytes_equal(word, mr_str("NaN")) ? add_null(self, draft)
                                                   : refuse(self, draft, word.data);
    draft->data.size += draft->width;
    mr_draft_array_end_value(draft);
    return true;
}

static bool take_string(mr_builder *self, bool may_be_bytes, mr_buffer *out) {
    const mr_string_content content = mr_json_take_string(&self->cursor, out);
    if (content == MR_STRING_OF_TEXT || (content == MR_STRING_OF_BYTES && may_be_bytes))
        return true;
    return content != MR_STRING_MALFORMED && mr_misfit_say(&self->misfit, MR_NOT_UTF8_PROBLEM);
}

/* Lends the string until the next is taken. */
static bool take_text(mr_builder *self, mr_bytes *out) {
    self->text.size = 0;
    const bool is_taken = take_string(self, false, &self->text);
    *out = mr_buffer_bytes(&self->text);
    return is_taken;
}

static bool read_string(mr_draft_array *draft, mr_bytes text) {
    mr_buffer *data = &draft->data;
    if (draft->kind == MR_ARRAY_OF_DECIMALS && draft->column->is_hint) {
        if (!mr_read_decimal(text, draft->decimal, mr_buffer_reserve(data, draft->width)))
            return false;
        data->size += draft->width;
        return true;
    }
    if (draft->kind == MR_ARRAY_OF_BINARY) {
        const size_t start = data->size;
        if (draft->column->is_hint && !draft->is_uuid) return false; /* A str is no base64. */
        return (draft->is_uuid ? mr_read_uuid(text, data) : mr_read_base64(text, data)) &&
               (draft->has_offsets || data->size - start == draft->width);
    }
    int64_t units;
    if (draft->kind != MR_ARRAY_OF_TIMES || !mr_read_time(text, draft->time, &units)) return false;
    mr_buffer_append(data, (mr_bytes){(const char *)&units, draft->width});
    return draft->width == sizeof units || units == (int32_t)units;
}

static bool add_value(mr_builder *self, mr_draft_array *draft);

/* A value that has been through a table's cell is a string of its own JSON. */
static bool add_cell(mr_builder *self, mr_draft_array *draft) {
    const mr_json_cursor outer = self->cursor;
    mr_buffer cell = self->text;
    self->text = (mr_buffer){0};
    self->cursor = (mr_json_cursor){cell.data, cell.data + cell.size};
    const bool is_added = add_value(self, draft) && mr_json_is_over(&self->cursor);
    self->cursor = outer;
    mr_buffer_free(&self->text);
    self->text = cell;
    return is_added;
}

static bool add_string(mr_builder *self, mr_draft_array *draft) {
    const Mr__Column *column = draft->column;
    const char *start = self->cursor.at;
    mr_bytes text;
    if (draft->kind == MR_ARRAY_OF_TEXT || column->has_escaped_bytes) {
        if (!take_string(self, column->has_escaped_bytes, &draft->data)) return false;
    } else if (draft->kind == MR_ARRAY_OF_BINARY && mr_json_has_marked_bytes(&self->cursor)) {
        const size_t size = draft->data.size;
        if (!take_string(self, true, &draft->data)) return false;
        if (!draft->has_offsets && draft->data.size - size != draft->width)
            return refuse(self, draft, start);
    } else if (!take_text(self, &text)) {
        return false;
    } else if (column->is_among_text && draft->kind != MR_ARRAY_OF_BINARY && text.size == 0) {
        return add_null(self, draft);
    } else if (!read_string(draft, text)) {
        const bool is_string =
            draft->kind == MR_ARRAY_OF_BINARY || draft->kind == MR_ARRAY_OF_TIMES;
        return column->is_among_text && !is_string ? add_cell(self, draft)
                                                   : refuse(self, draft, start);
    }
    mr_draft_array_end_value(draft);
    return true;
}

static bool add_items(mr_builder *self, mr_draft_array *list) {
    size_t count = 0;
    for (; !mr_json_accept(&self->cursor, ']'); count++) {
        if (count > 0 && !mr_json_accept(&self->cursor, ',')) return false;
        if (!add_value(self, list->children)) return mr_misfit_in_item(&self->misfit);
    }
    if (list->list_size != SIZE_MAX && count != list->list_size)
        return mr_misfit_say(&self->misfit, "has %zu items, but its column's lists have %zu", count,
                             list->list_size);
    mr_draft_array_end_value(list);
    return true;
}

static bool add_entries(mr_builder *self, mr_draft_array *map) {
    mr_draft_array *entries = map->children, *keys = entries->children, *values = keys + 1;
    for (bool is_first = true; !mr_json_accept(&self->cursor, '}'); is_first = false) {
        if ((!is_first && !mr_json_accept(&self->cursor, ',')) || !add_value(self, keys) ||
            !mr_json_accept(&self->cursor, ':') || !add_value(self, values))
            return mr_misfit_in_item(&self->misfit);
        mr_draft_array_end_value(entries);
    }
    mr_draft_array_end_value(map);
    return true;
}

/* Makes a struct's other members null. */
static bool end_struct(mr_builder *self, mr_draft_array *object) {
    for (size_t i = 0; i < object->child_count; i++) {
        mr_draft_array *member = &object->children[i];
        if (member->length == object->length && !add_null(self, member))
            return mr_misfit_in_member(&self->misfit, member->name);
    }
    mr_draft_array_end_value(object);
    return true;
}

/* Of a name that comes twice the last counts, as in most readers. */
static bool add_member(mr_builder *self, mr_draft_array *object, mr_draft_array *member,
                       mr_bytes name) {
    if (!member) {
        mr_misfit_in_member(&self->misfit, name);
        return mr_misfit_say(&self->misfit, "is not among the result's columns\n  choose them "
                                            "first, with select -p fields=...");
    }
    if (member->length > object->length) mr_draft_array_truncate(member, object->length);
    return add_value(self, member) || mr_misfit_in_member(&self->misfit, member->name);
}

static bool add_members(mr_builder *self, mr_draft_array *object) {
    mr_draft_array *likely = object->children, *const end = likely + object->child_count;
    for (bool is_first = true; !mr_json_accept(&self->cursor, '}'); is_first = false) {
        mr_bytes name;
        if ((!is_first && !mr_json_accept(&self->cursor, ',')) || !take_text(self, &name) ||
            !mr_json_accept(&self->cursor, ':'))
            return false;
        if (likely == end || !mr_keys_equal(likely->name, name))
            likely = mr_draft_array_child(object, name);
        if (!add_member(self, object, likely, name)) return false;
        likely++;
    }
    return end_struct(self, object);
}

static bool add_value(mr_builder *self, mr_draft_array *draft) {
    const char first = mr_json_peek(&self->cursor);
    if (first == '"') return add_string(self, draft);
    if (first != '[' && first != '{') return add_word(self, draft);
    const char *start = self->cursor.at++;
    if (draft->kind == MR_ARRAY_OF_MAPS)
        return first == '[' ? add_items(self, draft) : add_entries(self, draft);
    if (draft->kind == MR_ARRAY_OF_LISTS && first == '[') return add_items(self, draft);
    if (draft->kind == MR_ARRAY_OF_STRUCTS && first == '{') return add_members(self, draft);
    return refuse(self, draft, start);
}

static void release_layout(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) release_layout(schema->children[i]);
        free(schema->children[i]);
    }
    free(schema->children);
    schema->release = NULL;
}

static void describe(const mr_draft_array *draft, struct ArrowSchema *out) {
    *out =
        (struct ArrowSchema){.format = draft->format,
                             .name = draft->column->name,
                             .flags = draft->column->flags & ~ARROW_FLAG_DICTIONARY_ORDERED,
                             .n_children = (int64_t)draft->child_count,
                             .children = mr_alloc(draft->child_count, sizeof(struct ArrowSchema *)),
                             .release = release_layout};
    for (size_t i = 0; i < draft->child_count; i++)
        describe(&draft->children[i], out->children[i] = MR_NEW(struct ArrowSchema));
}

static size_t size_of_null(const mr_draft_array *draft) {
    size_t size = 1 + draft->width + (draft->has_offsets ? sizeof(int32_t) : 0);
    for (size_t i = 0; i < draft->child_count; i++) size += size_of_null(&draft->children[i]);
    return size;
}

// NOLINTEND(misc-no-recursion)

mr_status mr_builder_new(const Mr__Column *schema, mr_builder **out, mr_error *err) {
    *out = MR_NEW(mr_builder);
    return mr_draft_array_start(&(*out)->root, schema, err);
}

size_t mr_builder_width(const mr_builder *builder) {
    size_t width = builder->root.child_count;
    while (width > 0 && builder->root.children[width - 1].column->is_left_out) width--;
    return width;
}

void mr_builder_layout(const mr_builder *builder, struct ArrowSchema *out) {
    mr_draft_array stored = builder->root;
    stored.child_count = mr_builder_width(builder);
    describe(&stored, out);
}

size_t mr_builder_row_overhead(const mr_builder *builder) {
    return size_of_null(&builder->root);
}

static bool add_record(mr_builder *self) {
    mr_draft_array *root = &self->root;
    const mr_bytes name = mr_str(MR_VALUE_COLUMN);
    if (self->cursor.end - self->cursor.at > MAX_RECORD_SIZE)
        return mr_misfit_say(&self->misfit, "passes the limit of 1 GiB");
    if (mr_json_accept(&self->cursor, '{')) return add_members(self, root);
    return add_member(self, root, mr_draft_array_child(root, name), name) && end_struct(self, root);
}

mr_status mr_builder_add(mr_builder *builder, mr_bytes record, mr_error *err) {
    if (builder->is_exported) mr_draft_array_truncate(&builder->root, 0);
    builder->is_exported = false;
    builder->cursor = (mr_json_cursor){record.data, record.data + record.size};
    if (add_record(builder) && mr_json_is_over(&builder->cursor)) return MR_OK;
    return mr_misfit_report(&builder->misfit, record, err);
}

bool mr_builder_holds(mr_builder *builder, mr_bytes name, mr_json_cursor value) {
    mr_draft_array *column = mr_draft_array_child(&builder->root, name);
    builder->cursor = value;
    const bool holds = column && add_value(builder, column);
    if (holds) mr_draft_array_truncate(column, 0);
    return holds;
}

void mr_builder_export(mr_builder *builder, struct ArrowArray *out) {
    assert(!builder->is_exported);
    mr_draft_array_export(&builder->root);
    builder->is_exported = true;
    *out = builder->root.array;
    out->n_children = (int64_t)mr_builder_width(builder);
}

void mr_builder_free(mr_builder *builder) {
    if (!builder) return;
    mr_draft_array_free(&builder->root);
    mr_buffer_free(&builder->text);
    mr_buffer_free(&builder->misfit.problem);
    mr_buffer_free(&builder->misfit.path);
    free(builder);
}
