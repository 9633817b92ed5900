#include "format/sniff.h"

#include "base/text.h"
#include "codec/convert.h"
#include "format/content.h"
#include "store/store.h"

enum { TAR_MAGIC_OFFSET = 257, WIDE_TEXT_SAMPLE = 16 };

/* Characters of the first 256, in either byte order. */
static bool is_wide_text(mr_bytes head) {
    const char *at = head.data;
    if (head.size < 4 || !at[0] == !at[1]) return false;
    for (size_t i = 2; i < MR_MIN(head.size, (size_t)WIDE_TEXT_SAMPLE); i++)
        if (!at[i] != !at[i - 2]) return false;
    return true;
}

static bool is_tar(mr_bytes head) {
    return head.size > TAR_MAGIC_OFFSET && head.data[TAR_MAGIC_OFFSET - 1] == '\0' &&
           mr_bytes_start_with(mr_bytes_after(head, TAR_MAGIC_OFFSET), mr_str("ustar"));
}

/* Compressed data that has lost its first bytes does not pass for this. */
static bool is_lines_of_text(mr_bytes head) {
    for (const char *at = head.data; at < head.data + head.size; at++)
        if ((unsigned char)*at < ' ' && !isspace((unsigned char)*at)) return false;
    return head.size == sizeof((mr_head){0}).data || memchr(head.data, '\n', head.size);
}

bool mr_has_cr_lines(mr_bytes head) {
    return head.size > 0 && !memchr(head.data, '\n', head.size) &&
           memchr(head.data, '\r', head.size - 1);
}

static Mr__Content classify(mr_bytes head) {
    if (head.size == 0) return MR__CONTENT__UNREMARKABLE;
    if (mr_bytes_start_with(head, mr_str("PK\3\4"))) return MR__CONTENT__ZIP_ARCHIVE;
    /* Text may start with the magic, as a gene's name does, but not with the next byte too. */
    if (mr_bytes_start_with(head, mr_str("PAR1\x15"))) return MR__CONTENT__PARQUET_FILE;
    if (is_tar(head)) return MR__CONTENT__TAR_ARCHIVE;
    const char *marked = mr_marked_encoding(head);
    if (marked && strcmp(marked, "UTF-8") != 0) return MR__CONTENT__MARKED_TEXT;
    if (is_wide_text(head)) return MR__CONTENT__WIDE_TEXT;
    if (mr_has_cr_lines(head)) return MR__CONTENT__CR_LINES;
    return memchr(head.data, '\n', head.size) ? MR__CONTENT__UNREMARKABLE : MR__CONTENT__LONG_LINE;
}

void mr_input_sniff(mr_input_file *input, mr_bytes head) {
    if (input->from_step) return;
    input->seeming_codec = (mr_codec)mr_compression_by_content(head);
    input->content = input->seeming_codec ? MR__CONTENT__UNREMARKABLE : classify(head);
    if (input->codec && !input->decoded && head.size > 0 && is_lines_of_text(head))
        input->content = MR__CONTENT__MISNAMED_TEXT;
}

/* A file that is neither text nor any codec's keeps its name's codec, which says what is wrong. */
void mr_input_choose_codec(mr_input_file *input, const mr_format_spec *format) {
    if (!mr_content_decides(input, format) || input->decoded) return;
    mr_compression named;
    mr_without_codec_suffix(mr_path_without_query(input->name), &named);
    if (input->seeming_codec)
        input->codec = input->seeming_codec;
    else if (input->content == MR__CONTENT__MISNAMED_TEXT ||
             input->content == MR__CONTENT__PARQUET_FILE)
        input->codec = MR__CODEC__PLAIN;
    else if (named == MR_DEFLATE)
        input->codec = MR__CODEC__DEFLATE;
}

/* A delimiter such as \n\n is nowhere in a file whose lines end in CRLF. */
static bool misses_crlf(mr_bytes delimiter, mr_bytes head) {
    return delimiter.size > 1 && memchr(delimiter.data + 1, '\n', delimiter.size - 1) &&
           !memchr(delimiter.data, '\r', delimiter.size) && mr_bytes_find(head, mr_str("\r\n")) &&
           !mr_bytes_find(head, delimiter);
}

static const char *find_fault(const mr_format_spec *format, mr_bytes head) {
    const mr_bytes delimiter = mr_from_binary(format->delimiter);
    switch (classify(head)) {
    case MR__CONTENT__ZIP_ARCHIVE:
        return "is a ZIP archive, as .xlsx and .docx files are too; save it as CSV or text, or for "
               "a .zip give --decode 'unzip -p \"$1\"'";
    case MR__CONTENT__PARQUET_FILE: return "is Parquet; give --format parquet";
    case MR__CONTENT__TAR_ARCHIVE: return "is a tar archive; give --decode 'tar -xO'";
    case MR__CONTENT__WIDE_TEXT:
        if (*format->encoding || memchr(delimiter.data, '\0', delimiter.size)) break;
        if (*head.data)
            return "looks like UTF-16 with no byte order mark; give --encoding UTF-16LE, or "
                   "--format raw to read its bytes";
        return "looks like UTF-16 with no byte order mark; give --encoding UTF-16BE, or "
               "--format raw to read its bytes";
    default: break;
    }
    if (!misses_crlf(delimiter, head)) return NULL;
    return "ends its lines with CRLF, which the delimiter does not match; write \\r\\n in it for "
           "\\n";
}

mr_status mr_check_content(const mr_input_file *input, const mr_format_spec *format, mr_bytes head,
                           mr_error *err) {
    const char *name = mr_input_shown_name(input), *fault = find_fault(format, head);
    if (fault) return mr_error_set(err, MR_BAD_INPUT, "%s %s", name, fault);
    const char *codec = mr_compression_name(mr_compression_by_content(head));
    if (!*codec) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "%s is %s data even once decompressed: it was compressed twice; give "
                        "--decode '%s -dc'",
                        name, codec, codec);
}
