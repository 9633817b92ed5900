#include "format/typed/columns.h"

#include "base/text.h"
#include "base/typed_marks.h"
#include "format/json_text.h"
#include "format/json_writer.h"
#include "format/parquet/schemas.h"
#include "parquet/scalars.h"

#include <float.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than the schema.

static bool is_binary(const mr_schema *column) {
    const char *format = column->format;
    return (*format == 'z' || *format == 'Z' || *format == 'w' || strcmp(format, "vz") == 0) &&
           !mr_bytes_find(mr_from_binary(column->metadata), mr_str("arrow.uuid"));
}

/* A decimal's format is d:PRECISION,SCALE. */
static bool is_long_decimal(const mr_schema *column) {
    if (!mr_bytes_start_with(mr_str(column->format), mr_str("d:"))) return false;
    char *comma;
    const long precision = strtol(column->format + 2, &comma, 10);
    return precision > DBL_DIG && *comma && strtol(comma + 1, NULL, 10) > 0;
}

bool mr_typed_changes_column(const mr_schema *column) {
    if (column->dictionary) return mr_typed_changes_column(column->dictionary);
    for (size_t i = 0; i < column->n_children; i++)
        if (mr_typed_changes_column(column->children[i])) return true;
    return is_binary(column) || is_long_decimal(column);
}

typedef struct {
    mr_json_cursor cursor;
    mr_buffer *room, *out;
} walk;

void mr_typed_append_bytes(mr_bytes bytes, mr_buffer *out) {
    enum { LONGEST = 6 };
    mr_buffer_append(out, mr_str(MR_TYPED_BYTES_MARK));
    for (size_t i = 0; i < bytes.size; i++) {
        const uint8_t byte = (uint8_t)bytes.data[i];
        char *to = mr_buffer_reserve(out, LONGEST);
        if (byte >= 0x80) {
            to[0] = (char)(0xc0 | byte >> 6);
            to[1] = (char)(0x80 | (byte & 0x3f));
            out->size += 2;
        } else if (byte < ' ' || byte == '"' || byte == '\\') {
            mr_write_json_escape(byte, out);
        } else {
            *to = (char)byte;
            out->size++;
        }
    }
    mr_buffer_append(out, mr_str("\""));
}

static void append_binary(walk *self, mr_bytes string, bool is_escaped) {
    self->room->size = 0;
    if (is_escaped) {
        mr_json_take_string(&(mr_json_cursor){string.data, string.data + string.size}, self->room);
    } else if (!mr_read_base64((mr_bytes){string.data + 1, string.size - 2}, self->room)) {
        mr_buffer_append(self->out, string); /* It came from another input of a join. */
        return;
    }
    mr_typed_append_bytes(mr_buffer_bytes(self->room), self->out);
}

static bool copy_byte(walk *self, char byte) {
    if (!mr_json_accept(&self->cursor, byte)) return false;
    mr_buffer_append_byte(self->out, byte);
    return true;
}

static void append_value(walk *self, const mr_schema *column);

/* Copies a member's name and colon, and returns its type, or NULL. */
static const mr_schema *copy_name(walk *self, const mr_schema *object) {
    mr_json_cursor name = self->cursor;
    mr_buffer_append(self->out, mr_json_take_value(&self->cursor));
    copy_byte(self, ':');
    if (strcmp(object->format, "+m") == 0) return object->children[0]->children[1];
    self->room->size = 0;
    mr_json_take_string(&name, self->room);
    return mr_schema_child(object, mr_buffer_bytes(self->room));
}

static void append_value(walk *self, const mr_schema *column) {
    if (column && column->dictionary) column = column->dictionary;
    if (column && column->n_children > 0 && copy_byte(self, '[')) {
        do append_value(self, column->children[0]);
        while (copy_byte(self, ','));
        copy_byte(self, ']');
        return;
    }
    if (column && column->n_children > 0 && copy_byte(self, '{')) {
        if (copy_byte(self, '}')) return;
        do append_value(self, copy_name(self, column));
        while (copy_byte(self, ','));
        copy_byte(self, '}');
        return;
    }
    const mr_bytes value = mr_json_take_value(&self->cursor);
    if (value.size == 0) return;
    if (column && value.size >= 2 && *value.data == '"' && is_binary(column))
        append_binary(self, value, column->has_escaped_bytes);
    else if (column && is_long_decimal(column) && mr_json_is_number(value))
        mr_buffer_printf(self->out, "\"%.*s\"", (int)value.size, value.data);
    else
        mr_buffer_append(self->out, value);
}

// NOLINTEND(misc-no-recursion)

void mr_typed_append_column(mr_bytes json, const mr_schema *column, mr_buffer *room,
                            mr_buffer *out) {
    append_value(&(walk){{json.data, json.data + json.size}, room, out}, column);
}

bool mr_is_byte_field(const mr_format_spec *format, mr_bytes name) {
    const mr_json_view *view = mr_format_view(format);
    if (mr_bytes_start_with(name, mr_str("."))) name = mr_bytes_after(name, 1);
    for (size_t i = 0; view && i < view->field_count; i++)
        if (view->bytes >> i & 1 && mr_bytes_equal(name, mr_str(view->fields[i]))) return true;
    for (size_t i = 0; i < format->n_byte_fields; i++)
        if (mr_bytes_equal(name, mr_from_binary(format->byte_fields[i]))) return true;
    return false;
}
