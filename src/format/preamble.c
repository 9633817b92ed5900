#include "format/preamble.h"

#include "base/text.h"
#include "format/buffered.h"
#include "format/layout.h"
#include "format/sniff.h"
#include "format/text_reader.h"

enum { HEAD_SIZE = 64 * MR_KIB, MAX_HEAD_SIZE = 4 * MR_MIB };

/* The rows above the header are lines, whatever the records below it are. */
static mr_status skip_rows(mr_reader *reader, mr_error *err) {
    mr_format_spec rows = reader->file_format;
    if (!mr_format_quotes_fields(&rows)) rows.framing = MR__FRAMING__LINES;
    size_t size = 1;
    for (uint64_t row = 0; row < rows.skip_rows && size > 0; row++) {
        MR_TRY(mr_text_read_until(reader, &rows, mr_record_extent, &size, err));
        mr_buffered_discard(reader, size);
    }
    return MR_OK;
}

static mr_status read_header(mr_reader *reader, mr_error *err) {
    for (size_t size = 1; reader->header.size == 0 && size > 0;) {
        MR_TRY(mr_text_read_until(reader, &reader->file_format, mr_well_formed_extent, &size, err));
        mr_bytes row = {reader->buffer.data, size};
        if (size > 0 && !mr_starts_with_comment(&reader->file_format, row))
            mr_buffer_append(&reader->header, mr_take_record(&reader->file_format, &row));
        mr_buffered_discard(reader, size);
    }
    return MR_OK;
}

/* What an earlier step printed is data from its first byte on. */
static bool drops_bom(const mr_reader *reader) {
    return !reader->input->from_step && (reader->kind->is_text || *reader->file_format.encoding);
}

/* Lends `size` bytes from the front, or all that are left. How many more a read happened to give
 * must not change what is made of them. */
static mr_status peek(mr_reader *reader, size_t size, mr_bytes *out, mr_error *err) {
    while (reader->buffer.size < size && !reader->content_ended)
        MR_TRY(mr_buffered_read_more(reader, err));
    *out = mr_buffer_bytes(&reader->buffer);
    out->size = MR_MIN(out->size, size);
    return MR_OK;
}

/* Whether the listing, which saw at most the first stored bytes, leaves a doubt about the content.
 */
static bool needs_look(const mr_reader *reader) {
    const mr_input_file *input = reader->input;
    return mr_content_decides(input, &reader->file_format) &&
           (input->content != MR__CONTENT__UNREMARKABLE || input->seeming_codec ||
            reader->file_format.delimiter.len > 0 ||
            !mr_input_is_plain(input, &reader->file_format));
}

/* Starts again if a file that the listing did not see turns out to need decoding. */
static mr_status sniff_unseen(mr_reader *reader, mr_error *err) {
    if (reader->input->content != MR__CONTENT__UNSEEN || reader->input->codec ||
        *reader->file_format.encoding)
        return MR_OK;
    mr_bytes head;
    MR_TRY(peek(reader, HEAD_SIZE, &head, err));
    reader->sniffed = *reader->input;
    mr_input_sniff(&reader->sniffed, head);
    mr_input_choose_codec(&reader->sniffed, &reader->file_format);
    if (mr_input_is_plain(&reader->sniffed, &reader->file_format)) return MR_OK;
    reader->input = &reader->sniffed;
    return mr_buffered_start_at(reader, 0, reader->end, err);
}

static mr_status look_at_content(mr_reader *reader, mr_error *err) {
    mr_format_spec *format = &reader->file_format;
    mr_bytes head;
    MR_TRY(sniff_unseen(reader, err));
    MR_TRY(peek(reader, HEAD_SIZE, &head, err));
    MR_TRY(mr_check_content(reader->input, format, head, err));
    if (!reader->kind->is_made_of_lines || !mr_has_cr_lines(head)) return MR_OK;
    if (reader->kind->is_lines) format->framing = MR__FRAMING__LINES;
    format->cr_ends_line = format->exact_cuts = true;
    reader->kind = mr_format_of(format);
    return MR_OK;
}

static mr_status skip_comments(mr_reader *reader, mr_error *err) {
    const mr_format_spec *format = &reader->file_format;
    for (;;) {
        mr_bytes front;
        size_t size = 0;
        MR_TRY(peek(reader, format->comment.len, &front, err));
        if (!mr_starts_with_comment(format, front)) return MR_OK;
        MR_TRY(mr_text_read_until(reader, format, mr_record_extent, &size, err));
        mr_buffered_discard(reader, size);
    }
}

/* A table may be so wide that its titles end far from its start. */
static mr_status peek_at_rows(mr_reader *reader, mr_bytes *head, mr_error *err) {
    for (size_t size = HEAD_SIZE;; size *= 2) {
        MR_TRY(peek(reader, size, head, err));
        const mr_bytes last_half = mr_bytes_after(*head, head->size / 2);
        if (head->size < size || size == MAX_HEAD_SIZE || reader->kind->holds_json ||
            memchr(last_half.data, '\n', last_half.size) ||
            memchr(last_half.data, '\r', last_half.size))
            return MR_OK;
    }
}

static mr_status look_at_rows(mr_reader *reader, mr_error *err) {
    mr_bytes head;
    mr_preamble above;
    MR_TRY(skip_comments(reader, err));
    MR_TRY(peek_at_rows(reader, &head, err));
    MR_TRY(mr_layout_by_rows(&reader->file_format, reader->input, head, &above, err));
    reader->kind = mr_format_of(&reader->file_format);
    reader->title_rows = above.rows;
    mr_buffered_discard(reader, above.size);
    return MR_OK;
}

bool mr_preamble_matters(const mr_reader *reader) {
    const mr_format_spec *format = &reader->file_format;
    return format->header || format->skip_rows > 0 || *format->encoding || needs_look(reader) ||
           mr_layout_needs_rows(format, reader->input);
}

mr_status mr_read_preamble(mr_reader *reader, mr_error *err) {
    if (needs_look(reader)) MR_TRY(look_at_content(reader, err));
    if (drops_bom(reader)) {
        mr_bytes text;
        MR_TRY(peek(reader, MR_BOM_SIZE, &text, err));
        reader->bom_size = text.size - mr_without_bom(text).size;
        mr_buffered_discard(reader, reader->bom_size);
    }
    MR_TRY(skip_rows(reader, err));
    if (mr_layout_needs_rows(&reader->file_format, reader->input))
        MR_TRY(look_at_rows(reader, err));
    return reader->file_format.header ? read_header(reader, err) : MR_OK;
}
