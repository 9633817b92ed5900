/* The functions of millrace.h that read and print numbers, and that aggregate. */
#pragma once

#include "runtime/account.h"
#include "shuffle/aggregate/aggregation.h"

/* What those calls keep for one attempt. It starts zeroed. */
typedef struct {
    mr_aggregation *all; /* NULL until setup asks for a result. */
    bool is_started;
    uint64_t missing; /* The values that have been passed over. */
} mr_app_aggregates;

/* The task's aggregation, which the first call makes. */
mr_aggregation *mr_task_aggregation(mr_task *task);
/* A bit for each of the task's first 64 fields whose texts nothing will read. */
uint64_t mr_task_number_fields(mr_task *task);
/* Passes on the states that a map still holds, unless it has failed. */
void mr_task_flush_aggregates(mr_task *task);

/* mr_read_number. */
int mr_call_read_number(mr_task *task, mr_cell cell, double *number);
/* mr_format_number. */
mr_bytes mr_call_format_number(mr_task *task, double number, char *room);
/* mr_use_statistic. */
int mr_call_use_statistic(mr_task *task, const char *name, size_t column, const char *place);
/* mr_use_aggregate. */
int mr_call_use_aggregate(mr_task *task, const mr_aggregate *aggregate, size_t column);
/* mr_aggregate_rows. */
int mr_call_aggregate_rows(mr_task *task, const mr_bytes *keys, const mr_column *columns,
                           size_t count);
/* mr_aggregate_values. */
int mr_call_aggregate_values(mr_task *task, mr_values *values, const mr_cell **results);
