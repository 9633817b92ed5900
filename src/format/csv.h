/* CSV as spreadsheets write it. A field that starts with a quote runs to the next lone quote, over
 * separators and line ends; anywhere else a quote is an ordinary byte. A row ends at LF, CRLF or
 * CR. Finding rows and finding fields share one scanner, so they cannot disagree. */
#pragma once

#include "base/buffer.h"

/* Where the first row's line end starts: `text.size` if it has none, and SIZE_MAX if the text ends
 * inside quotes. */
size_t mr_csv_row_end(mr_bytes text, char separator);

/* Takes a field off the front of a row, less its quotes and the spaces around it. After the last
 * field, row->data is NULL. A field with doubled quotes is appended to `room`, which must already
 * have the capacity for the whole row. */
mr_bytes mr_csv_take_field(mr_bytes *row, char separator, mr_buffer *room);

/* Appends a field, in quotes only if it would not be read back the same without. */
void mr_csv_append_field(mr_buffer *row, mr_bytes field, char separator);
