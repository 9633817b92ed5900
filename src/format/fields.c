#include "format/fields.h"

#include "base/log.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "format/csv.h"

#include <stdlib.h>

enum { LISTED_COLUMNS = 30 };

static bool is_csv(const mr_field_finder *finder) {
    return mr_format_quotes_fields(finder->format);
}

static void start_row(mr_field_finder *finder, mr_bytes row) {
    finder->room.size = 0;
    if (is_csv(finder)) mr_buffer_reserve(&finder->room, row.size);
}

/* After the last field, row->data is NULL. */
static mr_bytes take_field(mr_field_finder *finder, mr_bytes *row) {
    char separator = mr_format_separator(finder->format);
    if (is_csv(finder)) return mr_csv_take_field(row, separator, &finder->room);
    mr_bytes field = *row;
    const char *end = memchr(field.data, separator, field.size);
    *row = end ? mr_bytes_between(end + 1, field.data + field.size) : MR_NO_VALUE;
    return end ? mr_bytes_between(field.data, end) : field;
}

/* Raw lines keep what an editor adds, which is no part of a column's name. */
static mr_bytes titles_of(const mr_field_finder *finder) {
    return mr_without_cr(mr_without_bom(finder->header));
}

/* Names the option that fits a row with another separator in it. */
static void suggest_separator(const mr_field_finder *finder, mr_bytes row, mr_error *err) {
    for (const char *other = ";\t|,"; *other && row.data; other++) {
        if (*other == mr_format_separator(finder->format) || !memchr(row.data, *other, row.size))
            continue;
        mr_error_append(err, "\n  if %s separates the fields, give%s",
                        mr_quote((mr_bytes){other, 1}).text, is_csv(finder) ? "" : " --format csv");
        if (*other != ',' || is_csv(finder))
            mr_error_append(err, *other == '\t' ? " --separator tab" : " --separator '%c'", *other);
        return;
    }
}

static void list_columns(mr_field_finder *finder, mr_bytes row, mr_error *err) {
    start_row(finder, row);
    for (size_t i = 0; row.data && i < LISTED_COLUMNS; i++)
        mr_error_append(err, "%s%s", i ? ", " : "", mr_quote(take_field(finder, &row)).text);
    if (row.data) mr_error_append(err, ", ...");
}

static mr_status not_in_header(mr_field_finder *finder, const char *name, mr_error *err) {
    mr_error_set(err, MR_BAD_INPUT, "%s has no column %s; its columns are ", finder->path,
                 mr_quote(mr_str(name)).text);
    mr_bytes titles = titles_of(finder);
    list_columns(finder, titles, err);
    mr_nearest nearest = {mr_str(name)};
    start_row(finder, titles);
    for (mr_bytes rest = titles; rest.data;) mr_nearest_offer(&nearest, take_field(finder, &rest));
    if (*nearest.best && finder->header_width > 1) return mr_nearest_suggest(&nearest, err);
    suggest_separator(finder, titles, err);
    return mr_error_append(
        err, "\n  if N rows, such as a title, stand above the header, give --skip-rows N");
}

/* `record` is no value if there is none to show. */
static mr_status not_a_number(mr_field_finder *finder, const char *name, mr_bytes record,
                              mr_error *err) {
    mr_error_set(err, MR_BAD_INPUT,
                 "%s has no column %s, since without --header columns are numbered from 1",
                 *finder->path ? finder->path : "the input", mr_quote(mr_str(name)).text);
    if (record.data) {
        mr_error_append(err, "; a row has ");
        list_columns(finder, record, err);
    }
    bool seems_json = record.size > 0 && *record.data == '{';
    if (!seems_json) {
        suggest_separator(finder, record, err);
        mr_error_append(err, "\n  if the first row names the columns, give --header");
    }
    if (is_csv(finder)) return err->code;
    return mr_error_append(err, "\n  a path into JSON starts with a dot, as in .%s", name);
}

/* A name in the header comes before a number, as a column may be called 2024. */
static mr_status find_column(mr_field_finder *finder, const char *name, mr_bytes record,
                             size_t *column, mr_error *err) {
    const bool has_header = finder->format->header;
    size_t matches = 0;
    mr_bytes rest = has_header ? titles_of(finder) : MR_NO_VALUE;
    start_row(finder, rest);
    for (finder->header_width = 0; rest.data; finder->header_width++) {
        if (!mr_bytes_equal(take_field(finder, &rest), mr_str(name))) continue;
        *column = finder->header_width;
        matches++;
    }
    if (matches > 1)
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s has %zu columns called %s; give the number of one, from 1",
                            finder->path, matches, mr_quote(mr_str(name)).text);
    if (matches == 1) return MR_OK;
    uint64_t number;
    mr_error ignored;
    if (mr_parse_count(name, 1, has_header ? finder->header_width : UINT32_MAX, &number,
                       &ignored) != MR_OK)
        return has_header ? not_in_header(finder, name, err)
                          : not_a_number(finder, name, record, err);
    *column = number - 1;
    return MR_OK;
}

