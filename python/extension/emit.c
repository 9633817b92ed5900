#include "emit.h"

#include "base/typed_marks.h"
#include "runtime/python/fold_keys.h"

#include <math.h>

bool mr_py_type_error(const char *format, PyObject *object) {
    PyObject *name = PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__name__");
    if (name) PyErr_Format(PyExc_TypeError, format, name);
    Py_XDECREF(name);
    return false;
}

/* Whether JSON from a file is one line that would load as the same value if it were typed. */
static bool is_fit_to_keep(mr_bytes text) {
    static const char MARK[] = MR_TYPED_MARK;
    const mr_bytes escape = {MARK + 1, sizeof MARK - 2};
    if (!mr_bytes_start_with(text, mr_str("{")) ||
        mr_bytes_start_with(text, mr_str(MR_TYPED_WRAPPER)) || memchr(text.data, '\n', text.size))
        return false;
    const char *backslash = memchr(text.data, '\\', text.size);
    return !backslash || !mr_bytes_find(mr_bytes_between(backslash, text.data + text.size), escape);
}

static bool put_record(mr_py_emitter *self, unsigned kind, PyObject *record) {
    mr_py_buffer *out = &self->channel->output.entries;
    const mr_bytes text = self->original_text;
    const size_t start = out->size;
    if (!mr_py_begin_entry(out)) return false;
    const bool is_kept =
        text.data && mr_py_snapshot_matches(&self->original, record) && is_fit_to_keep(text);
    return (is_kept ? mr_py_append(out, text.data, text.size) : mr_py_put_record(out, record)) &&
           mr_py_end_entry(self->channel, start, out->size, kind, 0);
}

/* The UTF-8 of a str that a line can hold as it is; else no value. */
static mr_bytes plain_text_of(PyObject *text) {
    Py_ssize_t size;
    const char *data = PyUnicode_AsUTF8AndSize(text, &size);
    if (!data) PyErr_Clear();
    if (!data || memchr(data, '\n', (size_t)size) || (size > 0 && data[size - 1] == '\r'))
        return MR_NO_VALUE;
    return (mr_bytes){data, (size_t)size};
}

/* A tab and the digits of an int that fits a word, at the end of `room`; else no value. */
static mr_bytes second_field_of(PyObject *value, char *room, size_t size) {
    int overflows = !PyLong_CheckExact(value);
    const long long number = overflows ? 0 : PyLong_AsLongLongAndOverflow(value, &overflows);
    if (overflows) return MR_NO_VALUE;
    char *const end = room + size, *at = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do *--at = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0) *--at = '-';
    *--at = '\t';
    return mr_bytes_between(at, end);
}

/* The usual records of a text, a str or a str with a count, are spared the trip through JSON. */
static bool put_line(mr_py_emitter *self, PyObject *record) {
    char room[24];
    mr_bytes first = MR_NO_VALUE, second = mr_str("");
    if (PyUnicode_CheckExact(record)) {
        first = plain_text_of(record);
    } else if (PyTuple_CheckExact(record) && Py_SIZE(record) == 2 &&
               PyUnicode_CheckExact(PyTuple_GetItem(record, 0))) {
        first = plain_text_of(PyTuple_GetItem(record, 0));
        second = second_field_of(PyTuple_GetItem(record, 1), room, sizeof room);
        if (first.data &&
            (memchr(first.data, '\t', first.size) || memchr(first.data, '\r', first.size)))
            first = MR_NO_VALUE;
    }
    if (!first.data || !second.data) return put_record(self, MR_PY_RECORD, record);
    mr_py_buffer *out = &self->channel->output.entries;
    const size_t start = out->size, size = sizeof(mr_py_entry) + first.size + second.size;
    char *entry = mr_py_reserve(out, size);
    if (!entry) return false;
    mr_put_bytes(mr_put_bytes(entry + sizeof(mr_py_entry), first), second);
    out->size += size;
    return mr_py_end_entry(self->channel, start, out->size, MR_PY_LINE, 0);
}

static bool put_output(mr_py_emitter *self, PyObject *record) {
    mr_py_output *output = &self->channel->output;
    if (self->key.data && !output->has_named_key) {
        if (!mr_py_add_entry(&output->entries, (mr_entry){.kind = MR_PY_KEY, .key = self->key}))
            return false;
        output->has_named_key = true;
    }
    return self->writes_lines ? put_line(self, record) : put_record(self, MR_PY_RECORD, record);
}

bool mr_py_reject(mr_py_emitter *emitter, unsigned output, PyObject *record) {
    return put_record(emitter, MR_PY_REJECT + output, record);
}

