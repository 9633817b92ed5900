/* What becomes of an exception in the user's code. millrace/_failure.py puts it into words. */
#pragma once

#include "pipeline.h"

/* Takes the current exception, and ends the request with FAILED. */
bool mr_py_report_failure(mr_py_channel *channel);

/* If the record or key in hand may be skipped for the current exception, clears that, takes back
 * all that was made since the last commit, and returns the reason as bytes. Otherwise it returns
 * NULL, with an exception set. */
PyObject *mr_py_excuse_failure(mr_py_pipeline *pipeline);

/* Lists a record or a key as skipped, and commits that. */
bool mr_py_skip(mr_py_channel *channel, mr_py_entry_kind kind, mr_bytes what, mr_bytes reason);

/* Lends the content of a bytes object. */
static inline mr_bytes mr_py_content(PyObject *bytes) {
    return (mr_bytes){PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
}
