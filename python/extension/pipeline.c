#include "pipeline.h"

bool mr_py_pipeline_start(mr_py_pipeline *pipeline, PyObject *operations) {
    const size_t count = (size_t)PyList_Size(operations);
    pipeline->operations = calloc(count + 1, sizeof *pipeline->operations);
    if (!pipeline->operations) return PyErr_NoMemory() != NULL;
    pipeline->count = count;
    for (size_t i = 0; i < count; i++) {
        mr_py_operation *operation = &pipeline->operations[i];
        int kind;
        if (!PyArg_ParseTuple(PyList_GetItem(operations, (Py_ssize_t)i), "iOn", &kind,
                              &operation->function, &operation->number))
            return false;
        operation->kind = (mr_py_operation_kind)kind;
        if (kind == MR_PY_MAP_BATCHES)
            pipeline->largest_batch = MR_MAX(pipeline->largest_batch, operation->number);
    }
    return true;
}

static PyObject *call(const mr_py_operation *operation, PyObject *argument) {
    return PyObject_CallFunctionObjArgs(operation->function, argument, NULL);
}

// NOLINTBEGIN(misc-no-recursion): each call is for a later operation.

static bool push(mr_py_pipeline *self, size_t to, PyObject *item);

/* Taking these apart would make records of their characters, keys or columns. */
static bool is_one_record(PyObject *object) {
    const unsigned long kinds =
        Py_TPFLAGS_UNICODE_SUBCLASS | Py_TPFLAGS_BYTES_SUBCLASS | Py_TPFLAGS_DICT_SUBCLASS;
    if (object == Py_None || (PyType_GetFlags(Py_TYPE(object)) & kinds)) return true;
    if (PyList_Check(object) || PyTuple_Check(object) || PyIter_Check(object)) return false;
    return PyObject_HasAttrString(object, "columns");
}

static bool refuse_result(PyObject *result) {
    mr_py_type_error("the function must yield its records, or return a list of them, but it "
                     "returned a %U",
                     result);
    Py_DECREF(result);
    return false;
}

/* Takes the reference, which may be NULL. */
static bool push_each(mr_py_pipeline *self, size_t to, PyObject *items) {
    if (!items) return false;
    if (is_one_record(items)) return refuse_result(items);
    PyObject *iterator = PyObject_GetIter(items);
    Py_DECREF(items);
    if (!iterator) return false;
    bool ok = true;
    for (PyObject *item; ok && (item = PyIter_Next(iterator));) ok = push(self, to, item);
    Py_DECREF(iterator);
    return ok && !PyErr_Occurred();
}

/* A failure leaves the batch as the place. */
static bool map_batch(mr_py_pipeline *self, size_t at) {
    mr_py_operation *operation = &self->operations[at];
    mr_py_place *place = self->emitter.channel->place;
    const uint64_t offset = place->offset;
    const bool in_batch = place->in_batch;
    PyObject *batch = operation->batch;
    operation->batch = NULL;
    place->offset = operation->batch_offset;
    place->in_batch = operation->is_mixed;
    PyObject *results = call(operation, batch);
    Py_DECREF(batch);
    if (!push_each(self, at + 1, results)) return false;
    place->offset = offset;
    place->in_batch = in_batch;
    return true;
}

static bool add_to_batch(mr_py_pipeline *self, size_t at, PyObject *item) {
    mr_py_operation *operation = &self->operations[at];
    const mr_py_place *place = self->emitter.channel->place;
    if (!operation->batch) {
        if (!(operation->batch = PyList_New(0))) return false;
        operation->batch_offset = place->offset;
        operation->is_mixed = false;
    }
    if (place->in_batch || place->offset != operation->batch_offset) operation->is_mixed = true;
    if (PyList_Append(operation->batch, item) != 0) return false;
    if (PyList_Size(operation->batch) < operation->number) return true;
    if (operation->number == self->largest_batch) self->has_filled_batch = true;
    return map_batch(self, at);
}

static bool filter(mr_py_pipeline *self, size_t at, PyObject *item) {
    const mr_py_operation *operation = &self->operations[at];
    PyObject *verdict = call(operation, item);
    const int passes = verdict ? PyObject_IsTrue(verdict) : -1;
    Py_XDECREF(verdict);
    if (passes < 0) return false;
    if (passes) {
        Py_INCREF(item);
        return push(self, at + 1, item);
    }
    return operation->number < 0 || mr_py_reject(&self->emitter, (unsigned)operation->number, item);
}

static bool apply(mr_py_pipeline *self, size_t at, PyObject *item) {
    const mr_py_operation *operation = &self->operations[at];
    switch (operation->kind) {
    case MR_PY_MAP: return push(self, at + 1, call(operation, item));
    case MR_PY_FLAT_MAP: return push_each(self, at + 1, call(operation, item));
    case MR_PY_FILTER: return filter(self, at, item);
    case MR_PY_MAP_BATCHES: break;
    }
    return add_to_batch(self, at, item);
}

/* Takes the reference, which may be NULL. */
static bool push(mr_py_pipeline *self, size_t to, PyObject *item) {
    if (!item) return false;
    const bool ok = to == self->count ? mr_py_emit(&self->emitter, item) : apply(self, to, item);
    Py_DECREF(item);
    return ok;
}

// NOLINTEND(misc-no-recursion)

bool mr_py_pipeline_push(mr_py_pipeline *pipeline, PyObject *record) {
    return push(pipeline, 0, record);
}

/* `return key, total` is an easy slip for `yield key, total`. */
bool mr_py_pipeline_push_each(mr_py_pipeline *pipeline, PyObject *items) {
    if (items && PyTuple_Check(items)) return refuse_result(items);
    return push_each(pipeline, 0, items);
}

bool mr_py_pipeline_is_waiting(const mr_py_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->count; i++)
        if (pipeline->operations[i].batch) return true;
    return false;
}

bool mr_py_pipeline_drain(mr_py_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->count; i++)
        if (pipeline->operations[i].batch && !map_batch(pipeline, i)) return false;
    pipeline->has_filled_batch = false;
    return true;
}

void mr_py_pipeline_discard(mr_py_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->count; i++) Py_CLEAR(pipeline->operations[i].batch);
    pipeline->has_filled_batch = false;
}

void mr_py_pipeline_free(mr_py_pipeline *pipeline) {
    mr_py_pipeline_discard(pipeline);
    mr_py_snapshot_free(&pipeline->emitter.original);
    free(pipeline->operations);
    *pipeline = (mr_py_pipeline){0};
}
