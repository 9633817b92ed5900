#include "format/parquet/unify.h"

#include "format/parquet/schemas.h"
#include "format/schema.h"
#include "parquet/arrow.h"

#include <stdio.h>
#include <stdlib.h>

/* The footers are read one by one before any task starts, and a remote one takes requests. */
enum { MAX_LOCAL_FOOTERS = 1000, MAX_REMOTE_FOOTERS = 8 };
enum { MAX_DIGITS = 38, MAX_WIDE_DIGITS = 76, FORMAT_SIZE = 40 };

/* Each from narrow to wide. */
static const char SIGNED[] = "csil", UNSIGNED[] = "CSIL", FLOATS[] = "efg", UNITS[] = "smun";

static bool starts_with(const char *format, const char *start) {
    return mr_bytes_start_with(mr_str(format), mr_str(start));
}

/* -1 if it is not among them. */
static int rank(const char *letters, char letter) {
    const char *at = letter ? strchr(letters, letter) : NULL;
    return at ? (int)(at - letters) : -1;
}

/* The digits before and after the point. Returns false unless it is an integer or a decimal. */
static bool count_digits(const char *format, long *whole, long *scale) {
    static const long DIGITS[] = {3, 5, 10, 19};
    const int width = MR_MAX(rank(SIGNED, *format), rank(UNSIGNED, *format));
    if (width >= 0) {
        *whole = DIGITS[width] + (*format == 'L');
        *scale = 0;
        return true;
    }
    if (!starts_with(format, "d:")) return false;
    char *comma;
    const long precision = strtol(format + 2, &comma, 10);
    if (*comma != ',') return false;
    *scale = strtol(comma + 1, NULL, 10);
    *whole = precision - *scale;
    return true;
}

/* The rank of the narrowest signed integer that holds it, which may be beyond them all; or -1. */
static int signed_rank(char letter) {
    return rank(UNSIGNED, letter) >= 0 ? rank(UNSIGNED, letter) + 1 : rank(SIGNED, letter);
}

/* Leaves `out` empty if they are not both numbers, or no type holds both. */
static void widen_number(const char *a, const char *b, char out[FORMAT_SIZE]) {
    const char *const families[] = {SIGNED, UNSIGNED, FLOATS};
    for (size_t i = 0; i < MR_COUNT(families); i++) {
        const int left = rank(families[i], *a), right = rank(families[i], *b);
        if (left < 0 || right < 0) continue;
        *out = families[i][MR_MAX(left, right)];
        return;
    }
    long whole[2], scale[2];
    const bool is_exact[] = {count_digits(a, &whole[0], &scale[0]),
                             count_digits(b, &whole[1], &scale[1])};
    const int left = signed_rank(*a), right = signed_rank(*b);
    if (left >= 0 && right >= 0 && MR_MAX(left, right) < (int)strlen(SIGNED)) {
        *out = SIGNED[MR_MAX(left, right)];
    } else if (is_exact[0] && is_exact[1]) {
        const long decimals = MR_MAX(scale[0], scale[1]);
        const long digits = MR_MAX(whole[0], whole[1]) + decimals;
        if (digits <= MAX_WIDE_DIGITS)
            snprintf(out, FORMAT_SIZE, "d:%d,%d%s", (int)digits, (int)decimals,
                     digits > MAX_DIGITS ? ",256" : "");
    } else if ((left >= 0 && rank(FLOATS, *b) >= 0) || (right >= 0 && rank(FLOATS, *a) >= 0)) {
        *out = 'g'; /* The writer refuses a whole number that this would round. */
    }
}

