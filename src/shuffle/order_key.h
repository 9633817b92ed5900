/* Short codes whose bytes sort as cells do: see mr_order_row in millrace.h. */
#pragma once

#include "base/buffer.h"

/* Appends the code of a cell. `point` is as in base/numeral.h, and `is_last` says that no other
 * code will follow. Returns false if the cell must be a number, and is neither one nor missing. */
bool mr_order_key_append(mr_buffer *key, mr_cell cell, int order, char point, bool is_last);
