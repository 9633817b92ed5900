#include "reducer.h"

#include "failure.h"

#include "runtime/python/fold_keys.h"

/* The keys and values of one request. Only one batch of them is in memory. */
typedef struct {
    const mr_py_reduction *how;
    mr_py_channel *channel;
    mr_py_buffer batch, key;
    mr_bytes rest; /* Of the batch. */
    bool has_ended, is_fetching;
    bool has_failed; /* To fetch. The user's code may have caught the exception. */
} groups;

/* Finds the next entry, and leaves it to be taken. Gives false at the end too, with no exception.
 */
static bool peek(groups *self, mr_entry *out) {
    if (self->is_fetching || self->has_failed) {
        PyErr_SetString(PyExc_RuntimeError, self->has_failed
                                                ? "the values could not be read"
                                                : "only one thread at a time may take the values");
        return false;
    }
    if (self->rest.size == 0 && !self->has_ended) {
        self->is_fetching = true;
        self->has_failed = !mr_py_ask_for_more(self->channel, &self->batch);
        self->is_fetching = false;
        if (self->has_failed) return false;
        self->rest = mr_py_bytes_of(&self->batch);
        self->has_ended = self->rest.size == 0;
    }
    mr_bytes ahead = self->rest;
    return mr_entry_take(&ahead, out);
}

/* Likewise, but only if the entry is of this kind, and it takes it. */
static bool take(groups *self, mr_py_entry_kind kind, mr_entry *out) {
    if (!peek(self, out) || out->kind != kind) return false;
    self->rest = mr_bytes_after(self->rest, mr_entry_size(*out));
    return true;
}

typedef struct {
    PyObject base;
    groups *source; /* NULL once its key is done with. */
} values_iterator;

static PyTypeObject *values_type;

static PyObject *next_value(PyObject *iterator) {
    groups *source = ((values_iterator *)iterator)->source;
    mr_entry value;
    if (!source)
        return PyErr_Format(PyExc_RuntimeError,
                            "a key's values can be read only until its function ends; keep "
                            "list(values) instead");
    return take(source, MR_PY_VALUE, &value) ? mr_py_load_value(value.key.data, value.key.size)
                                             : NULL;
}

bool mr_py_reducer_prepare(void) {
    static PyType_Slot slots[] = {{Py_tp_iter, __extension__(void *) PyObject_SelfIter},
                                  {Py_tp_iternext, __extension__(void *) next_value},
                                  {0}};
    static PyType_Spec spec = {.name = "millrace.values_iterator",
                               .basicsize = sizeof(values_iterator),
                               .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    values_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return values_type != NULL;
}

/* A str is shown as it is, and any other key as its repr. */
static void show_key(mr_py_place *place, PyObject *key) {
    Py_ssize_t size;
    PyObject *repr = NULL;
    const char *text = PyUnicode_Check(key) ? PyUnicode_AsUTF8AndSize(key, &size) : NULL;
    if (!text) {
        PyErr_Clear();
        if ((repr = PyObject_Repr(key))) text = PyUnicode_AsUTF8AndSize(repr, &size);
    }
    if (!text) { /* An int can have more digits than Python will print. */
        PyErr_Clear();
        size = 0;
    }
    place->key_size = (uint32_t)MR_MIN((size_t)size, sizeof place->key);
    mr_put_bytes(place->key, (mr_bytes){text, place->key_size});
    Py_XDECREF(repr);
}

/* Takes the value's reference, which may be NULL. */
static bool push_pair(const groups *self, PyObject *key, PyObject *value) {
    PyObject *pair = value ? PyTuple_Pack(2, key, value) : NULL;
    Py_XDECREF(value);
    return mr_py_pipeline_push(self->how->pipeline, pair);
}

static PyObject *load_total(mr_bytes text) {
    char small[32];
    char *copy = text.size < sizeof small ? small : malloc(text.size + 1);
    if (!copy) return PyErr_NoMemory();
    *mr_put_bytes(copy, text) = '\0';
    PyObject *total = NULL;
    if (strpbrk(copy, ".e")) {
        const double number = PyOS_string_to_double(copy, NULL, NULL);
        if (!PyErr_Occurred()) total = PyFloat_FromDouble(number);
    } else {
        total = PyLong_FromString(copy, NULL, 10);
    }
    if (copy != small) free(copy);
    return total;
}

static bool call_function(groups *self, PyObject *key) {
    values_iterator *values = PyObject_New(values_iterator, values_type);
    if (!values) return false;
    values->source = self;
    const bool ok = mr_py_pipeline_push_each(
        self->how->pipeline, PyObject_CallFunctionObjArgs(self->how->function, key, values, NULL));
    values->source = NULL;
    Py_DECREF(values);
    return ok;
}

static PyObject *take_total(groups *self) {
    mr_entry entry;
    if (take(self, MR_PY_VALUE, &entry)) return load_total(entry.key);
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_SystemError, "a key has no total");
}

