/* Tells whether a record that was loaded from JSON has been changed in place, for much less than it
 * costs to encode it. Only lists and dicts can change, so it notes which objects those hold.
 * Call order: (take, matches any number, clear) any number, free. Start it zeroed. */
#pragma once

#include "values.h"

typedef struct {
    mr_py_buffer objects; /* References to each in turn, and NULL after a list's or a dict's. */
} mr_py_snapshot;

/* On failure, it has set a Python exception. */
bool mr_py_snapshot_take(mr_py_snapshot *snapshot, PyObject *record);
/* Whether this is the very record that it was taken of, and as that was. */
bool mr_py_snapshot_matches(const mr_py_snapshot *snapshot, PyObject *record);
void mr_py_snapshot_clear(mr_py_snapshot *snapshot);
void mr_py_snapshot_free(mr_py_snapshot *snapshot);
