#include "snapshot.h"

/* Is shown each object, and NULL after a container's. Returns whether to go on. */
typedef bool visitor(void *owner, PyObject *object);

/* A record that has been made to hold itself stops matching where it does. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the record was when it was loaded.
static bool walk(PyObject *object, visitor *visit, void *owner) {
    if (!visit(owner, object)) return false;
    if (PyDict_CheckExact(object)) {
        PyObject *key, *value;
        for (Py_ssize_t at = 0; PyDict_Next(object, &at, &key, &value);)
            if (!visit(owner, key) || !walk(value, visit, owner)) return false;
    } else if (PyList_CheckExact(object)) {
        for (Py_ssize_t i = 0, count = PyList_Size(object); i < count; i++)
            if (!walk(PyList_GetItem(object, i), visit, owner)) return false;
    } else if (PyTuple_CheckExact(object)) {
        for (Py_ssize_t i = 0, count = PyTuple_Size(object); i < count; i++)
            if (!walk(PyTuple_GetItem(object, i), visit, owner)) return false;
    } else {
        return true;
    }
    return visit(owner, NULL);
}

/* The reference keeps another object from being made at the same address. */
static bool note(void *objects, PyObject *object) {
    if (!mr_py_append(objects, (const void *)&object, sizeof(PyObject *))) return false;
    Py_XINCREF(object);
    return true;
}

bool mr_py_snapshot_take(mr_py_snapshot *snapshot, PyObject *record) {
    return walk(record, note, &snapshot->objects);
}

typedef struct {
    PyObject *const *next;
    size_t left;
} cursor;

static cursor first_of(const mr_py_snapshot *snapshot) {
    return (cursor){(PyObject *const *)(const void *)snapshot->objects.data,
                    snapshot->objects.size / sizeof(PyObject *)};
}

static bool is_next(void *owner, PyObject *object) {
    cursor *at = owner;
    if (at->left == 0) return false;
    at->left--;
    return *at->next++ == object;
}

bool mr_py_snapshot_matches(const mr_py_snapshot *snapshot, PyObject *record) {
    cursor at = first_of(snapshot);
    return walk(record, is_next, &at);
}

void mr_py_snapshot_clear(mr_py_snapshot *snapshot) {
    const cursor all = first_of(snapshot);
    snapshot->objects.size = 0;
    for (size_t i = 0; i < all.left; i++) Py_XDECREF(all.next[i]);
}

void mr_py_snapshot_free(mr_py_snapshot *snapshot) {
    mr_py_snapshot_clear(snapshot);
    free(snapshot->objects.data);
}
