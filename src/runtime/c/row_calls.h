/* The functions of millrace.h that describe the inputs' tables, and that make new rows. */
#pragma once

#include "format/format.h"

/* What those calls keep for one attempt. It starts zeroed. */
typedef struct {
    bool is_declared; /* mr_set_titles has been called. */
    bool is_renamed;  /* The titles are not those of the job's shape. */
    mr_bytes *titles; /* They point into `text`. */
    size_t title_count;
    uint32_t *number_columns; /* What mr_declare_numbers was given. */
    size_t number_column_count;
    const mr_schema **types; /* By place, what mr_declare_copy has found, or NULL. */
    size_t type_count;
    mr_buffer text, row;
    mr_buffer cells;         /* A copy of a row's, in which to mark numbers. */
    mr_bytes **input_titles; /* What mr_input_table has lent, by input. */
    size_t input_count;
    size_t *byte_places; /* Those of the titles that are for Format.byte_fields. */
    size_t byte_place_count;
} mr_app_rows;

/* After a setup that precedes the job: gives the account the shape of any rows that it declared. */
mr_status mr_app_rows_declare(mr_task *task);
/* Frees what the calls allocated. */
void mr_app_rows_free(mr_app_rows *rows);

/* mr_input_table. */
mr_table mr_call_input_table(mr_task *task, uint32_t input);
/* mr_set_titles. */
int mr_call_set_titles(mr_task *task, const mr_bytes *titles, size_t count);
/* mr_declare_numbers. */
int mr_call_declare_numbers(mr_task *task, size_t place);
/* mr_declare_copy. */
int mr_call_declare_copy(mr_task *task, size_t place, uint32_t input, mr_bytes field);
/* mr_emit_cells. */
int mr_call_emit_cells(mr_task *task, const mr_cell *cells, size_t count);
/* mr_format_cells. */
int mr_call_format_cells(mr_task *task, const mr_cell *cells, size_t count, mr_bytes *row);
