/* The functions of millrace.h that order records, refer to them, and find their columns. */
#pragma once

#include "runtime/c/references.h"

/* What those calls keep for one attempt. It starts zeroed. */
typedef struct {
    mr_buffer order_key, reference;
    mr_reference_reader fetched;
} mr_app_records;

/* Frees what the calls allocated. */
void mr_app_records_free(mr_app_records *records);

/* mr_order_row. */
int mr_call_order_row(mr_task *task, size_t row, const mr_cell *cells, const int *orders,
                      size_t count, mr_bytes *key);
/* mr_reference. */
mr_bytes mr_call_reference(mr_task *task, mr_bytes record);
/* mr_dereference. */
int mr_call_dereference(mr_task *task, mr_bytes reference, mr_bytes *record);
/* mr_find_column. */
size_t mr_call_find_column(mr_task *task, uint32_t input, const char *name);