static void widen_format(mr_schema *type, const char *other) {
    char *own = type->format, wider[FORMAT_SIZE] = {0};
    if (strcmp(own, other) == 0) return;
    if (starts_with(own, "ts") || starts_with(own, "tt")) {
        if (strncmp(own, other, 2) == 0 && own[2] && rank(UNITS, other[2]) > rank(UNITS, own[2]))
            own[2] = other[2];
        return;
    }
    if (starts_with(own, "+w:") && (starts_with(other, "+w:") || starts_with(other, "+l")))
        memcpy(wider, "+l", sizeof "+l");
    else
        widen_number(own, other, wider);
    if (!*wider || strcmp(own, wider) == 0) return;
    mr_message_set_text(&type->format, wider);
    type->metadata.len = 0; /* It may name an extension that needs the old type. */
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the schemas.

static void widen(mr_schema *column, const mr_schema *other);

static void widen_members(mr_schema *object, const mr_schema *other) {
    for (size_t i = 0; i < object->n_children; i++)
        if (!mr_schema_child(other, mr_str(object->children[i]->name)))
            object->children[i]->flags |= ARROW_FLAG_NULLABLE;
    for (size_t i = 0; i < other->n_children; i++) {
        const mr_bytes name = mr_str(other->children[i]->name);
        mr_schema *own = (mr_schema *)mr_schema_child(object, name);
        if (own)
            widen(own, other->children[i]);
        else
            mr_schema_add(object, name, other->children[i]);
    }
}

static void widen(mr_schema *column, const mr_schema *other) {
    column->flags |= other->flags & ARROW_FLAG_NULLABLE;
    if (column->dictionary) column = column->dictionary;
    if (other->dictionary) other = other->dictionary;
    if (strcmp(column->format, "n") == 0) { /* It takes the other's type, under its own name. */
        mr_schema *copy = mr_message_copy(other);
        const mr_schema old = *column;
        *column = *copy;
        *copy = old;
        copy->name = column->name;
        column->name = old.name;
        column->flags |= ARROW_FLAG_NULLABLE;
        mr_message_free(copy);
    } else if (strcmp(column->format, "+s") == 0) {
        if (strcmp(other->format, "+s") == 0) widen_members(column, other);
    } else {
        widen_format(column, other->format);
        if (column->n_children != 1 || other->n_children != 1) return;
        mr_schema *item = column->children[0];
        const mr_schema *other_item = other->children[0];
        if (strcmp(column->format, "+m") != 0) {
            widen(item, other_item);
            return;
        }
        /* Writers name a map's key and value as they like. */
        for (size_t i = 0; i < MR_MIN(item->n_children, other_item->n_children); i++)
            widen(item->children[i], other_item->children[i]);
    }
}

// NOLINTEND(misc-no-recursion)

static void widen_table(mr_schema *table, const mr_schema *other, const char *file) {
    mr_error ignored;
    if (mr_schemas_check(other, table, file, &ignored) != MR_OK) return;
    for (size_t i = 0; i < table->n_children; i++) {
        const char *name = table->children[i]->name;
        size_t match = i;
        if (strcmp(other->children[i]->name, name) != 0)
            mr_schema_match(other, mr_str(name), &match);
        widen(table->children[i], other->children[match]);
    }
}

void mr_schema_unify(mr_schema *schema, const mr_format_spec *format, const mr_inputs *files) {
    const size_t most = mr_inputs_store(files)->is_local ? MAX_LOCAL_FOOTERS : MAX_REMOTE_FOOTERS;
    const size_t count = MR_MIN(files->count, most);
    mr_reader reader = {.format = *format, .decoder_memory = UINT64_MAX, .is_for_code = true};
    mr_error ignored;
    for (size_t i = 0; count > 1 && i < count; i++) {
        const mr_input_file *file = &files->files[i * (files->count - 1) / (count - 1)];
        const mr_format_spec own = mr_format_spec_of_file(format, file);
        if (mr_format_of(&own)->has_schema && mr_input_division(file, format) != MR_DIVIDE_NEVER &&
            mr_reader_open(&reader, file, 0, 0, &ignored) == MR_OK && !reader.done)
            widen_table(schema, reader.file_format.schema, file->name);
    }
    mr_reader_free(&reader);
    for (size_t i = 0; count < files->count && i < schema->n_children; i++)
        schema->children[i]->flags |= ARROW_FLAG_NULLABLE;
}
