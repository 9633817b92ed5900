/* Encodes what comes out of a task's functions, as entries of output.
 * A function that fails has set a Python exception, and returns false. */
#pragma once

#include "channel.h"
#include "snapshot.h"

/* What a step does with map's output. millrace/_serve.py has these numbers too. */
typedef enum {
    MR_PY_NO_SHUFFLE,
    MR_PY_TO_REDUCE,
    MR_PY_TO_FOLD,
    MR_PY_TO_COUNT,
    MR_PY_TO_SORT,
    MR_PY_TO_SORT_IN_REVERSE,
} mr_py_shuffle;

typedef struct {
    mr_py_channel *channel;
    mr_py_shuffle shuffle;
    PyObject *sort_key; /* Borrowed. A function, or None. */
    bool writes_lines;  /* As in mr_py_task. */
    mr_bytes key;       /* If set, the encoded key that the output is made of. */

    /* A record of JSON that comes out as it went in keeps its text. */
    mr_py_snapshot original;
    mr_bytes original_text;
} mr_py_emitter;

/* Adds a record to the task's output, or a pair to its shuffle. */
bool mr_py_emit(mr_py_emitter *emitter, PyObject *item);
/* Adds a record to a named output. */
bool mr_py_reject(mr_py_emitter *emitter, unsigned output, PyObject *record);

/* Sets a TypeError. The format takes the name of the object's type as %U. */
bool mr_py_type_error(const char *format, PyObject *object);
