/* Turns Python's values into bytes and back. docs/formats.md describes the three encodings:
 * keys and values, which cross a shuffle, and typed JSON, which passes between steps.
 *
 * A function that fails has set a Python exception, and returns false or NULL. It may have appended
 * part of its output. Each object that is returned is a new reference. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <string.h>

/* How deeply tuples, lists and dicts may nest. One that holds itself passes this too. */
enum { MR_PY_MAX_DEPTH = 200 };

/* Bytes that grow. A zeroed one is empty, and its owner frees `data` with free. */
typedef struct {
    char *data;
    size_t size, capacity;
} mr_py_buffer;

/* For mr_py_reserve. */
char *mr_py_grow(mr_py_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes, and returns where they go. The caller adds to `size`. */
static inline char *mr_py_reserve(mr_py_buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->size > extra) return buffer->data + buffer->size;
    return mr_py_grow(buffer, extra);
}

static inline bool mr_py_append(mr_py_buffer *buffer, const void *data, size_t size) {
    char *to = mr_py_reserve(buffer, size);
    if (!to) return false;
    memcpy(to, data, size);
    buffer->size += size;
    return true;
}

/* Appends bytes that sort as the keys do, and are the same for equal keys. Sets *is_exact to false
 * if they would load as another of those, as True and 1.0 load as 1. */
bool mr_py_put_key(mr_py_buffer *out, PyObject *key, bool *is_exact);
/* Appends a key that is not exact as it is. That goes before the pair's value; or, where the value
 * has no room, straight after the key, which then sorts beside its equals. */
bool mr_py_put_spelling(mr_py_buffer *out, PyObject *key);
/* Loads a key, as any spelling after it has it. */
PyObject *mr_py_load_key(const char *key, size_t size);
/* Loads a pair's key, as any spelling before its value has it. */
PyObject *mr_py_load_key_of(const char *key, size_t key_size, const char *value, size_t value_size);

/* Appends a value. It is never empty. */
bool mr_py_put_value(mr_py_buffer *out, PyObject *value);
/* Loads a value, passing over any spelling before it. */
PyObject *mr_py_load_value(const char *value, size_t size);

/* Appends a record as one line of typed JSON, with no line end. */
bool mr_py_put_record(mr_py_buffer *out, PyObject *record);
/* Loads a record of typed JSON. */
PyObject *mr_py_load_record(const char *text, size_t size);
/* Loads JSON as json.loads does. */
PyObject *mr_py_load_json(const char *text, size_t size);

/* Loads a line. Bytes that are not UTF-8 become surrogates, which a result turns back. */
static inline PyObject *mr_py_load_line(const char *text, size_t size) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogateescape");
}

/* For PyModule_AddFunctions. load_records(bytes) lists the records in whole lines of typed JSON,
 * and most of the functions above are there too. */
extern PyMethodDef mr_py_value_functions[];
