#include "format/field_errors.h"

#include "base/log.h"
#include "format/titles.h"
#include "format/typed/output.h"

enum { LISTED_COLUMNS = 30 };

static bool seems_json(mr_bytes record) {
    return record.size > 0 && *record.data == '{';
}

/* Adds the option that fits a row with another separator in it, if it has one. */
static void suggest_separator(const mr_field_finder *finder, mr_bytes row, mr_error *err) {
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    for (const char *other = ";\t|,"; *other && row.data; other++) {
        if (mr_is_separator(syntax, *other) || !memchr(row.data, *other, row.size)) continue;
        mr_error_append(err, "\n  if %s separates the fields, give%s",
                        mr_quote((mr_bytes){other, 1}).text, syntax.quotes ? "" : " --format csv");
        if (*other != ',' || syntax.quotes)
            mr_error_append(err, *other == '\t' ? " --separator tab" : " --separator '%c'", *other);
        return;
    }
}

static mr_status not_in_header(mr_field_finder *finder, const char *name, mr_error *err) {
    const mr_cell_list *header = mr_header_titles(finder);
    mr_error_set(err, MR_BAD_INPUT, "%s has no column %s; its columns are ", finder->path,
                 mr_quote(mr_str(name)).text);
    for (size_t i = 0; i < MR_MIN(header->count, LISTED_COLUMNS); i++)
        mr_error_append(err, "%s%s", i ? ", " : "", mr_quote(header->titles[i]).text);
    if (header->count > LISTED_COLUMNS) mr_error_append(err, ", ...");
    mr_nearest nearest = {mr_str(name + (*name == '.'))};
    for (size_t i = 0; i < header->count; i++) mr_nearest_offer(&nearest, header->titles[i]);
    if (*nearest.best && header->count > 1) return mr_nearest_suggest(&nearest, err);
    suggest_separator(finder, finder->header, err);
    return mr_error_append(
        err, "\n  if N rows, such as a title, stand above the header, give --skip-rows N");
}

static void list_fields(mr_row_syntax syntax, mr_bytes row, mr_error *err) {
    mr_buffer room = {0};
    mr_buffer_reserve(&room, row.size);
    for (size_t i = 0; row.data && i < LISTED_COLUMNS; i++)
        mr_error_append(err, "%s%s", i ? ", " : "; a row has ",
                        mr_quote(mr_take_field(&row, syntax, &room)).text);
    if (row.data) mr_error_append(err, ", ...");
    mr_buffer_free(&room);
}

mr_status mr_refuse_name(mr_field_finder *finder, const char *name, mr_bytes record,
                         mr_error *err) {
    if (finder->format->header) return not_in_header(finder, name, err);
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    mr_error_set(err, MR_BAD_INPUT,
                 "%s has no column %s, since without --header columns are numbered from 1",
                 *finder->path ? finder->path : "the input", mr_quote(mr_str(name)).text);
    list_fields(syntax, record, err);
    if (!seems_json(record)) {
        suggest_separator(finder, record, err);
        mr_error_append(err, "\n  if the first row names the columns, give --header");
    }
    if (syntax.quotes || *name == '.') return err->code;
    return mr_error_append(err, "\n  a path into JSON starts with a dot, as in .%s", name);
}

mr_status mr_refuse_view_field(const mr_field_finder *finder, mr_bytes name, mr_error *err) {
    const mr_format *kind = mr_text_format_of(finder->format);
    mr_nearest nearest = {name};
    mr_error_set(err, MR_BAD_INPUT, "%s has no field %s; the fields of %s are ",
                 *finder->path ? finder->path : "the input", mr_quote(name).text, kind->name);
    for (size_t i = 0; i < kind->view->field_count; i++) {
        mr_error_append(err, "%s%s", i ? ", " : "", kind->view->fields[i]);
        mr_nearest_offer(&nearest, mr_str(kind->view->fields[i]));
    }
    return mr_nearest_suggest(&nearest, err);
}

mr_status mr_refuse_width(const mr_field_finder *finder, mr_bytes row, size_t expected,
                          mr_error *err) {
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    const size_t found = mr_row_width(row, syntax);
    const mr_quoted quoted = mr_quote((mr_bytes){&syntax.separator, 1});
    const char *separator = syntax.separator == '\t' ? "a tab" : quoted.text;
    mr_error_set(err, MR_APP_FAILED, "expected %zu fields separated by %s, but there %s %zu in %s",
                 expected, syntax.blanks ? "blanks" : separator, found == 1 ? "is" : "are", found,
                 mr_quote(row).text);
    if (seems_json(row)) return mr_error_append(err, "\n  if it is JSON, give its fields' names");
    if (found < expected) suggest_separator(finder, row, err);
    return err->code;
}

