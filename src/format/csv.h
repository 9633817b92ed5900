/* Rows of fields, and CSV as spreadsheets write it. A field that starts with a quote runs to the
 * next lone quote, over separators and line ends; anywhere else a quote is an ordinary byte. Spaces
 * around a field are no part of it. A row ends at LF, CRLF or CR.
 *
 * These functions take any text. Only csv_scan.h, which reads files, refuses what is malformed. */
#pragma once

#include "base/buffer.h"
#include "format/format.h"

/* How a row is cut into fields. */
typedef struct {
    char separator;
    char escape;        /* Within quotes, it makes a quote or itself ordinary; 0 for none. */
    bool quotes;        /* It is CSV. Otherwise only separators mean anything. */
    bool blanks;        /* Any run of spaces and tabs is a separator, except at a row's ends. */
    bool quotes_breaks; /* Quotes count only around a separator, a line end or a leading quote. */
} mr_row_syntax;

/* The syntax of a format's records. */
static inline mr_row_syntax mr_row_syntax_of(const mr_format_spec *format) {
    return (mr_row_syntax){.separator = mr_format_separator(format),
                           .escape = (char)(format->escape.len > 0 ? *format->escape.data : 0),
                           .quotes = mr_format_quotes_fields(format),
                           .blanks = format->blanks,
                           .quotes_breaks = format->quotes_breaks};
}

/* Whether a byte outside quotes separates fields. */
static inline bool mr_is_separator(mr_row_syntax syntax, char byte) {
    return byte == syntax.separator || (syntax.blanks && byte == '\t');
}

/* Where the first row's line end starts: `text.size` if it has none, and SIZE_MAX if the text ends
 * inside quotes. */
size_t mr_csv_row_end(mr_bytes text, mr_row_syntax syntax);

/* Likewise under `quotes_breaks`, where only LF ends a row. SIZE_MAX if more text must tell. */
size_t mr_quoted_line_end(mr_bytes text, char separator, bool is_last);

/* Takes a field off the front of a row, as it is written. After the last, row->data is NULL. */
mr_bytes mr_take_written_field(mr_bytes *row, mr_row_syntax syntax);
/* What a written field stands for. One with quotes in its quotes is appended to `room`, which must
 * already have the capacity. */
mr_bytes mr_field_value(mr_bytes written, mr_row_syntax syntax, mr_buffer *room);

/* Takes a field off the front of a row, and gives its value. `room` must already have the capacity
 * for the whole row. */
static inline mr_bytes mr_take_field(mr_bytes *row, mr_row_syntax syntax, mr_buffer *room) {
    return mr_field_value(mr_take_written_field(row, syntax), syntax, room);
}

/* Whether text holds the separator or a line end. */
bool mr_holds_break(mr_bytes text, char separator);
/* Appends a field, in quotes only if it would not be read back the same without. */
void mr_csv_append_field(mr_buffer *row, mr_bytes field, char separator);
