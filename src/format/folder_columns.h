/* Adds the columns that a file's folders stand for to its records, so that no later code can tell
 * them from the file's own. A column that the file or the record has already is left as it is.
 *
 * Call order: open, (give, next while it has more) any number, free. */
#pragma once

#include "format/format.h"

typedef struct mr_folder_columns mr_folder_columns;

/* Appends the new titles to the file's `header`. Sets *out to NULL if there is nothing to add.
 * Borrows `format`, which is the file's own. */
mr_status mr_folder_columns_open(const mr_input_file *file, const mr_format_spec *format,
                                 mr_buffer *header, mr_folder_columns **out, mr_error *err);
/* Borrows a chunk of the file, until it has no more. */
void mr_folder_columns_give(mr_folder_columns *columns, mr_chunk chunk);
/* Whether any of that chunk is left. */
bool mr_folder_columns_have_more(const mr_folder_columns *columns);
/* Lends some of its records, with their new columns, until the next call. */
mr_chunk mr_folder_columns_next(mr_folder_columns *columns);
/* Turns the offset of a record of that chunk, or of its end, into the one that it has in the file.
 */
uint64_t mr_folder_columns_file_offset(mr_folder_columns *columns, uint64_t offset);
/* Accepts NULL. */
void mr_folder_columns_free(mr_folder_columns *columns);
