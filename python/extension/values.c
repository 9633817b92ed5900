/* What the codecs share, and their functions for Python. */
#include "value_parts.h"

#include <stdlib.h>

char *mr_py_grow(mr_py_buffer *buffer, size_t extra) {
    const size_t capacity = 2 * buffer->size + extra + 256;
    char *data = realloc(buffer->data, capacity);
    if (!data) return (char *)PyErr_NoMemory();
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

static const char *advice_for(PyObject *value, const char *name) {
    static const char *const BY_NAME[][2] = {
        {"numpy.ndarray", "use x.tolist(), or x.tobytes()"},
        {"numpy.", "use x.item()"},
        {"torch.", "use x.tolist()"},
        {"pyarrow.", "use x.as_py(), or x.to_pylist()"},
        {"datetime.timedelta", "use x.total_seconds()"},
        {"datetime.", "use x.isoformat()"},
        {"decimal.", "use str(x), or float(x)"},
        {"set", "use sorted(x)"},
        {"frozenset", "use tuple(sorted(x))"},
        {"bytearray", "use bytes(x)"},
        {"memoryview", "use bytes(x)"},
        {"generator", "use list(x), or flat_map to make a record of each item"},
    };
    for (size_t i = 0; i < sizeof BY_NAME / sizeof *BY_NAME; i++) {
        const bool is_module = strchr(BY_NAME[i][0], '\0')[-1] == '.';
        if (strncmp(name, BY_NAME[i][0], strlen(BY_NAME[i][0]) + !is_module) == 0)
            return BY_NAME[i][1];
    }
    if (PyDict_Check(value)) return "use dict(x)";
    if (PyTuple_Check(value)) return "use tuple(x), or x._asdict() for a named one";
    if (PyUnicode_Check(value)) return "use str(x)";
    if (PyLong_Check(value)) return "use int(x)";
    if (PyObject_HasAttrString(value, "__dataclass_fields__")) return "use dataclasses.asdict(x)";
    if (PyObject_HasAttrString(value, "__iter__")) return "use list(x)";
    return "convert it, or use pickle.dumps(x)";
}

static PyObject *name_of_type(PyObject *type) {
    PyObject *module = PyObject_GetAttrString(type, "__module__");
    PyObject *name = module ? PyObject_GetAttrString(type, "__name__") : NULL;
    if (name &&
        !(PyUnicode_Check(module) && PyUnicode_CompareWithASCIIString(module, "builtins") == 0)) {
        PyObject *full = PyUnicode_FromFormat("%S.%S", module, name);
        Py_DECREF(name);
        name = full;
    }
    Py_XDECREF(module);
    return name;
}

bool mr_py_refuse_type(PyObject *value) {
    PyObject *name = name_of_type((PyObject *)Py_TYPE(value));
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    if (text)
        PyErr_Format(PyExc_TypeError,
                     "a record cannot hold a value of type %s; %s. Records are None, bool, int, "
                     "float, str, bytes, and tuples, lists and dicts of those",
                     text, advice_for(value, text));
    Py_XDECREF(name);
    return false;
}

bool mr_py_refuse_depth(void) {
    PyErr_Format(PyExc_ValueError, "a record holds itself, or passes the limit of %d levels",
                 MR_PY_MAX_DEPTH);
    return false;
}

PyObject *mr_py_refuse_damage(void) {
    PyErr_SetString(PyExc_ValueError, "an encoded key or value is damaged");
    return NULL;
}

bool mr_py_copy_text(PyObject *str, mr_py_text *out) {
    if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) return false;
    PyErr_Clear();
    PyObject *copy = PyUnicode_AsEncodedString(str, "utf-8", "surrogatepass");
    if (copy) *out = (mr_py_text){PyBytes_AsString(copy), (size_t)PyBytes_Size(copy), copy};
    return copy != NULL;
}

PyObject *mr_py_magnitude_of(PyObject *number) {
    PyObject *magnitude = PyNumber_Absolute(number), *bytes = NULL;
    PyObject *bits = magnitude ? PyObject_CallMethod(magnitude, "bit_length", NULL) : NULL;
    if (bits)
        bytes = PyObject_CallMethod(magnitude, "to_bytes", "ns", (PyLong_AsSsize_t(bits) + 7) / 8,
                                    "big");
    Py_XDECREF(bits);
    Py_XDECREF(magnitude);
    return bytes;
}

PyObject *mr_py_load_magnitude(const char *bytes, size_t size, bool is_negative) {
    PyObject *magnitude = PyObject_CallMethod((PyObject *)&PyLong_Type, "from_bytes", "y#s", bytes,
                                              (Py_ssize_t)size, "big");
    if (!magnitude || !is_negative) return magnitude;
    PyObject *number = PyNumber_Negative(magnitude);
    Py_DECREF(magnitude);
    return number;
}

static PyObject *dump(bool (*put)(mr_py_buffer *, PyObject *), PyObject *value) {
    mr_py_buffer out = {0};
    PyObject *bytes = NULL;
    if (put(&out, value)) bytes = PyBytes_FromStringAndSize(out.data, (Py_ssize_t)out.size);
    free(out.data);
    return bytes;
}

static PyObject *load(PyObject *(*from)(const char *, size_t), PyObject *bytes) {
    char *data;
    Py_ssize_t size;
    return PyBytes_AsStringAndSize(bytes, &data, &size) == 0 ? from(data, (size_t)size) : NULL;
}

static bool put_bare_key(mr_py_buffer *out, PyObject *key) {
    return mr_py_put_key(out, key, &(bool){true});
}

static PyObject *load_lines(const char *text, size_t size) {
    PyObject *records = PyList_New(0);
    for (const char *at = text, *end = text + size; records && at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        if (!line_end) line_end = end;
        if (!mr_py_give_item(records, mr_py_load_record(at, (size_t)(line_end - at))))
            Py_CLEAR(records);
        at = line_end + 1;
    }
    return records;
}

static PyObject *put_key(PyObject *module, PyObject *key) {
    return dump(put_bare_key, key);
}

static PyObject *put_value(PyObject *module, PyObject *value) {
    return dump(mr_py_put_value, value);
}

static PyObject *put_record(PyObject *module, PyObject *record) {
    return dump(mr_py_put_record, record);
}

static PyObject *load_key(PyObject *module, PyObject *bytes) {
    return load(mr_py_load_key, bytes);
}

static PyObject *load_value(PyObject *module, PyObject *bytes) {
    return load(mr_py_load_value, bytes);
}

static PyObject *load_json(PyObject *module, PyObject *bytes) {
    return load(mr_py_load_json, bytes);
}

static PyObject *load_records(PyObject *module, PyObject *bytes) {
    return load(load_lines, bytes);
}

PyMethodDef mr_py_value_functions[] = {
    {"put_key", put_key, METH_O, "Encodes a key as bytes that sort as it does."},
    {"put_value", put_value, METH_O, "Encodes a value for a shuffle."},
    {"put_record", put_record, METH_O, "Encodes a record as typed JSON, with no line end."},
    {"load_key", load_key, METH_O, "Decodes a key, or one that equals it."},
    {"load_value", load_value, METH_O, "Decodes a value."},
    {"load_json", load_json, METH_O, "Parses JSON as json.loads does."},
    {"load_records", load_records, METH_O, "Lists the records in whole lines of typed JSON."},
    {0},
};
