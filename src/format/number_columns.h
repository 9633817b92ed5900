/* The columns that an earlier step computed. They are text in a table, and numbers elsewhere. */
#pragma once

#include "format/format.h"

/* Whether text is a number as millrace prints one, with this byte before its decimals. */
bool mr_is_printed_number(mr_bytes text, char point);
/* Makes MR_CELL_NUMBER of a row's cells that an earlier step computed, missing ones too. */
void mr_mark_numbers(const mr_format_spec *format, mr_cell *cells, size_t count);
/* Likewise, for one cell from that column. */
void mr_mark_number(const mr_format_spec *format, size_t column, mr_cell *cell);
