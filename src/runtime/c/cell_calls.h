/* The functions of millrace.h for the fields of batches, for cells and for keys. Each mr_call_NAME
 * is the engine's side of mr_NAME, which that header describes. */
#pragma once

#include "runtime/c/context.h"

/* Asks for a field in every batch. */
int mr_call_use_field(mr_task *task, const char *name, int flags, size_t *column);
/* Asks for a key and its fields in every batch. */
int mr_call_use_key(mr_task *task, const char *text, int flags, mr_key *key);
/* Splits a KEY into the names of its fields. */
int mr_call_key_names(mr_task *task, const char *text, const char *const **names, size_t *count);
/* Gives the title of a used field. */
mr_bytes mr_call_column_title(mr_task *task, size_t column);
/* Cuts a record into all of its cells. */
int mr_call_cells(mr_task *task, mr_bytes record, const mr_cell **cells, const mr_bytes **titles,
                  size_t *count);
/* Makes a key of cells. */
mr_bytes mr_call_make_key(mr_task *task, const mr_cell *cells, size_t count, int flags);
/* Takes a key apart. */
size_t mr_call_key_cells(mr_task *task, mr_bytes key, const mr_cell **cells);

/* Notes a FIELD or a KEY for AppInfo.named_fields, and copies it. */
void mr_note_named(mr_app_input *input, const char *text);
/* Fails the attempt if a FIELD is malformed, or is not in the input that is being previewed. */
mr_status mr_judge_field(mr_context *context, const char *name);
/* Frees what these functions have allocated. */
void mr_cell_calls_free(mr_app_input *input);
