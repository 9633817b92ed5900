/* The numbers in one column of a batch, read once for all that want them. */
#pragma once

#include "base/exact.h"

enum { MR_WIDE_SCALE = MR_MISSING_SCALE - 1 }; /* Marks a number that does not fit a word. */

/* Each row is a decimal, or its scale is a mark. */
typedef struct {
    mr_column cells;
    char point; /* In cells that are text. */
    int64_t units[MR_MAX_ROWS];
    uint8_t scales[MR_MAX_ROWS];
} mr_numbers;

/* Reads a cell of any kind, as a decimal or a mark. Fails with MR_APP_FAILED. */
mr_status mr_cell_read_number(mr_cell cell, char point, mr_decimal *out, mr_error *err);

/* Reads the first `count` cells, and adds the missing ones to *missing. After a failure, *bad_row
 * is the row at fault. */
mr_status mr_numbers_read(mr_numbers *numbers, size_t count, uint64_t *missing, size_t *bad_row,
                          mr_error *err);

/* A row's decimal or mark. */
MR_HOT_INLINE mr_decimal mr_numbers_decimal(const mr_numbers *numbers, size_t row) {
    return (mr_decimal){numbers->units[row], numbers->scales[row]};
}

/* The number in a row that is not missing. */
mr_numeral mr_numbers_numeral(const mr_numbers *numbers, size_t row);
/* The same, as an exact number. */
void mr_numbers_exact(const mr_numbers *numbers, size_t row, mr_exact *out);

/* JSON's numbers have a point, whatever --decimal says. */
static inline char mr_cell_point(mr_cell_kind kind, char point) {
    return (char)(kind == MR_CELL_NUMBER ? '.' : point);
}
