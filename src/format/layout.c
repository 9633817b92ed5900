#include "format/layout.h"

#include "format/content.h"
#include "format/naming.h"
#include "format/sniff.h"
#include "store/store.h"

Mr__Framing mr_framing_by_name(const char *path) {
    mr_compression codec;
    mr_bytes name = mr_without_codec_suffix(mr_path_without_query(path), &codec);
    /* What decompresses is known by its content, and may go by other names. */
    static const mr_suffix OTHER_CODECS[] = {{".bgz"}, {".gzip"}, {".zstd"}, {".bzip2"}};
    mr_suffix last = mr_suffix_of(name);
    for (size_t i = 0; i < MR_COUNT(OTHER_CODECS); i++) {
        if (!mr_suffix_equal(&last, &OTHER_CODECS[i])) continue;
        name.size -= strlen(last.text);
        last = mr_suffix_of(name);
    }
    return mr_framing_of_suffix(&last);
}

void mr_layout_allow_quotes(mr_format_spec *format) {
    if (format->separator.len == 0) format->separator = mr_to_binary(mr_str("\t"));
    format->framing = MR__FRAMING__CSV;
}

/* What is said of text is meant for the step's other files. */
static void read_as_parquet(mr_format_spec *format) {
    format->framing = MR__FRAMING__PARQUET;
    format->header = false;
    format->skip_rows = format->comment.len = 0;
    format->encoding = "";
}

void mr_layout_of_part(mr_format_spec *format, const mr_input_file *file) {
    if (!file->from_step && !file->decoded &&
        mr_framing_by_name(file->name) == MR__FRAMING__PARQUET)
        read_as_parquet(format);
}

static bool is_parquet(const mr_format_spec *format, const mr_input_file *file, Mr__Framing named) {
    if (!format->framing_is_default) return format->framing == MR__FRAMING__PARQUET;
    if (file->content == MR__CONTENT__PARQUET_FILE && mr_content_decides(file, format)) return true;
    return named == MR__FRAMING__PARQUET && (format->by_suffix || format->by_content);
}

mr_format_spec mr_layout_by_name(const mr_format_spec *format, const mr_input_file *file) {
    mr_format_spec own = *format;
    const Mr__Framing named = mr_framing_by_name(file->name);
    if (is_parquet(format, file, named)) {
        read_as_parquet(&own);
        return own;
    }
    /* Such a file is not made of lines, even for an app that reads other tables so. */
    const bool is_no_text = own.by_content && named != MR__FRAMING__AS_APP &&
                            mr_format_is_shown_as_json(&(mr_format_spec){.framing = named});
    if (own.framing_is_default && (own.by_suffix || is_no_text)) {
        if (named == MR__FRAMING__CSV && own.blanks)
            own.framing = MR__FRAMING__TSV;
        else if (named != MR__FRAMING__AS_APP)
            own.framing = named;
        else if (mr_naming_of(format, file).by_path)
            own.framing = MR__FRAMING__JSONL;
    }
    if (own.escape.len > 0 && own.framing == MR__FRAMING__TSV) mr_layout_allow_quotes(&own);
    if (own.escape.len > 0 && own.framing_is_default && mr_format_is_lines(&own))
        own.framing = MR__FRAMING__CSV;
    if (own.assumes_header && !own.no_header && mr_format_is_table(&own) &&
        !mr_input_is_output(file))
        own.header = true;
    if (mr_format_holds_json(&own)) own.header = false;
    /* A whole file comes in pieces, which may start anywhere in a line. */
    if (own.framing == MR__FRAMING__JSON || mr_format_of(&own)->is_per_file) own.comment.len = 0;
    return own;
}