static bool is_json_path(const mr_field_finder *finder, const char *name) {
    return *name == '.' && !finder->format->header && !is_csv(finder);
}

static mr_status set_paths(mr_field_finder *finder, size_t count, mr_error *err) {
    const char *paths[MR_MAX_FIELDS], *name = finder->names.data;
    for (size_t i = 0; i < count; name += strlen(name) + 1) paths[i++] = name;
    return mr_json_set_paths(&finder->json, paths, count, err);
}

static mr_status learn_names(mr_field_finder *finder, const char *const *names, size_t count,
                             mr_bytes record, mr_error *err) {
    finder->count = finder->names.size = finder->needed = 0;
    finder->in_json = false;
    for (size_t i = 0; i < count; i++) {
        finder->in_json |= is_json_path(finder, names[i]);
        mr_buffer_append(&finder->names, (mr_bytes){names[i], strlen(names[i]) + 1});
    }
    if (finder->in_json) MR_TRY(set_paths(finder, count, err));
    for (size_t i = 0; i < count && !finder->in_json; i++) {
        MR_TRY(find_column(finder, names[i], record, &finder->columns[i], err));
        finder->needed = MR_MAX(finder->needed, finder->columns[i] + 1);
    }
    finder->count = count;
    return MR_OK;
}

/* An app asks for the same names record after record. */
MR_HOT_INLINE mr_status look_up(mr_field_finder *finder, const char *const *names, size_t count,
                                mr_bytes record, mr_error *err) {
    const char *known = finder->names.data;
    bool same = finder->count == count;
    for (size_t i = 0; i < count && same; i++)
        for (const char *at = names[i]; (same = *known++ == *at) && *at;) at++;
    return MR_LIKELY(same) ? MR_OK : learn_names(finder, names, count, record, err);
}

static mr_status misfit(const mr_field_finder *finder, mr_bytes record, size_t found,
                        size_t expected, mr_error *err) {
    char separator = mr_format_separator(finder->format);
    mr_error_set(err, MR_APP_FAILED, "expected %zu fields separated by %s, but there %s %zu in %s",
                 expected, separator == '\t' ? "a tab" : mr_quote((mr_bytes){&separator, 1}).text,
                 found == 1 ? "is" : "are", found, mr_quote(record).text);
    if (found < expected) suggest_separator(finder, record, err);
    return err->code;
}

/* The last field takes the rest, separators and all. */
static mr_status find_in_order(mr_field_finder *finder, mr_bytes record, mr_bytes *out,
                               size_t count, mr_error *err) {
    const char separator = mr_format_separator(finder->format);
    mr_bytes rest = record;
    for (size_t i = 0; i + 1 < count; i++) {
        const char *end = memchr(rest.data, separator, rest.size);
        if (!end) return misfit(finder, record, i + 1, count, err);
        out[i] = mr_bytes_between(rest.data, end);
        rest = mr_bytes_after(rest, out[i].size + 1);
    }
    if (count > 0) out[count - 1] = rest;
    return MR_OK;
}

__attribute__((noinline)) static mr_status find_in_csv_order(mr_field_finder *finder,
                                                             mr_bytes record, mr_bytes *out,
                                                             size_t count, mr_error *err) {
    mr_bytes rest = record;
    start_row(finder, record);
    for (size_t i = 0; i < count; i++) {
        if (!rest.data) return misfit(finder, record, i, count, err);
        out[i] = take_field(finder, &rest);
    }
    size_t width = count;
    bool has_more = false;
    for (; rest.data; width++) has_more |= take_field(finder, &rest).size > 0;
    if (!has_more) return MR_OK;
    misfit(finder, record, width, count, err);
    return mr_error_append(err, "\n  name the columns to use, as sum's -p key=A -p value=B do");
}

/* Leaves a field that the row lacks as no value. A row with more in it than the header has columns
 * has shifted, as an unquoted 1,234 makes it. */
static mr_status find_by_column(mr_field_finder *finder, mr_bytes record, mr_bytes *out,
                                mr_error *err) {
    const bool has_header = finder->format->header;
    size_t width = 0, filled = 0;
    start_row(finder, record);
    for (size_t i = 0; i < finder->count; i++) out[i] = MR_NO_VALUE;
    for (mr_bytes rest = record; rest.data && (has_header || width < finder->needed); width++) {
        mr_bytes field = take_field(finder, &rest);
        if (field.size > 0) filled = width + 1;
        for (size_t i = 0; i < finder->count; i++)
            if (finder->columns[i] == width) out[i] = field;
    }
    if (!has_header || filled <= finder->header_width) return MR_OK;
    return misfit(finder, record, width, finder->header_width, err);
}

