/* How one file of a step is read and divided, given the step's format and the file's shape. */
#include "format/format.h"

#include "base/scan.h"
#include "format/content.h"
#include "format/layout.h"

/* Lines are read as the reader's app likes them, and only cut as the shape says. */
static mr_format_spec as_shaped(const mr_format_spec *format, const mr_input_file *file,
                                const mr_shape *shape) {
    mr_format_spec own = *format;
    const mr_format_spec *kept = shape->format;
    own.header = shape->title_row.len > 0;
    own.no_header = !own.header;
    own.skip_rows = mr_count_byte(mr_from_binary(shape->title_row), '\n');
    if (shape->format || own.header) own.comment.len = 0;
    own.quotes_breaks = shape->quotes_breaks || (kept && kept->quotes_breaks);
    if (!kept) return mr_layout_by_name(&own, file);
    own.by_suffix = own.framing_is_default = false;
    if (!mr_format_of(kept)->is_lines || !mr_format_is_lines(format)) own.framing = kept->framing;
    own.skip_rows = own.n_named_titles = 0;
    own.size = kept->size;
    own.schema = shape->schema;
    own.byte_fields = kept->byte_fields;
    own.n_byte_fields = kept->n_byte_fields;
    own.is_typed = kept->is_typed;
    own.type_hints = kept->type_hints;
    own.delimiter = kept->delimiter;
    own.separator = kept->separator;
    own.quotes_fields = kept->quotes_fields;
    own.escape = kept->escape;
    own.blanks = kept->blanks;
    own.number_columns = kept->number_columns;
    own.n_number_columns = kept->n_number_columns;
    own.keeps_blank_rows = kept->framing == MR__FRAMING__TSV;
    own.decimal_comma |= kept->decimal_comma;
    if (own.n_nulls == 0) {
        own.nulls = kept->nulls;
        own.n_nulls = kept->n_nulls;
    }
    return own;
}

static mr_format_spec as_framed(const mr_format_spec *format, const mr_input_file *file) {
    const mr_shape *shape = file->shape;
    mr_format_spec framed = as_shaped(format, file, shape);
    framed.quotes_fields = mr_format_quotes_fields(&framed);
    framed.text_framing = framed.framing;
    /* The step's --format may be meant for its own files. */
    const bool is_json = mr_format_holds_json(&framed) && !mr_format_view(&framed);
    if (!shape->format && !framed.quotes_fields && !is_json)
        framed.text_framing = MR__FRAMING__LINES;
    framed.framing = MR__FRAMING__FRAMED;
    framed.delimiter = shape->line_end;
    framed.decode = framed.encoding = "";
    framed.skip_rows = framed.comment.len = 0;
    framed.cr_ends_line = false;
    return framed;
}

mr_format_spec mr_format_spec_of_file(const mr_format_spec *format, const mr_input_file *file) {
    const mr_shape *text = file->text_shape;
    if (file->shape) return as_framed(format, file);
    /* A blank shape says only that millrace wrote the file. */
    const bool is_exact =
        text && (text->format || text->title_row.len > 0 || text->line_end.len > 0);
    if (!is_exact || mr_format_is_per_file(format)) return mr_layout_by_name(format, file);
    mr_format_spec own = as_shaped(format, file, text);
    mr_layout_of_part(&own, file);
    if (text->spans_lines && mr_format_of(&own)->ends_at_lf) {
        own.framing = MR__FRAMING__QUOTED_LINES;
        own.by_suffix = own.framing_is_default = false;
    }
    return own;
}

mr_division mr_input_division(const mr_input_file *input, const mr_format_spec *format) {
    const mr_format_spec own = mr_format_spec_of_file(format, input);
    mr_division division = mr_format_of(&own)->division(&own, input->size);
    if (division == MR_DIVIDE_NEVER) return division;
    return mr_input_is_plain(input, &own) && !input->needs_scan ? division : MR_DIVIDE_BY_SCAN;
}

bool mr_input_is_divisible(const mr_input_file *input, const mr_format_spec *format) {
    mr_division division = mr_input_division(input, format);
    return division == MR_DIVIDE_ANYWHERE || division == MR_DIVIDE_BY_LANDMARK ||
           division == MR_DIVIDE_BY_BLOCKS;
}
