#include "format/sniff.h"

#include "base/text.h"
#include "codec/codec.h"

enum { TAR_MAGIC_OFFSET = 257 };

static bool is_wide_text(mr_bytes head) {
    if (mr_bytes_start_with(head, mr_str("\xff\xfe")) ||
        mr_bytes_start_with(head, mr_str("\xfe\xff")))
        return true;
    const char *at = head.data; /* With no mark, two ASCII letters in either byte order. */
    return head.size >= 4 && !at[0] == !at[2] && !at[1] == !at[3] && !at[0] != !at[1];
}

static bool is_tar(mr_bytes head) {
    return head.size > TAR_MAGIC_OFFSET && head.data[TAR_MAGIC_OFFSET - 1] == '\0' &&
           mr_bytes_start_with(mr_bytes_after(head, TAR_MAGIC_OFFSET), mr_str("ustar"));
}

static bool has_sep_line(mr_bytes head) {
    head = mr_without_bom(head);
    mr_bytes line = mr_take_line(&head);
    return line.size == strlen("sep=;") && mr_bytes_start_with(line, mr_str("sep="));
}

static Mr__Content classify(mr_bytes head) {
    if (head.size == 0) return MR__CONTENT__UNREMARKABLE;
    if (mr_bytes_start_with(head, mr_str("PK\3\4"))) return MR__CONTENT__ZIP_ARCHIVE;
    if (is_tar(head)) return MR__CONTENT__TAR_ARCHIVE;
    if (is_wide_text(head)) return MR__CONTENT__WIDE_TEXT;
    if (has_sep_line(head)) return MR__CONTENT__SEP_LINE;
    if (!memchr(head.data, '\n', head.size) && memchr(head.data, '\r', head.size - 1))
        return MR__CONTENT__CR_LINES;
    return mr_bytes_find(head, mr_str("\r\n")) ? MR__CONTENT__CRLF_LINES
                                               : MR__CONTENT__UNREMARKABLE;
}

void mr_input_sniff(mr_input_file *input, mr_bytes head) {
    if (input->from_step) return;
    input->content = classify(head);
    input->seeming_codec = (mr_codec)mr_compression_by_content(head);
}