MR_HOT_INLINE mr_status find_named(mr_field_finder *finder, mr_bytes record,
                                   const char *const *names, mr_bytes *out, size_t count,
                                   mr_error *err) {
    MR_TRY(look_up(finder, names, count, record, err));
    return finder->in_json ? mr_json_find(&finder->json, record, &finder->room, out, err)
                           : find_by_column(finder, record, out, err);
}

static size_t width_of(mr_field_finder *finder, mr_bytes row) {
    if (!is_csv(finder)) return 1 + mr_count_byte(row, mr_format_separator(finder->format));
    size_t width = 0;
    for (start_row(finder, row); row.data; width++) take_field(finder, &row);
    return width;
}

static mr_status lacks_field(mr_field_finder *finder, mr_bytes record, const char *name,
                             mr_error *err) {
    if (finder->in_json)
        return mr_error_set(err, MR_APP_FAILED, "there is no %s in %s", name,
                            mr_quote(record).text);
    return misfit(finder, record, width_of(finder, record),
                  MR_MAX(finder->needed, finder->header_width), err);
}

/* Out of line, so that the usual way below needs no large stack frame. */
__attribute__((noinline)) static mr_status find_all_named(mr_field_finder *finder, mr_bytes record,
                                                          const char *const *names, mr_bytes *out,
                                                          size_t count, mr_error *err) {
    MR_TRY(find_named(finder, record, names, out, count, err));
    for (size_t i = 0; i < count; i++)
        if (!out[i].data) return lacks_field(finder, record, names[i], err);
    return MR_OK;
}

/* An app may ask for the fields of other text than its record, such as a part of that. */
static bool is_whole_pair(mr_record pair, mr_bytes text) {
    return text.data == pair.key.data && pair.value.data &&
           text.data + text.size == pair.value.data + pair.value.size;
}

mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err) {
    if (names) return find_all_named(finder, record, names, out, count, err);
    if (count == 2 && is_whole_pair(finder->pair, record)) {
        out[0] = finder->pair.key;
        out[1] = finder->pair.value;
        return MR_OK;
    }
    if (is_csv(finder)) return find_in_csv_order(finder, record, out, count, err);
    return find_in_order(finder, record, out, count, err);
}

mr_status mr_find_field(mr_field_finder *finder, mr_bytes record, const char *name, mr_bytes *out,
                        mr_error *err) {
    MR_TRY(find_named(finder, record, &name, out, 1, err));
    if (!out->data) *out = mr_str("");
    return MR_OK;
}

static mr_bytes separators(mr_field_finder *finder, size_t count) {
    mr_buffer *blanks = &finder->blanks;
    char separator = mr_format_separator(finder->format);
    while (blanks->size < count) mr_buffer_append(blanks, (mr_bytes){&separator, 1});
    return (mr_bytes){mr_buffer_bytes(blanks).data, count};
}

mr_bytes mr_blank_row(mr_field_finder *finder, mr_bytes record) {
    return separators(finder, width_of(finder, record) - 1);
}

/* Lays out row->key and row->others in finder->row. Under a header, every row is made as wide as
 * that, so that what an app puts after it falls under the right title. */
static void rearrange(mr_field_finder *finder, mr_row *row) {
    const char separator = mr_format_separator(finder->format);
    mr_buffer *text = &finder->row;
    text->size = 0;
    if (is_csv(finder))
        mr_csv_append_field(text, row->key, separator);
    else
        mr_buffer_append(text, row->key);
    size_t key_size = text->size, width = 0;
    size_t most = finder->format->header ? finder->header_width : SIZE_MAX;
    start_row(finder, row->whole);
    for (mr_bytes rest = row->whole; width < most && (rest.data || most < SIZE_MAX); width++) {
        mr_bytes field = rest.data ? rest : mr_str("");
        if (rest.data) take_field(finder, &rest);
        if (rest.data) field.size -= rest.size + 1;
        if (width == finder->columns[0]) continue;
        char *to = mr_buffer_reserve(text, 1 + field.size);
        *to = separator;
        text->size = (size_t)(mr_put_bytes(to + 1, field) - text->data);
    }
    row->key = (mr_bytes){mr_buffer_bytes(text).data, key_size};
    row->others = mr_bytes_after(mr_buffer_bytes(text), key_size);
    row->blanks = separators(finder, width - 1);
}

