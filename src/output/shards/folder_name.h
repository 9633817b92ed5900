/* Names the folder of a partition as Hive does: lang=en/year=2024.
 *
 * Two texts never share a name, and no name leaves its parent. */
#pragma once

#include "base/buffer.h"
#include "format/cells.h"

/* Appends COLUMN=VALUE, after a slash unless `name` is empty. A value that is too long for that is
 * cut short, and followed by a hash of all of it. */
void mr_folder_name_add(mr_buffer *name, mr_bytes column, mr_cell value, bool is_json);
/* Whether any value in a name was cut short. */
bool mr_folder_name_is_cut(const char *name);
/* Whether a column's name leaves room for its values. */
bool mr_folder_name_can_hold(mr_bytes column);
