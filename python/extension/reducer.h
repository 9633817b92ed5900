/* Takes the keys and values that the engine sends, and gives a pipeline what is made of them.
 * A function that fails has set a Python exception, and returns false. */
#pragma once

#include "pipeline.h"

typedef struct {
    mr_py_pipeline *pipeline;
    mr_py_shuffle shuffle;
    PyObject *function; /* Reduce or combine, or what folds two totals; None passes pairs on. */
    mr_py_activity doing;
    bool wants_keys; /* As in mr_py_task. */
} mr_py_reduction;

/* Makes the type of the iterators that functions are given. Call it once. */
bool mr_py_reducer_prepare(void);
/* Serves a request to reduce or combine, up to its answer. */
bool mr_py_reduce(const mr_py_reduction *how);