mr_status mr_find_row(mr_field_finder *finder, mr_bytes record, const char *name, mr_row *out,
                      mr_error *err) {
    out->whole = record;
    MR_TRY(mr_find_fields(finder, record, &name, &out->key, 1, err));
    if (finder->in_json) {
        out->blanks = separators(finder, 1);
        finder->row.size = 0;
        mr_buffer_append(&finder->row, out->blanks);
        mr_buffer_append(&finder->row, record);
        out->others = mr_buffer_bytes(&finder->row);
    } else if (finder->columns[0] == 0 && !is_csv(finder) && !finder->format->header) {
        out->others = mr_bytes_after(record, out->key.size); /* It needs no copying. */
        out->blanks = mr_blank_row(finder, record);
    } else {
        rearrange(finder, out);
    }
    return MR_OK;
}

mr_status mr_find_titles(mr_field_finder *finder, const char *name, mr_row *out, mr_error *err) {
    if (finder->format->header && finder->header.size > 0)
        return mr_find_row(finder, titles_of(finder), name, out, err);
    *out = (mr_row){.blanks = is_json_path(finder, name) ? separators(finder, 1) : finder->header};
    return MR_OK;
}

mr_status mr_check_titles(mr_field_finder *finder, mr_bytes expected, mr_error *err) {
    mr_bytes titles = titles_of(finder), theirs = mr_without_cr(mr_without_bom(expected));
    bool same = true;
    start_row(finder, (mr_bytes){.size = titles.size + theirs.size});
    for (mr_bytes a = titles, b = theirs; same && (a.data || b.data);)
        same = a.data && b.data && mr_bytes_equal(take_field(finder, &a), take_field(finder, &b));
    if (same || expected.size == 0) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the files of one table need the same columns, but %s has %s where the "
                        "first has %s",
                        finder->path, mr_quote(titles).text, mr_quote(theirs).text);
}

/* What a name came to in a sample of records. */
typedef struct {
    mr_bytes first; /* Of those that are not empty. */
    bool is_found, is_readable;
} survey;

static survey survey_sample(mr_field_finder *finder, const char *name, mr_bytes sample) {
    survey seen = {0};
    mr_error ignored;
    while (sample.size > 0 && !seen.is_found) {
        mr_bytes record = mr_take_record(finder->format, &sample), field = MR_NO_VALUE;
        if (record.size == 0) continue;
        if (!seen.first.data) seen.first = record;
        if (find_named(finder, record, &name, &field, 1, &ignored) != MR_OK) continue;
        seen.is_readable = true;
        seen.is_found = field.data;
    }
    return seen;
}

/* A name in quotes is taken at its word, since a rare member may well resemble a common one. */
static mr_status check_path_spelling(mr_field_finder *finder, const char *name, mr_bytes sample,
                                     mr_error *err) {
    const mr_json_path *path = finder->json.paths;
    if (path->reached == path->length) return MR_OK;
    mr_nearest nearest = {path->steps[path->reached].name};
    if (!nearest.typed.data || nearest.typed.data[-1] == '"') return MR_OK;
    finder->json.nearest = &nearest;
    survey_sample(finder, name, sample);
    finder->json.nearest = NULL;
    if (!*nearest.best) return MR_OK;
    int before = (int)(nearest.typed.data - finder->names.data), size = (int)nearest.typed.size;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the first records of %s have no %s\n  did you mean %.*s%s%s?\n  if later "
                        "ones have it, write '%.*s\"%.*s\"%s'",
                        finder->path, name, before, name, nearest.best, name + before + size,
                        before, name, size, name + before, name + before + size);
}

mr_status mr_check_field(mr_field_finder *finder, const char *name, mr_bytes sample,
                         mr_error *err) {
    if (finder->format->header && finder->header.size == 0) return MR_OK;
    survey seen = survey_sample(finder, name, sample);
    MR_TRY(look_up(finder, &name, 1, seen.first, err));
    if (seen.is_found || !seen.first.data || finder->format->header) return MR_OK;
    if (!seen.is_readable)
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s is a path into JSON Lines, with a whole value on each line, but %s "
                            "starts with %s",
                            name, finder->path, mr_quote(seen.first).text);
    if (finder->in_json) MR_TRY(check_path_spelling(finder, name, sample, err));
    mr_error doubt;
    mr_error_set(&doubt, MR_OK, "the first records of %s have no field %s", finder->path, name);
    if (!finder->in_json) suggest_separator(finder, seen.first, &doubt);
    mr_log("%s", doubt.message);
    return MR_OK;
}

void mr_field_finder_free(mr_field_finder *finder) {
    mr_json_finder_free(&finder->json);
    mr_buffer_free(&finder->names);
    mr_buffer_free(&finder->room);
    mr_buffer_free(&finder->row);
    mr_buffer_free(&finder->blanks);
}