/* Takes the next key if it is another spelling of this one: see fold_keys.h. */
static bool take_equal_key(groups *self, PyObject *key) {
    mr_entry next;
    if (PyUnicode_CheckExact(key) || !peek(self, &next) ||
        !mr_bytes_equal(mr_py_without_spelling(next.key),
                        mr_py_without_spelling(mr_py_bytes_of(&self->key))))
        return false;
    PyObject *other = mr_py_load_key(next.key.data, next.key.size);
    const bool is_equal = other && PyObject_RichCompareBool(key, other, Py_EQ) > 0;
    Py_XDECREF(other);
    return is_equal && take(self, MR_PY_KEY, &next);
}

static bool pass_total_on(groups *self, PyObject *key) {
    PyObject *total = take_total(self);
    while (total && take_equal_key(self, key)) {
        PyObject *before = total, *more = take_total(self);
        total = more ? PyObject_CallFunctionObjArgs(self->how->function, before, more, NULL) : NULL;
        Py_DECREF(before);
        Py_XDECREF(more);
    }
    if (PyErr_Occurred()) Py_CLEAR(total);
    return push_pair(self, key, total);
}

/* `key` is NULL in a sort, whose values are the records. */
static bool pass_values_on(groups *self, PyObject *key) {
    const bool are_totals = key && self->how->shuffle != MR_PY_TO_REDUCE;
    for (mr_entry entry; take(self, MR_PY_VALUE, &entry);) {
        PyObject *value =
            are_totals ? load_total(entry.key) : mr_py_load_value(entry.key.data, entry.key.size);
        if (!(key ? push_pair(self, key, value) : mr_py_pipeline_push(self->how->pipeline, value)))
            return false;
    }
    return !PyErr_Occurred();
}

static PyObject *load_key(groups *self) {
    mr_entry first;
    if (self->how->shuffle != MR_PY_TO_REDUCE)
        return mr_py_load_key(self->key.data, self->key.size);
    if (!peek(self, &first)) return NULL;
    return mr_py_load_key_of(self->key.data, self->key.size, first.key.data, first.key.size);
}

/* Takes the reference of the reason, which is NULL if the failure stands. */
static bool skip_key(const groups *self, PyObject *reason) {
    const mr_py_place *place = self->channel->place;
    const bool ok =
        reason && mr_py_skip(self->channel, MR_PY_SKIPPED_KEY,
                             (mr_bytes){place->key, place->key_size}, mr_py_content(reason));
    Py_XDECREF(reason);
    return ok;
}

static bool make_output(groups *self, PyObject *key) {
    if (self->how->function == Py_None) return pass_values_on(self, key);
    return self->how->shuffle == MR_PY_TO_REDUCE ? call_function(self, key)
                                                 : pass_total_on(self, key);
}

static bool use_values(groups *self, PyObject *key) {
    const mr_py_reduction *how = self->how;
    const bool ok = make_output(self, key);
    if (!self->channel->output.is_tentative) return ok;
    if (ok) return mr_py_commit(self->channel);
    PyObject *reason = mr_py_excuse_failure(how->pipeline);
    if (reason) self->channel->skips--;
    return skip_key(self, reason);
}

static bool reduce_key(groups *self, mr_entry entry) {
    const mr_py_reduction *how = self->how;
    mr_py_place *place = self->channel->place;
    place->pulse++;
    place->offset = (uint64_t)entry.number;
    self->key.size = 0;
    if (!mr_py_append(&self->key, entry.key.data, entry.key.size)) return false;
    if (how->wants_keys) how->pipeline->emitter.key = mr_py_bytes_of(&self->key);
    self->channel->output.has_named_key = false;
    if (how->shuffle >= MR_PY_TO_SORT)
        return pass_values_on(self, NULL) && mr_py_commit(self->channel);

    PyObject *known_fault = NULL, *key = NULL;
    if (entry.value.size > 0)
        known_fault = PyBytes_FromStringAndSize(entry.value.data, (Py_ssize_t)entry.value.size);
    if (known_fault || entry.value.size == 0) key = load_key(self);
    if (!key) {
        Py_XDECREF(known_fault);
        return false;
    }
    show_key(place, key);
    place->doing = (uint8_t)how->doing;
    const bool ok = known_fault ? skip_key(self, known_fault) : use_values(self, key);
    Py_DECREF(key);
    if (ok) place->doing = MR_PY_BETWEEN;
    return ok;
}

static bool reduce_keys(groups *self) {
    for (mr_entry entry; take(self, MR_PY_KEY, &entry);) {
        if (!reduce_key(self, entry)) return false;
        while (take(self, MR_PY_VALUE, &entry)) continue;
        if (PyErr_Occurred()) return false;
    }
    return !PyErr_Occurred();
}

bool mr_py_reduce(const mr_py_reduction *how) {
    groups self = {.how = how, .channel = how->pipeline->emitter.channel};
    self.channel->place->doing = MR_PY_BETWEEN;
    self.channel->place->in_batch = false;
    const bool ok = reduce_keys(&self);
    how->pipeline->emitter.key = MR_NO_VALUE;
    free(self.batch.data);
    free(self.key.data);
    return ok;
}
