#include "plan/oddities.h"

#include "base/log.h"
#include "codec/codec.h"
#include "format/format.h"

static const char *shown_name(const mr_input_file *file) {
    return strcmp(file->name, "-") == 0 ? "standard input" : file->name;
}

static mr_status refuse_compressed(const mr_input_file *file, mr_error *err) {
    const char *codec = mr_compression_name((mr_compression)file->seeming_codec);
    mr_error_set(err, MR_FAILED, "%s is %s data, but ", shown_name(file), codec);
    if (file->codec)
        mr_error_append(err, "only once decompressed: it was compressed twice; ");
    else if (!*file->copy)
        mr_error_append(err, "only a file whose name ends in %s is decompressed; rename it, or ",
                        mr_compression_suffix((mr_compression)file->seeming_codec));
    else
        mr_error_append(err, "a pipe is not decompressed; ");
    return mr_error_append(err, "give --decode '%s -dc'", codec);
}

static mr_status refuse_zip(const mr_input_file *file, mr_error *err) {
    return mr_error_set(err, MR_FAILED,
                        "%s is a ZIP archive, as .xlsx and .docx files are too; save it as CSV or "
                        "text, or for a .zip give --decode 'unzip -p \"$1\"'",
                        shown_name(file));
}

static bool is_missed_by(const mr_format_spec *format, Mr__Content content) {
    mr_bytes delimiter = mr_from_binary(format->delimiter);
    bool looks_for_cr = memchr(delimiter.data, '\r', delimiter.size);
    switch (content) {
    case MR__CONTENT__WIDE_TEXT: return !*format->encoding;
    case MR__CONTENT__CR_LINES: return mr_format_of(format)->is_made_of_lines;
    case MR__CONTENT__CRLF_LINES:
        return !looks_for_cr && delimiter.size > 1 &&
               memchr(delimiter.data + 1, '\n', delimiter.size - 1);
    case MR__CONTENT__TAR_ARCHIVE: return true;
    case MR__CONTENT__SEP_LINE:
        return format->skip_rows == 0 && (mr_format_quotes_fields(format) || format->header);
    default: return false;
    }
}

static const char *const ADVICE[] = {
    [MR__CONTENT__WIDE_TEXT] =
        "is not UTF-8: it looks like UTF-16, and is being read as bytes; give --encoding UTF-16",
    [MR__CONTENT__CR_LINES] = "seems to end its lines with CR alone, and is being read as one "
                              "line; give --decode \"tr '\\r' '\\n'\"",
    [MR__CONTENT__CRLF_LINES] =
        "ends its lines with CRLF, which the delimiter does not match; write \\r\\n in it for \\n",
    [MR__CONTENT__TAR_ARCHIVE] =
        "is a tar archive, whose headers are being read as text; give --decode 'tar -xO'",
    [MR__CONTENT__SEP_LINE] = "starts with a sep= line for Excel, which is being read as a row; "
                              "give --skip-rows 1, and the --separator that it names",
};

mr_status mr_inputs_check(const mr_inputs *inputs, const mr_format_spec *given,
                          const mr_format_spec *format, bool *not_utf8, mr_error *err) {
    if (*format->decode || !mr_format_of(given)->is_text || mr_format_is_per_file(format))
        return MR_OK;
    bool warned[MR_COUNT(ADVICE)] = {false};
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_input_file *file = &inputs->files[i];
        if (file->from_step) continue;
        if (file->seeming_codec) return refuse_compressed(file, err);
        if (file->content == MR__CONTENT__ZIP_ARCHIVE) return refuse_zip(file, err);
        if (warned[file->content] || !is_missed_by(format, file->content)) continue;
        mr_log("warning: %s %s", shown_name(file), ADVICE[file->content]);
        warned[file->content] = true;
    }
    *not_utf8 = warned[MR__CONTENT__WIDE_TEXT];
    return MR_OK;
}