mr_status mr_refuse_absent(mr_field_finder *finder, mr_bytes record, const char *name,
                           mr_error *err) {
    if (!finder->in_json)
        return mr_refuse_width(finder, record, MR_MAX(finder->needed, finder->header_width), err);
    return mr_error_set(err, MR_APP_FAILED, "there is no %s in %s", name, mr_quote(record).text);
}

/* What a name came to in a sample of records. */
typedef struct {
    mr_bytes first; /* Of those that are not empty. */
    bool is_found, is_readable;
} survey;

static survey survey_sample(mr_field_finder *finder, const char *name, mr_bytes sample) {
    survey seen = {0};
    mr_error ignored;
    mr_format_spec text = *finder->format; /* An earlier step's JSON values may span lines. */
    if (text.text_framing == MR__FRAMING__JSON) text.framing = MR__FRAMING__JSON;
    while (sample.size > 0 && !seen.is_found) {
        const mr_bytes record = mr_take_record(&text, &sample);
        mr_cell cell;
        if (record.size == 0) continue;
        if (!seen.first.data) seen.first = record;
        if (mr_find_cell(finder, record, name, &cell, &ignored) != MR_OK) continue;
        seen.is_readable = true;
        seen.is_found = cell.kind != MR_CELL_ABSENT;
    }
    return seen;
}

/* A name in quotes is taken at its word, since a rare member may well resemble a common one. */
static mr_status check_path_spelling(mr_field_finder *finder, const char *name, mr_bytes sample,
                                     mr_error *err) {
    survey_sample(finder, name, sample);
    const mr_json_path *path = finder->json.paths;
    if (path->reached == path->length) return MR_OK;
    mr_nearest nearest = {path->steps[path->reached].name};
    if (!nearest.typed.data) return MR_OK;
    const int before = (int)(nearest.typed.data - finder->names.data);
    const int size = (int)nearest.typed.size;
    if (before > 0 && name[before - 1] == '"') return MR_OK;
    finder->json.nearest = &nearest;
    survey_sample(finder, name, sample);
    finder->json.nearest = NULL;
    if (!*nearest.best) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the first records of %s have no %s\n  did you mean %.*s%s%s?\n  if later "
                        "ones have it, write '%.*s\"%.*s\"%s'",
                        finder->path, name, before, name, nearest.best, name + before + size,
                        before, name, size, name + before, name + before + size);
}

static mr_status check_path(mr_field_finder *finder, const char *name, mr_bytes sample,
                            mr_bytes first, mr_error *err) {
    if (!mr_field_is_numbered(name)) return check_path_spelling(finder, name, sample, err);
    mr_buffer room = {0};
    mr_error_set(err, MR_BAD_INPUT,
                 "%s is JSON, whose fields have names and not numbers; it starts with %s",
                 finder->path, mr_quote(mr_typed_to_json(first, false, &room)).text);
    mr_buffer_free(&room);
    if (mr_typed_is_wrapped(first))
        return mr_error_append(err, "\n  a str has the field line, a pair key and value, and "
                                    "another tuple .1, .2 and so on");
    return mr_error_append(err, "\n  give their names; or to cut it at tabs, give --format lines");
}

mr_status mr_check_field(mr_field_finder *finder, const char *name, mr_bytes sample,
                         mr_error *err) {
    if (mr_format_view(finder->format) || finder->format->schema)
        return mr_resolve_fields(finder, &name, 1, MR_NO_VALUE, err);
    const bool has_titles = finder->format->header && !mr_format_holds_json(finder->format);
    if (has_titles && finder->header.size == 0) return MR_OK;
    const survey seen = survey_sample(finder, name, sample);
    MR_TRY(mr_resolve_fields(finder, &name, 1, seen.first, err));
    if (seen.is_found || !seen.first.data || has_titles) return MR_OK;
    if (!seen.is_readable)
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s is a path into JSON Lines, with a whole value on each line, but %s "
                            "starts with %s",
                            name, finder->path, mr_quote(seen.first).text);
    if (finder->in_json) MR_TRY(check_path(finder, name, sample, seen.first, err));
    mr_error doubt;
    mr_error_set(&doubt, MR_OK, "the first records of %s have no field %s", finder->path, name);
    if (!finder->in_json) suggest_separator(finder, seen.first, &doubt);
    mr_log("%s", doubt.message);
    return MR_OK;
}
