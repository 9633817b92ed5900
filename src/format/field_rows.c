/* A row with one field moved to the front: the mr_row of millrace.h. */
#include "base/log.h"
#include "base/text.h"
#include "format/fields.h"

static mr_bytes separators(mr_field_finder *finder, size_t count) {
    mr_buffer *blanks = &finder->blanks;
    const char separator = mr_format_separator(finder->format);
    while (blanks->size < count) mr_buffer_append_byte(blanks, separator);
    return (mr_bytes){mr_buffer_bytes(blanks).data, count};
}

mr_bytes mr_blank_row(mr_field_finder *finder, mr_bytes record) {
    return separators(finder, mr_row_width(record, mr_row_syntax_of(finder->format)) - 1);
}

/* Lays out row->key and row->others in finder->row. Under a header, every row is made as wide as
 * that, so that what an app puts after it falls under the right title. */
static void rearrange(mr_field_finder *finder, mr_row *row) {
    const mr_row_syntax syntax = finder->syntax;
    mr_buffer *text = &finder->row;
    text->size = 0;
    if (syntax.quotes)
        mr_csv_append_field(text, row->key, syntax.separator);
    else
        mr_buffer_append(text, row->key);
    const size_t key_size = text->size, fixed = finder->header_width;
    size_t width = 0;
    for (mr_bytes rest = row->whole; fixed > 0 ? width < fixed : rest.data != NULL; width++) {
        const mr_bytes field = rest.data ? mr_take_written_field(&rest, syntax) : mr_str("");
        if (width == finder->columns[0]) continue;
        char *to = mr_buffer_reserve(text, 1 + field.size);
        *to = syntax.separator;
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
    const bool is_plain = !finder->syntax.quotes && !finder->syntax.blanks;
    if (finder->in_json) {
        out->blanks = separators(finder, 1);
        finder->row.size = 0;
        mr_buffer_append(&finder->row, out->blanks);
        mr_buffer_append(&finder->row, record);
        out->others = mr_buffer_bytes(&finder->row);
    } else if (finder->columns[0] == 0 && is_plain && !finder->format->header) {
        out->others = mr_bytes_after(record, out->key.size); /* It needs no copying. */
        out->blanks = mr_blank_row(finder, record);
    } else {
        rearrange(finder, out);
    }
    return MR_OK;
}

mr_status mr_find_titles(mr_field_finder *finder, const char *name, mr_row *out, mr_error *err) {
    if (finder->format->header && finder->header.size > 0)
        return mr_find_row(finder, mr_without_cr(mr_without_bom(finder->header)), name, out, err);
    const bool in_json = mr_names_json(finder->format, name);
    *out = (mr_row){.blanks = in_json ? separators(finder, 1) : finder->header};
    return MR_OK;
}

mr_status mr_check_titles(mr_field_finder *finder, mr_bytes expected, mr_error *err) {
    mr_field_finder earlier = {.format = finder->format, .header = expected};
    const mr_cell_list *ours = mr_header_titles(finder), *theirs = mr_header_titles(&earlier);
    bool same = ours->count == theirs->count;
    for (size_t i = 0; i < ours->count && same; i++)
        same = mr_bytes_equal(ours->titles[i], theirs->titles[i]);
    mr_field_finder_free(&earlier);
    if (same || expected.size == 0) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the files of one table need the same columns, but %s has %s where the "
                        "first has %s",
                        finder->path, mr_quote(finder->header).text, mr_quote(expected).text);
}