/* A total is a float if it has a point, so one of floats always gets one. */
static bool put_float(mr_py_buffer *out, double number) {
    if (!isfinite(number)) {
        PyErr_SetString(PyExc_ValueError, "fold cannot take nan or an infinity; use reduce");
        return false;
    }
    char *text = fabs(number) < 1e16
                     ? PyOS_double_to_string(number, 'r', 0, Py_DTSF_ADD_DOT_0, NULL)
                     : PyOS_double_to_string(number, 'f', 1, 0, NULL);
    const bool ok = text && mr_py_append(out, text, strlen(text));
    PyMem_Free(text);
    return ok;
}

/* As the decimal text that the engine folds. */
static bool put_numeral(mr_py_buffer *out, PyObject *number) {
    if (PyFloat_Check(number)) return put_float(out, PyFloat_AsDouble(number));
    if (!PyIndex_Check(number))
        return mr_py_type_error("fold takes values that are int or float, not %U", number);
    PyObject *digits = PyNumber_ToBase(number, 10);
    Py_ssize_t size;
    const char *text = digits ? PyUnicode_AsUTF8AndSize(digits, &size) : NULL;
    const bool ok = text && mr_py_append(out, text, (size_t)size);
    Py_XDECREF(digits);
    return ok;
}

static bool put_fold_key(mr_py_buffer *out, PyObject *key) {
    const size_t start = out->size;
    bool is_exact = true;
    if (!mr_py_put_key(out, key, &is_exact)) return false;
    if (is_exact) return true;
    const mr_py_trailer trailer = {(uint32_t)(out->size - start), MR_PY_TRAILER_MARK};
    return mr_py_put_spelling(out, key) && mr_py_append(out, &trailer, sizeof trailer);
}

static bool put_folded(mr_py_emitter *self, PyObject *key, PyObject *value) {
    mr_py_buffer *out = &self->channel->output.entries;
    const size_t start = out->size;
    if (!mr_py_begin_entry(out) || !put_fold_key(out, key)) return false;
    const size_t key_end = out->size;
    int overflows = 0;
    long long number = 1;
    if (self->shuffle == MR_PY_TO_FOLD) {
        overflows = !PyLong_CheckExact(value);
        if (!overflows) number = PyLong_AsLongLongAndOverflow(value, &overflows);
    }
    if (!overflows) return mr_py_end_entry(self->channel, start, key_end, MR_PY_NUMBER, number);
    return put_numeral(out, value) && mr_py_end_entry(self->channel, start, key_end, MR_PY_PAIR, 0);
}

static bool put_pair(mr_py_emitter *self, PyObject *key, PyObject *value) {
    mr_py_buffer *out = &self->channel->output.entries;
    const size_t start = out->size;
    bool is_exact = true;
    if (!mr_py_begin_entry(out) || !mr_py_put_key(out, key, &is_exact)) return false;
    const size_t key_end = out->size;
    if (self->shuffle == MR_PY_TO_SORT_IN_REVERSE)
        for (size_t i = start + sizeof(mr_py_entry); i < key_end; i++)
            out->data[i] = (char)~out->data[i];
    if (!is_exact && self->shuffle == MR_PY_TO_REDUCE && !mr_py_put_spelling(out, key))
        return false;
    return mr_py_put_value(out, value) &&
           mr_py_end_entry(self->channel, start, key_end, MR_PY_PAIR, 0);
}

/* No tuple's encoding is the start of another's, so their complements sort in reverse. */
static bool put_sorted(mr_py_emitter *self, PyObject *record) {
    PyObject *key = self->sort_key == Py_None
                        ? Py_NewRef(record)
                        : PyObject_CallFunctionObjArgs(self->sort_key, record, NULL);
    if (key && self->shuffle == MR_PY_TO_SORT_IN_REVERSE) {
        PyObject *alone = PyTuple_Pack(1, key);
        Py_DECREF(key);
        key = alone;
    }
    const bool ok = key && put_pair(self, key, record);
    Py_XDECREF(key);
    return ok;
}

static bool refuse_pair(PyObject *item) {
    if (!PyTuple_Check(item))
        return mr_py_type_error("reduce and fold take (key, value) tuples, not %U", item);
    PyErr_Format(PyExc_TypeError, "reduce and fold take (key, value) tuples, not one of %zd items",
                 PyTuple_Size(item));
    return false;
}

bool mr_py_emit(mr_py_emitter *emitter, PyObject *item) {
    if (emitter->shuffle == MR_PY_NO_SHUFFLE) return put_output(emitter, item);
    if (emitter->shuffle >= MR_PY_TO_SORT) return put_sorted(emitter, item);
    if (!(PyTuple_CheckExact(item) || PyTuple_Check(item)) || Py_SIZE(item) != 2)
        return refuse_pair(item);
    PyObject *key = PyTuple_GetItem(item, 0), *value = PyTuple_GetItem(item, 1);
    if (emitter->shuffle == MR_PY_TO_REDUCE) return put_pair(emitter, key, value);
    return put_folded(emitter, key, value);
}
