#include "format/converter.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/json_writer.h"
#include "format/row_writers.h"
#include "format/titles.h"
#include "format/typed/output.h"

#include <stdlib.h>

/* A title that a table has twice is matched in order. Returns `count` if there is no match. */
static size_t find_unused(const mr_bytes *titles, const bool *is_used, size_t count, size_t likely,
                          mr_bytes title) {
    size_t column = likely;
    if (!is_used[column] && mr_bytes_equal(titles[column], title)) return column;
    for (column = 0; column < count; column++)
        if (!is_used[column] && mr_bytes_equal(titles[column], title)) return column;
    return mr_match_title(titles, count, title, &column) == 1 && !is_used[column] ? column : count;
}

/* Where each column of `to` is in `from`, or NULL if their titles differ. The caller frees it. */
static size_t *match_columns(const mr_shape *from, const mr_shape *to) {
    const size_t count = to->n_titles;
    if (from->n_titles != count) return NULL;
    mr_bytes *titles = mr_shape_titles(from);
    bool *is_used = mr_alloc(count, sizeof *is_used);
    size_t *sources = mr_alloc(count, sizeof *sources), matched = 0;
    for (; matched < count; matched++) {
        sources[matched] =
            find_unused(titles, is_used, count, matched, mr_from_binary(to->titles[matched]));
        if (sources[matched] == count) break;
        is_used[sources[matched]] = true;
    }
    free(is_used);
    free(titles);
    if (matched == count) return sources;
    free(sources);
    return NULL;
}

bool mr_titles_agree(const mr_shape *a, const mr_shape *b) {
    size_t *sources = match_columns(a, b);
    const bool agree = sources != NULL;
    free(sources);
    return agree;
}

static bool columns_stay(const mr_shape *from, const mr_shape *to) {
    if (!mr_shape_has_title_row(from) || !mr_shape_has_title_row(to)) return true;
    size_t *sources = match_columns(from, to), column = 0;
    while (sources && column < to->n_titles && sources[column] == column) column++;
    free(sources);
    return column == to->n_titles;
}

static bool formats_agree(const mr_format_spec *from, const mr_format_spec *to) {
    if (from->is_typed && !to->is_typed) return false;
    if (mr_format_view(from) || mr_format_view(to))
        return mr_format_view(from) == mr_format_view(to);
    if (mr_format_holds_json(from) != mr_format_holds_json(to)) return false;
    if (mr_format_holds_json(from))
        return mr_format_of(from)->is_made_of_lines || !mr_format_of(to)->is_made_of_lines;
    return mr_format_quotes_fields(from) == mr_format_quotes_fields(to) &&
           mr_format_separator(from) == mr_format_separator(to) && from->blanks == to->blanks &&
           (!from->quotes_breaks || to->quotes_breaks) &&
           mr_bytes_equal(mr_from_binary(from->escape), mr_from_binary(to->escape));
}

bool mr_shapes_agree(const mr_shape *from, const mr_shape *to) {
    if (from->schema && !to->schema && mr_shape_is_typed(to)) return false;
    return formats_agree(mr_shape_format(from), mr_shape_format(to)) && columns_stay(from, to);
}

void mr_converter_start(mr_converter *converter, const mr_shape *from, const mr_shape *to) {
    *converter = (mr_converter){
        .from = mr_shape_format(from),
        .from_titles = mr_shape_titles(from),
        .from_width = from->n_titles,
        .to = {mr_shape_format(to), mr_shape_titles(to), to->n_titles},
        .finder = {.format = mr_shape_format(from), .path = "", .header = mr_str("")},
        .knows_names = from->n_titles > 0,
        .sources = columns_stay(from, to) ? NULL : match_columns(from, to),
        .moved = mr_alloc(to->n_titles, sizeof(mr_cell)),
    };
    if (mr_shape_is_typed(to))
        mr_typed_input_start_shape(&converter->typed, from, from->has_totals);
}

static const mr_cell ABSENT = {{"", 0}, MR_CELL_ABSENT};

static mr_status move_columns(mr_converter *self, mr_bytes record, mr_error *err) {
    const mr_cell_list *row = &self->row;
    for (size_t i = self->from_width; i < row->count; i++)
        if (row->cells[i].text.size > 0)
            return mr_error_set(err, MR_APP_FAILED,
                                "expected %zu fields, as the titles have, but there are %zu in %s",
                                self->from_width, row->count, mr_quote(record).text);
    for (size_t i = 0; i < self->to.title_count; i++)
        self->moved[i] = self->sources[i] < row->count ? row->cells[self->sources[i]] : ABSENT;
    return MR_OK;
}

