#include "format/format.h"

#include "format/content.h"
#include "format/implementations.h"
#include "format/layout.h"

static const mr_format *const FORMATS[] = {
    [MR__FRAMING__LINES] = &mr_lines_format,
    [MR__FRAMING__RAW] = &mr_raw_format,
    [MR__FRAMING__FILES] = &mr_files_format,
    [MR__FRAMING__PATHS] = &mr_paths_format,
    [MR__FRAMING__CSV] = &mr_csv_format,
    [MR__FRAMING__FIXED] = &mr_fixed_format,
    [MR__FRAMING__LINE_GROUPS] = &mr_line_groups_format,
    [MR__FRAMING__DELIMITED] = &mr_delimited_format,
    [MR__FRAMING__FRAMED] = &mr_framed_format,
    [MR__FRAMING__TSV] = &mr_tsv_format,
    [MR__FRAMING__JSONL] = &mr_jsonl_format,
    [MR__FRAMING__JSON] = &mr_json_format,
};

/* Options are checked before the app has chosen the format, and are then judged as for lines. */
const mr_format *mr_format_of(const mr_format_spec *format) {
    bool is_chosen = format->framing != MR__FRAMING__AS_APP && format->framing < MR_COUNT(FORMATS);
    return is_chosen ? FORMATS[format->framing] : &mr_lines_format;
}

static Mr__Framing framing_for(mr_input input) {
    if (input == MR_INPUT_LINES) return MR__FRAMING__LINES;
    return input == MR_INPUT_FILES ? MR__FRAMING__FILES : MR__FRAMING__RAW;
}

mr_format_spec mr_format_spec_for(const mr_format_spec *given, mr_input input) {
    mr_format_spec format = given ? *given : (mr_format_spec)MR__FORMAT__INIT;
    if (format.framing != MR__FRAMING__AS_APP) return format;
    format.framing = framing_for(input);
    format.framing_is_default = input != MR_INPUT_FILES;
    return format;
}

mr_format_spec mr_format_spec_of_file(const mr_format_spec *format, const mr_input_file *file) {
    if (!file->shape) return mr_layout_by_name(format, file);
    mr_format_spec framed = MR__FORMAT__INIT;
    framed.framing = MR__FRAMING__FRAMED;
    framed.delimiter = file->shape->line_end;
    framed.separator = format->separator;
    framed.quotes_fields = mr_format_quotes_fields(format);
    return framed;
}

mr_division mr_input_division(const mr_input_file *input, const mr_format_spec *format) {
    const mr_format_spec own = mr_format_spec_of_file(format, input);
    mr_division division = mr_format_of(&own)->division(&own, input->size);
    if (division == MR_DIVIDE_NEVER) return division;
    return mr_input_is_plain(input, &own) && !input->needs_scan ? division : MR_DIVIDE_BY_SCAN;
}

bool mr_input_is_divisible(const mr_input_file *input, const mr_format_spec *format) {
    mr_division division = mr_input_division(input, format);
    return division == MR_DIVIDE_ANYWHERE || division == MR_DIVIDE_BY_LANDMARK;
}
