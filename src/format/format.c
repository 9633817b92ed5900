/* The one table of formats, from which come --format, --output-format, suffixes and help. */
#include "format/format.h"

#include "base/log.h"
#include "format/implementations.h"

#include <stdlib.h>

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
    [MR__FRAMING__QUOTED_LINES] = &mr_quoted_lines_format,
    [MR__FRAMING__WARC] = &mr_warc_format,
    [MR__FRAMING__FASTQ] = &mr_fastq_format,
    [MR__FRAMING__FASTA] = &mr_fasta_format,
    [MR__FRAMING__PARQUET] = &mr_parquet_format,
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

const mr_format *mr_text_format_of(const mr_format_spec *format) {
    const mr_format_spec text = {.framing = format->text_framing};
    return mr_format_of(format->framing == MR__FRAMING__FRAMED ? &text : format);
}

static bool is_for_input(const mr_format *kind) {
    return kind && kind->name;
}

static bool is_for_output(const mr_format *kind) {
    return kind && kind->part_suffix;
}

static char *list_names(bool (*is_listed)(const mr_format *kind)) {
    size_t left = 0;
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) left += is_listed(FORMATS[i]);
    mr_buffer list = {0};
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        const mr_format *kind = FORMATS[i];
        if (!is_listed(kind)) continue;
        left--;
        if (list.size > 0) mr_buffer_append(&list, mr_str(left > 0 ? ", " : " or "));
        mr_buffer_printf(&list, "%s", kind->name);
        if (kind->argument) mr_buffer_printf(&list, ":%s", kind->argument);
    }
    return list.data;
}

char *mr_format_names(void) {
    return list_names(is_for_input);
}

char *mr_output_format_names(void) {
    return list_names(is_for_output);
}

/* Frees `names`. */
static mr_status refuse_name(const char *text, char *names, mr_error *err) {
    mr_error_set(err, MR_USAGE, "%s is not %s", mr_quote(mr_str(text)).text, names);
    free(names);
    return MR_USAGE;
}

mr_status mr_format_parse(char *text, mr_format_spec *format, mr_error *err) {
    const mr_bytes name = {text, strcspn(text, ":")};
    char *argument = text[name.size] ? text + name.size + 1 : NULL;
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        const mr_format *kind = FORMATS[i];
        if (!is_for_input(kind) || !mr_bytes_equal(name, mr_str(kind->name))) continue;
        if ((argument != NULL) != (kind->argument != NULL)) continue; /* lines, or lines:N */
        format->framing = (Mr__Framing)i;
        return argument ? kind->parse(argument, format, err) : MR_OK;
    }
    return refuse_name(text, mr_format_names(), err);
}

mr_status mr_output_format_parse(const char *name, Mr__Framing *out, mr_error *err) {
    *out = MR__FRAMING__TYPED;
    if (strcmp(name, "typed") == 0) return MR_OK;
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        *out = (Mr__Framing)i;
        if (is_for_output(FORMATS[i]) && strcmp(FORMATS[i]->name, name) == 0) return MR_OK;
    }
    return refuse_name(name, mr_output_format_names(), err);
}

Mr__Framing mr_framing_of_suffix(const mr_suffix *suffix) {
    for (size_t i = 0; i < MR_COUNT(FORMATS) && *suffix->text; i++) {
        if (!FORMATS[i]) continue;
        const mr_suffix *known = FORMATS[i]->suffixes;
        for (size_t at = 0; at < MR_MAX_SUFFIXES && *known[at].text; at++)
            if (mr_suffix_equal(suffix, &known[at])) return (Mr__Framing)i;
    }
    return MR__FRAMING__AS_APP;
}

size_t mr_part_suffix_size(const char *text) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        const char *suffix = FORMATS[i] ? FORMATS[i]->part_suffix : NULL;
        if (suffix && mr_bytes_start_with(mr_str(text), mr_str(suffix))) return strlen(suffix);
    }
    return 0;
}