/* *column starts as a guess. */
static bool find_column(const mr_converter *self, mr_bytes name, size_t *column) {
    const mr_row_style *to = &self->to;
    if (*column < to->title_count && mr_bytes_equal(to->titles[*column], name)) return true;
    if (mr_match_title(to->titles, to->title_count, name, column) == 0) return false;
    return !self->knows_names || mr_bytes_equal(to->titles[*column], name);
}

static mr_status place_members(mr_converter *self, mr_bytes record, mr_error *err) {
    const mr_cell_list *row = &self->row;
    const size_t width = self->to.title_count;
    if (!mr_format_view(self->from) && !mr_bytes_start_with(mr_trimmed(record), mr_str("{")))
        return mr_error_set(err, MR_BAD_INPUT, "%s is no JSON object, so it makes no row",
                            mr_quote(record).text);
    for (size_t i = 0; i < width; i++) self->moved[i] = ABSENT;
    for (size_t i = 0, column = 0; i < row->count; i++, column++) {
        if (!find_column(self, row->titles[i], &column))
            return mr_error_set(err, MR_BAD_INPUT,
                                "the table has no column for the field %s of %s\n"
                                "  choose the columns first, with select -p fields=...",
                                mr_quote(row->titles[i]).text, mr_quote(record).text);
        if (self->moved[column].kind != MR_CELL_ABSENT)
            return mr_error_set(err, MR_BAD_INPUT, "two fields of %s belong in the column %s",
                                mr_quote(record).text, mr_quote(self->to.titles[column]).text);
        self->moved[column] = row->cells[i];
    }
    return MR_OK;
}

static mr_status write_record(mr_converter *self, mr_bytes record, mr_error *err) {
    const bool from_json = mr_format_holds_json(self->from);
    const bool to_json = mr_format_holds_json(self->to.format);
    const mr_cell_list *row = &self->row;
    const mr_json_view *view = mr_format_view(self->from);
    assert(!mr_format_view(self->to.format));
    if (view && to_json) return view->write(record, UINT32_MAX, &self->text, err);
    if (from_json && to_json) {
        mr_write_json_on_one_line(record, &self->text);
        return MR_OK;
    }
    MR_TRY(mr_list_cells(&self->finder, mr_without_cr(record), from_json, &self->row, err));
    if (from_json || self->sources) {
        MR_TRY(from_json ? place_members(self, record, err) : move_columns(self, record, err));
        return mr_write_row(&self->to, self->moved, self->to.title_count, &self->text, err);
    }
    const mr_row_style style = {self->to.format, self->from_titles, self->from_width};
    return mr_write_row(&style, row->cells, row->count, &self->text, err);
}

static mr_status convert_typed(mr_converter *self, mr_bytes record, mr_bytes *out, mr_error *err) {
    const mr_format_spec *to = self->to.format;
    if (to->framing == MR__FRAMING__AS_APP) return mr_typed_to_line(record, &self->text, out, err);
    *out = mr_typed_to_json(record, self->keeps_bytes, &self->unmarked);
    if (mr_format_holds_json(to)) return MR_OK;
    MR_TRY(write_record(self, *out, err));
    MR_TRY(mr_typed_restore_bytes(&self->text, 0, err));
    *out = mr_buffer_bytes(&self->text);
    return MR_OK;
}

mr_status mr_convert_record(mr_converter *converter, mr_bytes record, mr_bytes *out,
                            mr_error *err) {
    converter->text.size = 0;
    if (converter->to.format->is_typed)
        MR_TRY(mr_typed_input_append(&converter->typed, record, &converter->text, err));
    else if (converter->from->is_typed)
        return convert_typed(converter, record, out, err);
    else
        MR_TRY(write_record(converter, record, err));
    *out = mr_buffer_bytes(&converter->text);
    return MR_OK;
}

void mr_converter_free(mr_converter *converter) {
    free(converter->from_titles);
    free((void *)converter->to.titles);
    free(converter->sources);
    free(converter->moved);
    mr_field_finder_free(&converter->finder);
    mr_cell_list_free(&converter->row);
    mr_typed_input_free(&converter->typed);
    mr_buffer_free(&converter->unmarked);
    mr_buffer_free(&converter->text);
    *converter = (mr_converter){0};
}
