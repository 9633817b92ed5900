/* Finds where rows and fields end in a run of many rows, 64 bytes at a time. */
#pragma once

#include "format/csv.h"

/* Where a scan of CSV is. Just after an LF, it can only be at a field's start or in quotes. */
typedef enum {
    MR_CSV_FIELD_START, /* Nothing but spaces has come since the last separator or line end. */
    MR_CSV_BARE,        /* In a field without quotes. */
    MR_CSV_QUOTED,
    MR_CSV_ESCAPED,  /* In quotes, just after the escape. */
    MR_CSV_CLOSED,   /* Just after a quote that ends the field, unless another follows. */
    MR_CSV_TRAILING, /* In the spaces after that. */
    MR_CSV_MALFORMED /* Text has followed a closing quote. Nothing after that counts. */
} mr_csv_state;

/* Goes on from *state through the text. Returns the offset after the last byte that ended a row, or
 * 0 if none did. */
size_t mr_csv_scan(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state);

/* The offset of the last field that starts in some rows before they end or prove malformed. */
size_t mr_csv_last_field(mr_bytes rows, mr_row_syntax syntax);

enum { MR_MAX_MARKS = 8192 };

/* The fields of some rows. In CSV a CR and an LF each end a row, and elsewhere only an LF does. */
typedef struct mr_row_marks {
    size_t rows;
    uint32_t starts[MR_MAX_MARKS + 72]; /* Of each field: just after the byte that ends the last. */
    uint32_t firsts[MR_MAX_ROWS + 72];  /* Each row's first in `starts`, and then the next row's. */
} mr_row_marks;

/* Marks up to `most` rows at the front of the text, which is under 4 GiB. It leaves out a row that
 * has no line end, or that takes the fields past MR_MAX_MARKS. */
void mr_mark_rows(mr_bytes text, mr_row_syntax syntax, size_t most, mr_row_marks *marks);
