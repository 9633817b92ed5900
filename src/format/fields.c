#include "format/fields.h"

#include "base/log.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "format/field_errors.h"
#include "format/number_columns.h"
#include "format/schema.h"
#include "format/titles.h"

void mr_field_finder_show(mr_field_finder *finder, const char *path, mr_bytes header) {
    finder->path = path;
    finder->header = header;
    finder->has_cut_header = false;
    finder->count = finder->blanks.size = 0;
    finder->in_json = false;
    finder->view = NULL;
}

void mr_field_finder_free(mr_field_finder *finder) {
    mr_json_finder_free(&finder->json);
    mr_cell_list_free(&finder->header_cells);
    mr_buffer_free(&finder->names);
    mr_buffer_free(&finder->small_names);
    mr_buffer_free(&finder->viewed);
    mr_buffer_free(&finder->room);
    mr_buffer_free(&finder->row);
    mr_buffer_free(&finder->blanks);
    free(finder->columns);
}

const mr_cell_list *mr_header_titles(mr_field_finder *finder) {
    mr_cell_list *list = &finder->header_cells;
    if (finder->has_cut_header) return list;
    finder->has_cut_header = true;
    /* Raw lines keep what an editor adds, which is no part of a title. */
    mr_bytes rest = mr_without_cr(mr_without_bom(finder->header));
    mr_cell_list_start(list, rest.size);
    if (!finder->format->header || mr_format_holds_json(finder->format)) return list;
    while (rest.data && finder->header.size > 0) {
        const mr_bytes title = mr_take_field(&rest, mr_row_syntax_of(finder->format), &list->room);
        mr_cell_list_add(list, title, mr_text_cell(title));
    }
    return list;
}

/* A title comes before a number, as a column may be called 2024. */
static mr_status find_column(mr_field_finder *finder, const char *name, mr_bytes record,
                             size_t *column, mr_error *err) {
    const mr_cell_list *header = mr_header_titles(finder);
    const size_t matches = mr_match_title(header->titles, header->count, mr_str(name), column);
    if (matches > 1)
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s has %zu columns called %s; give the number of one, from 1",
                            finder->path, matches, mr_quote(mr_str(name)).text);
    if (matches == 1) return MR_OK;
    uint64_t number;
    mr_error ignored;
    const uint64_t most = finder->format->header ? header->count : UINT32_MAX;
    if (mr_parse_count(name, 1, most, &number, &ignored) != MR_OK)
        return mr_refuse_name(finder, name, record, err);
    *column = number - 1;
    return MR_OK;
}

bool mr_names_json(const mr_format_spec *format, const char *name) {
    return mr_format_holds_json(format) ||
           (*name == '.' && !format->header && !mr_format_quotes_fields(format));
}

static mr_status resolve_paths(mr_field_finder *finder, const char *name, size_t count,
                               mr_error *err) {
    const char **paths = mr_alloc(count + 1, sizeof *paths);
    for (size_t i = 0; i < count; name += strlen(name) + 1) paths[i++] = name;
    const mr_status status = mr_json_set_paths(&finder->json, paths, count, err);
    free(paths);
    return status;
}

static mr_status resolve_in_schema(mr_field_finder *finder, size_t count, mr_error *err) {
    mr_json_path *paths = mr_alloc(count, sizeof *paths);
    const char *name = finder->names.data;
    mr_status status = MR_OK;
    for (size_t i = 0, column; i < count && status == MR_OK; name += strlen(name) + 1)
        status = mr_schema_resolve(finder->format->schema, finder->path, name, &paths[i++], &column,
                                   err);
    mr_json_take_paths(&finder->json, paths, status == MR_OK ? count : 0);
    return status;
}

static mr_status want_field(mr_field_finder *finder, const mr_json_view *view, mr_bytes name,
                            mr_error *err) {
    for (size_t i = 0; i < view->field_count; i++) {
        if (!mr_bytes_equal(name, mr_str(view->fields[i]))) continue;
        finder->wanted |= 1u << i;
        return MR_OK;
    }
    return mr_refuse_view_field(finder, name, err);
}

