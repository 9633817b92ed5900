/* The functions of millrace.h that read parameters and records. Each mr_call_NAME is the engine's
 * side of mr_NAME, which that header describes. */
#pragma once

#include "runtime/c/context.h"

/* Finds which of `choices` a parameter names. */
int mr_call_choice_param(mr_task *task, const char *name, const char *choices, int *choice);
/* Reads a parameter that names a field. */
int mr_call_field_param(mr_task *task, const char *name, const char **field);
/* Gives bytes that sort as the current record's place in the input does. */
mr_bytes mr_call_position(mr_task *task);
/* Gives the same for a row of the current batch. */
mr_bytes mr_call_row_position(mr_task *task, size_t row);
/* Finds several fields of a record. */
int mr_call_fields(mr_task *task, mr_bytes record, const char *const *names, mr_bytes *fields,
                   size_t count);
/* Finds one field of a record. */
int mr_call_field(mr_task *task, mr_bytes record, const char *name, mr_bytes *field);
/* Cuts a record into one field and the rest. */
int mr_call_cut_row(mr_task *task, mr_bytes record, const char *name, mr_row *row);
/* Cuts an input's header as its rows are cut. */
int mr_call_cut_header(mr_task *task, uint32_t input, const char *name, mr_row *row);
/* Makes a key that sorts as the fields do in the given orders. */
int mr_call_order_key(mr_task *task, const mr_bytes *fields, const int *orders, size_t count,
                      mr_bytes *key);
