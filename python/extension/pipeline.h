/* Drives a task's fused map, flat_map, filter and map_batches.
 * Call order: start, (push or drain) any number, free.
 * A function that fails has set a Python exception, and returns false. */
#pragma once

#include "emit.h"

/* millrace/_serve.py has these numbers too. */
typedef enum { MR_PY_MAP, MR_PY_FLAT_MAP, MR_PY_FILTER, MR_PY_MAP_BATCHES } mr_py_operation_kind;

typedef struct {
    mr_py_operation_kind kind;
    PyObject *function; /* Borrowed. */
    Py_ssize_t number;  /* The size of a batch; or the named output for rejects, or -1. */

    PyObject *batch;       /* A list that is not full yet, or NULL. */
    uint64_t batch_offset; /* Of the record that its first item was made of. */
    bool is_mixed;         /* Some of its items may be of later records. */
} mr_py_operation;

typedef struct {
    mr_py_emitter emitter; /* The owner sets it up. */
    mr_py_operation *operations;
    size_t count;
    Py_ssize_t largest_batch; /* 0 if nothing takes batches. */
    bool has_filled_batch;    /* One of that size, since the last drain. */
} mr_py_pipeline;

/* Borrows a list of tuples, each of an operation's first three members. */
bool mr_py_pipeline_start(mr_py_pipeline *pipeline, PyObject *operations);
/* Gives a record to the first operation, and takes the reference. NULL passes a failure on. */
bool mr_py_pipeline_push(mr_py_pipeline *pipeline, PyObject *record);
/* Likewise for each item of what a reduce or a combiner returned. */
bool mr_py_pipeline_push_each(mr_py_pipeline *pipeline, PyObject *items);
/* Whether any batch has items that its function has not been given yet. */
bool mr_py_pipeline_is_waiting(const mr_py_pipeline *pipeline);
/* Gives such batches to their functions. */
bool mr_py_pipeline_drain(mr_py_pipeline *pipeline);
/* Drops them. */
void mr_py_pipeline_discard(mr_py_pipeline *pipeline);
/* Leaves it zeroed, and accepts that. */
void mr_py_pipeline_free(mr_py_pipeline *pipeline);
