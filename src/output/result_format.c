#include "output/result_format.h"

#include "base/text.h"
#include "format/csv.h"
#include "format/number_columns.h"
#include "format/row_writers.h"

void mr_result_format_start(mr_result_format *format, const mr_job *job) {
    const mr_shape *from = job->converted_shape ? job->converted_shape : &mr_plain_shape;
    *format = (mr_result_format){.job = job};
    mr_converter_start(&format->converter, from, job->result_shape);
    format->converter.from_width = 0;
    format->converter.keeps_bytes = job->output_format == MR__FRAMING__PARQUET;
}

void mr_result_format_use_titles(mr_result_format *format) {
    const mr_shape *from = format->job->converted_shape;
    format->converter.from_width = from ? from->n_titles : 0;
}

static void cut_line(mr_result_format *self, mr_bytes line, size_t key_size) {
    const mr_row_syntax syntax = {.separator = '\t', .quotes_breaks = self->job->quotes_keys};
    mr_cell_list_start(&self->cells, line.size);
    for (mr_bytes rest = line; rest.data;) {
        const bool is_in_value = rest.data > line.data + key_size;
        const mr_bytes cell = mr_take_field(&rest, syntax, &self->cells.room);
        const bool is_total = self->job->prints_totals && (is_in_value || !rest.data);
        mr_cell_kind kind =
            is_total && mr_is_printed_number(cell, '.') ? MR_CELL_NUMBER : MR_CELL_TEXT;
        if (is_total && cell.size == 0) kind = MR_CELL_NULL;
        mr_cell_list_add(&self->cells, MR_NO_VALUE, (mr_cell){cell, kind});
    }
}

/* A command that prints JSON Lines needs no converting. */
static bool is_json_object(mr_result_format *self, mr_bytes line) {
    mr_error ignored;
    return mr_bytes_start_with(line, mr_str("{")) &&
           mr_list_cells(&self->converter.finder, line, true, &self->cells, &ignored) == MR_OK;
}

static mr_status convert_line(mr_result_format *self, mr_bytes line, size_t key_size, mr_bytes *out,
                              mr_error *err) {
    const mr_bytes line_title[] = {mr_str("line")},
                   pair_titles[] = {mr_str("key"), mr_str("value")};
    mr_row_style style = {.format = self->converter.to.format};
    mr_buffer *text = &self->converter.text;
    *out = line;
    if (mr_format_holds_json(style.format) && is_json_object(self, line)) return MR_OK;
    cut_line(self, line, key_size);
    const size_t count = self->cells.count;
    if (count == 1 || (count == 2 && !self->job->passes_lines)) {
        style.titles = count == 1 ? line_title : pair_titles;
        style.title_count = count;
    }
    text->size = 0;
    MR_TRY(mr_write_row(&style, self->cells.cells, count, text, err));
    *out = mr_buffer_bytes(text);
    return MR_OK;
}

mr_status mr_result_format_convert(mr_result_format *format, mr_bytes key, mr_bytes value,
                                   mr_bytes *out, mr_error *err) {
    mr_bytes record = key.data ? key : mr_str("");
    if (value.data) {
        format->line.size = 0;
        mr_buffer_append(&format->line, key);
        mr_buffer_append(&format->line, mr_str(format->job->separator));
        mr_buffer_append(&format->line, value);
        record = mr_buffer_bytes(&format->line);
    }
    mr_status status = format->job->converted_shape
                           ? mr_convert_record(&format->converter, record, out, err)
                           : convert_line(format, mr_without_cr(record), key.size, out, err);
    if (status == MR_OK) return MR_OK;
    /* Only a record that map passes on and that has no view is at fault, and may be skipped. */
    if (!mr_format_view(format->converter.from) || format->job->partitions > 0)
        err->code = MR_BAD_INPUT;
    return format->converter.from->is_typed ? err->code : mr_wrap(err, "--output-format");
}

void mr_result_format_free(mr_result_format *format) {
    mr_converter_free(&format->converter);
    mr_cell_list_free(&format->cells);
    mr_buffer_free(&format->line);
}