static mr_status resolve_in_view(mr_field_finder *finder, const mr_json_view *view, size_t count,
                                 mr_error *err) {
    mr_buffer *names = &finder->small_names;
    names->size = finder->wanted = 0;
    mr_buffer_append(names, mr_buffer_bytes(&finder->names));
    for (size_t i = 0; i < names->size; i++)
        names->data[i] = (char)tolower((unsigned char)names->data[i]);
    MR_TRY(resolve_paths(finder, names->data, count, err));
    for (const mr_json_path *path = finder->json.paths; path < finder->json.paths + count; path++) {
        const bool has_name = path->length > 0 && path->steps[0].name.data;
        MR_TRY(want_field(finder, view, has_name ? path->steps[0].name : mr_str(""), err));
    }
    finder->view = view;
    return MR_OK;
}

mr_status mr_resolve_fields(mr_field_finder *finder, const char *const *names, size_t count,
                            mr_bytes record, mr_error *err) {
    finder->count = finder->names.size = finder->needed = 0;
    finder->syntax = mr_row_syntax_of(finder->format);
    finder->header_width = mr_header_titles(finder)->count;
    finder->columns = mr_resize(finder->columns, count + 1, sizeof *finder->columns);
    finder->in_json = false;
    finder->view = NULL;
    for (size_t i = 0; i < count; i++) {
        finder->in_json |= mr_names_json(finder->format, names[i]);
        mr_buffer_append(&finder->names, (mr_bytes){names[i], strlen(names[i]) + 1});
    }
    const mr_json_view *view = mr_format_view(finder->format);
    if (finder->in_json && finder->format->schema && !finder->format->schema->is_open)
        MR_TRY(resolve_in_schema(finder, count, err));
    else if (finder->in_json)
        MR_TRY(view ? resolve_in_view(finder, view, count, err)
                    : resolve_paths(finder, finder->names.data, count, err));
    for (size_t i = 0; i < count && !finder->in_json; i++) {
        MR_TRY(find_column(finder, names[i], record, &finder->columns[i], err));
        finder->needed = MR_MAX(finder->needed, finder->columns[i] + 1);
    }
    finder->count = count;
    return MR_OK;
}

size_t mr_row_width(mr_bytes row, mr_row_syntax syntax) {
    if (!syntax.quotes && !syntax.blanks && !syntax.quotes_breaks)
        return 1 + mr_count_byte(row, syntax.separator);
    size_t width = 0;
    for (; row.data; width++) mr_take_written_field(&row, syntax);
    return width;
}

/* Whether any of the fields that remain of a row is not empty. */
static bool holds_more(mr_bytes rest, mr_row_syntax syntax, mr_buffer *room) {
    while (rest.data)
        if (mr_take_field(&rest, syntax, room).size > 0) return true;
    return false;
}

/* A row with more in it than the header has columns has shifted, as an unquoted 1,234 makes it. */
static mr_status cut_row(mr_field_finder *finder, mr_bytes record, mr_cell *out, mr_error *err) {
    const mr_row_syntax syntax = finder->syntax;
    for (size_t i = 0; i < finder->count; i++) out[i] = mr_cell_without_text(MR_CELL_ABSENT);
    const size_t width = MR_MAX(finder->needed, finder->header_width);
    mr_bytes rest = record;
    for (size_t column = 0; rest.data && column < width; column++) {
        const mr_bytes field = mr_take_written_field(&rest, syntax);
        for (size_t i = 0; i < finder->count; i++)
            if (finder->columns[i] == column)
                out[i] = mr_text_cell(mr_field_value(field, syntax, &finder->room));
    }
    if (finder->header_width == 0 || !holds_more(rest, syntax, &finder->room)) return MR_OK;
    return mr_refuse_width(finder, record, finder->header_width, err);
}

