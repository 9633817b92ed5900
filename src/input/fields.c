#include "input/fields.h"

#include "base/log.h"
#include "base/units.h"
#include "input/csv.h"
#include "input/framing.h"

#include <stdlib.h>

enum { LISTED_COLUMNS = 30 };

static bool is_csv(const mr_field_finder *finder) {
    return finder->format->framing == MR__FRAMING__CSV;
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

static mr_status no_such_column(mr_field_finder *finder, const char *name, mr_bytes record,
                                mr_error *err) {
    mr_error_set(err, MR_BAD_INPUT, "%s has no column %s", finder->path,
                 mr_quote(mr_str(name)).text);
    bool has_header = finder->format->header;
    mr_bytes first_row = has_header ? finder->header : record, rest = first_row;
    mr_error_append(err, "%s",
                    has_header
                        ? "; its columns are "
                        : ", since without --header columns are numbered from 1; a row has ");
    start_row(finder, rest);
    for (size_t i = 0; rest.data && i < LISTED_COLUMNS; i++)
        mr_error_append(err, "%s%s", i ? ", " : "", mr_quote(take_field(finder, &rest)).text);
    if (rest.data) mr_error_append(err, ", ...");
    suggest_separator(finder, first_row, err);
    if (!has_header)
        return mr_error_append(err, "\n  if the first row names the columns, give --header");
    return mr_error_append(
        err, "\n  if N rows, such as a title, stand above the header, give --skip-rows N");
}

/* A name in the header comes before a number, as a column may be called 2024. */
static mr_status find_column(mr_field_finder *finder, const char *name, mr_bytes record,
                             size_t *column, mr_error *err) {
    assert(name);
    size_t matches = 0;
    mr_bytes rest = finder->format->header ? finder->header : MR_NO_VALUE;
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
    mr_error not_a_number;
    uint64_t most = finder->format->header ? finder->header_width : UINT32_MAX;
    if (mr_parse_count(name, 1, most, &number, &not_a_number) != MR_OK)
        return no_such_column(finder, name, record, err);
    *column = number - 1;
    return MR_OK;
}

static bool knows_columns(const mr_field_finder *finder, const char *const *names, size_t count) {
    const char *known = finder->names.data;
    for (size_t i = 0; i < count && finder->count == count; known += strlen(known) + 1)
        if (strcmp(known, names[i++]) != 0) return false;
    return finder->count == count;
}

static mr_status find_columns(mr_field_finder *finder, const char *const *names, size_t count,
                              mr_bytes record, mr_error *err) {
    finder->count = finder->names.size = 0;
    for (size_t i = 0; i < count; i++) {
        MR_TRY(find_column(finder, names[i], record, &finder->columns[i], err));
        mr_buffer_append(&finder->names, (mr_bytes){names[i], strlen(names[i]) + 1});
    }
    finder->count = count;
    return MR_OK;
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

static mr_status find_in_order(mr_field_finder *finder, mr_bytes record, mr_bytes *out,
                               size_t count, mr_error *err) {
    mr_bytes rest = record;
    for (size_t i = 0; i < count; i++) {
        if (!rest.data) return misfit(finder, record, i, count, err);
        out[i] = i + 1 < count || is_csv(finder) ? take_field(finder, &rest) : rest;
    }
    size_t width = count;
    bool has_more = false;
    for (; is_csv(finder) && rest.data; width++) has_more |= take_field(finder, &rest).size > 0;
    if (!has_more) return MR_OK;
    misfit(finder, record, width, count, err);
    return mr_error_append(err, "\n  name the columns to use, as sum's -p key=A -p value=B do");
}

/* A row with more in it than the header has columns has shifted, as an unquoted 1,234 makes it. */
static mr_status find_by_column(mr_field_finder *finder, mr_bytes record, mr_bytes *out,
                                mr_error *err) {
    size_t width = 0, filled = 0, needed = 0;
    for (mr_bytes rest = record; rest.data; width++) {
        mr_bytes field = take_field(finder, &rest);
        if (field.size > 0) filled = width + 1;
        for (size_t i = 0; i < finder->count; i++)
            if (finder->columns[i] == width) out[i] = field;
    }
    for (size_t i = 0; i < finder->count; i++) needed = MR_MAX(needed, finder->columns[i] + 1);
    if (width < needed || (finder->format->header && filled > finder->header_width))
        return misfit(finder, record, width, MR_MAX(needed, finder->header_width), err);
    return MR_OK;
}

mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err) {
    if (names && !knows_columns(finder, names, count))
        MR_TRY(find_columns(finder, names, count, record, err));
    start_row(finder, record);
    return names ? find_by_column(finder, record, out, err)
                 : find_in_order(finder, record, out, count, err);
}

void mr_field_finder_free(mr_field_finder *finder) {
    mr_buffer_free(&finder->names);
    mr_buffer_free(&finder->room);
}
