#include "format/schema.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/nearest.h"
#include "base/units.h"
#include "format/titles.h"

#include <stdlib.h>

enum { MAX_LISTED_COLUMNS = 20 };

size_t mr_schema_match(const mr_schema *schema, mr_bytes title, size_t *column) {
    mr_bytes *titles = mr_alloc(schema->n_children, sizeof *titles);
    for (size_t i = 0; i < schema->n_children; i++) titles[i] = mr_str(schema->children[i]->name);
    const size_t matches = mr_match_title(titles, schema->n_children, title, column);
    free(titles);
    return matches;
}

static void append_columns(const mr_schema *schema, mr_error *err) {
    for (size_t i = 0; i < MR_MIN(schema->n_children, MAX_LISTED_COLUMNS); i++)
        mr_error_append(err, "%s%s", i ? ", " : "",
                        mr_quote(mr_str(schema->children[i]->name)).text);
    if (schema->n_children > MAX_LISTED_COLUMNS) mr_error_append(err, ", ...");
}

static mr_status refuse_field(const mr_schema *schema, const char *file, mr_bytes name,
                              mr_error *err) {
    mr_error_set(err, MR_BAD_INPUT, "%s has no column %s; its columns are ", file,
                 mr_quote(name).text);
    append_columns(schema, err);
    mr_nearest nearest = {name};
    for (size_t i = 0; i < schema->n_children; i++)
        mr_nearest_offer(&nearest, mr_str(schema->children[i]->name));
    return mr_nearest_suggest(&nearest, err);
}

/* A title comes before a number or a path, as a column may be called 2024 or a.b. */
mr_status mr_schema_resolve(const mr_schema *schema, const char *file, const char *field,
                            mr_json_path *path, size_t *column, mr_error *err) {
    mr_bytes name = mr_str(field);
    uint64_t number;
    mr_error ignored;
    if (!*file) file = "the input";
    *path = (mr_json_path){.length = 1};
    size_t matches = mr_schema_match(schema, name, column);
    if (matches == 0 && mr_parse_count(field, 1, schema->n_children, &number, &ignored) == MR_OK) {
        *column = number - 1;
    } else if (matches == 0) {
        *column = SIZE_MAX;
        MR_TRY(mr_json_path_parse(field, path, err));
        if (path->length == 0) return MR_OK;
        if (path->steps->name.data) name = path->steps->name;
        matches = mr_schema_match(schema, name, column);
        if (matches == 0) return refuse_field(schema, file, name, err);
    }
    name = mr_str(schema->children[*column]->name);
    /* An object keeps one member of a name, so not even a number tells two such columns apart. */
    if (matches > 1 || mr_schema_match(schema, name, &(size_t){0}) > 1)
        return mr_error_set(err, MR_BAD_INPUT, "%s has several columns called %s", file,
                            mr_quote(name).text);
    path->steps[0] = (mr_json_step){name, SIZE_MAX};
    return MR_OK;
}

/* What a type's values are, in words; "" if they are all null. */
static const char *family_of(const mr_schema *type) {
    static const struct {
        const char *start, *words;
    } FAMILIES[] = {
        {"n", ""},
        {"b", "booleans"},
        {"u", "text"},
        {"U", "text"},
        {"vu", "text"},
        {"z", "bytes"},
        {"Z", "bytes"},
        {"vz", "bytes"},
        {"w", "bytes"},
        {"td", "dates"},
        {"tt", "times"},
        {"tDs", "seconds"},
        {"tDm", "milliseconds"},
        {"tDu", "microseconds"},
        {"tDn", "nanoseconds"},
        {"+s", "structs"},
        {"+m", "maps"},
        {"+", "lists"},
    };
    const mr_bytes format = mr_str(type->dictionary ? type->dictionary->format : type->format);
    if (format.size == 0) return "";
    if (mr_bytes_start_with(format, mr_str("ts")))
        return format.size > strlen("tsu:") ? "timestamps with a zone" : "timestamps with no zone";
    for (size_t i = 0; i < MR_COUNT(FAMILIES); i++)
        if (mr_bytes_start_with(format, mr_str(FAMILIES[i].start))) return FAMILIES[i].words;
    return "numbers";
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the types.
static mr_status check_types(const mr_schema *found, const mr_schema *first, mr_error *err) {
    const char *family = family_of(found), *expected = family_of(first);
    if (!*family || !*expected) return MR_OK;
    if (strcmp(family, expected) != 0)
        return mr_error_set(err, MR_BAD_INPUT, "%s where the first has %s", family, expected);
    const bool has_names = strcmp(found->format, "+s") == 0;
    for (size_t i = 0; i < found->n_children; i++) {
        size_t match = i;
        if (has_names && mr_schema_match(first, mr_str(found->children[i]->name), &match) != 1)
            continue;
        if (match < first->n_children)
            MR_TRY(check_types(found->children[i], first->children[match], err));
    }
    return MR_OK;
}

/* Whether each column of `first` is a different one of `found`. */
static bool match_columns(const mr_schema *found, const mr_schema *first, size_t *sources) {
    if (found->n_children != first->n_children) return false;
    bool *is_used = mr_alloc(found->n_children, sizeof *is_used), agree = true;
    for (size_t i = 0; i < first->n_children && agree; i++) {
        const char *name = first->children[i]->name;
        sources[i] = i;
        agree = (strcmp(found->children[i]->name, name) == 0 ||
                 mr_schema_match(found, mr_str(name), &sources[i]) == 1) &&
                !is_used[sources[i]];
        if (agree) is_used[sources[i]] = true;
    }
    free(is_used);
    return agree;
}

mr_status mr_schemas_check(const mr_schema *found, const mr_schema *first, const char *file,
                           mr_error *err) {
    size_t *sources = mr_alloc(first->n_children, sizeof *sources);
    mr_status status = MR_OK;
    if (!match_columns(found, first, sources)) {
        status = mr_error_set(err, MR_BAD_INPUT,
                              "the files of one table need the same columns, but %s has ", file);
        append_columns(found, err);
        mr_error_append(err, " where the first has ");
        append_columns(first, err);
    }
    for (size_t i = 0; i < first->n_children && status == MR_OK; i++) {
        if (check_types(found->children[sources[i]], first->children[i], err) == MR_OK) continue;
        status = mr_wrap(err, "the files of one table need the same types, but %s differs in %s",
                         file, mr_quote(mr_str(first->children[i]->name)).text);
    }
    free(sources);
    if (status == MR_OK) return MR_OK;
    return mr_error_append(err,
                           "\n  choose those that they share first, with select -p fields=...");
}