bool mr_is_null_text(const mr_format_spec *format, mr_bytes text) {
    for (size_t i = 0; i < format->n_nulls; i++)
        if (mr_bytes_equal(text, mr_str(format->nulls[i]))) return true;
    return false;
}

static void mark_nulls(const mr_format_spec *format, mr_cell *cells, size_t count) {
    for (size_t i = 0; i < count && format->n_nulls > 0; i++)
        if (cells[i].kind < MR_CELL_EMPTY && mr_is_null_text(format, cells[i].text))
            cells[i].kind = MR_CELL_EMPTY;
}

/* *out is all of `room`, and is padded as a chunk is. */
static mr_status write_view(const mr_json_view *view, uint32_t wanted, mr_bytes record,
                            mr_buffer *room, mr_bytes *out, mr_error *err) {
    room->size = 0;
    MR_TRY(view->write(record, wanted, room, err));
    memset(mr_buffer_reserve(room, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
    *out = mr_buffer_bytes(room);
    return MR_OK;
}

mr_status mr_view_fields(mr_field_finder *finder, mr_bytes record, mr_bytes *out, mr_error *err) {
    assert(finder->view);
    return write_view(finder->view, finder->wanted, record, &finder->viewed, out, err);
}

mr_status mr_cut_fields(mr_field_finder *finder, mr_bytes record, mr_cell *out, mr_error *err) {
    const size_t count = finder->count;
    MR_TRY(finder->in_json ? mr_json_find(&finder->json, record, &finder->room, out, err)
                           : cut_row(finder, record, out, err));
    mark_nulls(finder->format, out, count);
    return MR_OK;
}

static mr_status list_row(mr_field_finder *finder, mr_bytes record, mr_cell_list *out,
                          mr_error *err) {
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    const mr_cell_list *header = mr_header_titles(finder);
    mr_cell_list_start(out, record.size);
    mr_bytes rest = record;
    while (header->count > 0 ? out->count < header->count : rest.data != NULL) {
        const mr_cell cell = rest.data ? mr_text_cell(mr_take_field(&rest, syntax, &out->room))
                                       : mr_cell_without_text(MR_CELL_ABSENT);
        mr_cell_list_add(out, header->count > 0 ? header->titles[out->count] : MR_NO_VALUE, cell);
    }
    mr_mark_numbers(finder->format, out->cells, out->count);
    if (!holds_more(rest, syntax, &out->room)) return MR_OK;
    return mr_refuse_width(finder, record, header->count, err);
}

mr_status mr_list_cells(mr_field_finder *finder, mr_bytes record, bool is_json, mr_cell_list *out,
                        mr_error *err) {
    const mr_json_view *view = is_json ? mr_format_view(finder->format) : NULL;
    if (view) MR_TRY(write_view(view, UINT32_MAX, record, &finder->viewed, &record, err));
    MR_TRY(is_json ? mr_json_list(&finder->json, record, out, err)
                   : list_row(finder, record, out, err));
    mark_nulls(finder->format, out->cells, out->count);
    return MR_OK;
}

/* The view goes in the room, since the cells of mr_list_cells may still lie in `viewed`. */
static mr_status cut_view(mr_field_finder *finder, mr_bytes record, mr_cell *out, mr_error *err) {
    mr_bytes text;
    MR_TRY(write_view(finder->view, finder->wanted, record, &finder->room, &text, err));
    mr_buffer_reserve(&finder->room, finder->count * text.size);
    return mr_cut_fields(finder, mr_buffer_bytes(&finder->room), out, err);
}

/* An app asks for the same names record after record. */
MR_HOT_INLINE mr_status cut_named(mr_field_finder *finder, mr_bytes record,
                                  const char *const *names, mr_cell *out, size_t count,
                                  mr_error *err) {
    const char *known = finder->names.data;
    bool same = finder->count == count && count > 0;
    for (size_t i = 0; i < count && same; i++)
        for (const char *at = names[i]; (same = *known++ == *at) && *at;) at++;
    if (MR_UNLIKELY(!same)) MR_TRY(mr_resolve_fields(finder, names, count, record, err));
    assert(finder->count == count);
    if (MR_UNLIKELY(finder->view)) return cut_view(finder, record, out, err);
    finder->room.size = 0;
    if (finder->in_json || finder->syntax.quotes || finder->syntax.quotes_breaks)
        mr_buffer_reserve(&finder->room, MR_MAX(count, 1) * record.size);
    return mr_cut_fields(finder, record, out, err);
}

mr_status mr_find_cells(mr_field_finder *finder, mr_bytes record, const char *const *names,
                        mr_cell *out, size_t count, mr_error *err) {
    return cut_named(finder, record, names, out, count, err);
}

/* Out of line, like the next, so that the usual way below needs no large stack frame. */
__attribute__((noinline)) static mr_status find_named(mr_field_finder *finder, mr_bytes record,
                                                      const char *const *names, mr_bytes *out,
                                                      size_t count, mr_error *err) {
    mr_cell cells[MR_MAX_FIELDS];
    assert(count <= MR_MAX_FIELDS);
    MR_TRY(cut_named(finder, record, names, cells, count, err));
    for (size_t i = 0; i < count; i++) {
        if (cells[i].kind == MR_CELL_ABSENT) return mr_refuse_absent(finder, record, names[i], err);
        out[i] = cells[i].text;
    }
    return MR_OK;
}

__attribute__((noinline)) static mr_status
find_exactly(mr_field_finder *finder, mr_bytes record, mr_bytes *out, size_t count, mr_error *err) {
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    mr_bytes rest = record;
    finder->room.size = 0;
    mr_buffer_reserve(&finder->room, record.size);
    for (size_t i = 0; i < count; i++) {
        if (!rest.data) return mr_refuse_width(finder, record, count, err);
        out[i] = mr_take_field(&rest, syntax, &finder->room);
    }
    if (!holds_more(rest, syntax, &finder->room)) return MR_OK;
    mr_refuse_width(finder, record, count, err);
    return mr_error_append(err, "\n  name the columns to use, as sum's -p key=A -p value=B do");
}

/* The last field takes the rest, separators and all. */
static mr_status find_with_rest(mr_field_finder *finder, mr_bytes record, mr_bytes *out,
                                size_t count, mr_error *err) {
    const mr_row_syntax syntax = mr_row_syntax_of(finder->format);
    mr_bytes rest = record;
    for (size_t i = 0; i + 1 < count; i++) {
        out[i] = mr_take_written_field(&rest, syntax);
        if (!rest.data) return mr_refuse_width(finder, record, count, err);
    }
    if (count > 0) out[count - 1] = rest;
    return MR_OK;
}

/* An app may ask for the fields of other text than its record, such as a part of that. */
static bool is_whole_pair(mr_record pair, mr_bytes text) {
    return text.data == pair.key.data && pair.value.data &&
           text.data + text.size == pair.value.data + pair.value.size;
}

mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err) {
    if (names) return find_named(finder, record, names, out, count, err);
    if (count == 2 && is_whole_pair(finder->pair, record)) {
        out[0] = finder->pair.key;
        out[1] = finder->pair.value;
        return MR_OK;
    }
    if (mr_format_quotes_fields(finder->format) || finder->format->blanks)
        return find_exactly(finder, record, out, count, err);
    return find_with_rest(finder, record, out, count, err);
}

mr_status mr_find_cell(mr_field_finder *finder, mr_bytes record, const char *name, mr_cell *out,
                       mr_error *err) {
    return cut_named(finder, record, &name, out, 1, err);
}

mr_status mr_find_field(mr_field_finder *finder, mr_bytes record, const char *name, mr_bytes *out,
                        mr_error *err) {
    mr_cell cell;
    MR_TRY(mr_find_cell(finder, record, name, &cell, err));
    *out = cell.text;
    return MR_OK;
}
