/* The functions of millrace.h that read parameters and records. Each mr_call_NAME is the engine's
 * side of mr_NAME, which that header describes. */
#pragma once

#include "runtime/c/context.h"

int mr_call_choice_param(mr_task *task, const char *name, const char *choices, int *choice);
int mr_call_field_param(mr_task *task, const char *name, const char **field);
mr_bytes mr_call_position(mr_task *task);
int mr_call_fields(mr_task *task, mr_bytes record, const char *const *names, mr_bytes *fields,
                   size_t count);
int mr_call_field(mr_task *task, mr_bytes record, const char *name, mr_bytes *field);
int mr_call_cut_row(mr_task *task, mr_bytes record, const char *name, mr_row *row);
int mr_call_cut_header(mr_task *task, uint32_t input, const char *name, mr_row *row);
int mr_call_order_key(mr_task *task, const mr_bytes *fields, const int *orders, size_t count,
                      mr_bytes *key);
