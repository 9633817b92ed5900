/* The values of pairs, as they cross a shuffle: a tag, and then sizes as varints. */
#include "value_parts.h"

// NOLINTBEGIN(misc-no-recursion): no deeper than MR_PY_MAX_DEPTH.

enum {
    SPELLING, /* Of a key. It sorts below all that can follow a whole key. */
    NONE,
    FALSE,
    TRUE,
    NATURAL,
    NEGATIVE, /* Its complement follows. */
    LONG_NATURAL,
    LONG_NEGATIVE,
    FLOAT,
    STR,
    BYTES,
    TUPLE,
    LIST,
    DICT,
    SMALL = 0x80, /* And above: an int that is so much larger. */
};
enum { VARINT_SIZE = 10 };

static bool put_head(mr_py_buffer *out, int tag, uint64_t number) {
    char *to = mr_py_reserve(out, 1 + VARINT_SIZE);
    if (!to) return false;
    *to++ = (char)tag;
    for (; number >= 0x80; number >>= 7) *to++ = (char)(number | 0x80);
    *to++ = (char)number;
    out->size = (size_t)(to - out->data);
    return true;
}

static bool put_text(mr_py_buffer *out, int tag, PyObject *value) {
    mr_py_text text;
    if (!value || !mr_py_text_of(value, &text)) return false;
    const bool is_put = put_head(out, tag, text.size) && mr_py_append(out, text.data, text.size);
    Py_XDECREF(text.copy);
    return is_put;
}

static bool put_int(mr_py_buffer *out, PyObject *value) {
    int overflow;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow) {
        PyObject *magnitude = mr_py_magnitude_of(value);
        const bool is_put = put_text(out, overflow < 0 ? LONG_NEGATIVE : LONG_NATURAL, magnitude);
        Py_XDECREF(magnitude);
        return is_put;
    }
    if (number < 0) return put_head(out, NEGATIVE, ~(uint64_t)number);
    if (number < SMALL) return mr_py_append_byte(out, SMALL + (int)number);
    return put_head(out, NATURAL, (uint64_t)number);
}

static bool put(mr_py_buffer *out, PyObject *value, int depth);

static bool put_items(mr_py_buffer *out, int tag, PyObject *items, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    if (!put_head(out, tag, (uint64_t)mr_py_length(items))) return false;
    for (Py_ssize_t i = 0; i < mr_py_length(items); i++)
        if (!put(out, mr_py_item(items, i), depth)) return false;
    return true;
}

static bool put_dict(mr_py_buffer *out, PyObject *dict, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    if (!put_head(out, DICT, (uint64_t)PyDict_Size(dict))) return false;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);)
        if (!put(out, key, depth) || !put(out, value, depth)) return false;
    return true;
}

static bool put(mr_py_buffer *out, PyObject *value, int depth) {
    if (PyLong_CheckExact(value)) return put_int(out, value);
    if (PyUnicode_CheckExact(value)) return put_text(out, STR, value);
    if (PyFloat_CheckExact(value))
        return mr_py_append_byte(out, FLOAT) &&
               mr_py_append(out, &(double){PyFloat_AsDouble(value)}, sizeof(double));
    if (value == Py_None) return mr_py_append_byte(out, NONE);
    if (PyBool_Check(value)) return mr_py_append_byte(out, value == Py_True ? TRUE : FALSE);
    if (PyBytes_CheckExact(value)) return put_text(out, BYTES, value);
    if (PyTuple_CheckExact(value)) return put_items(out, TUPLE, value, depth + 1);
    if (PyList_CheckExact(value)) return put_items(out, LIST, value, depth + 1);
    if (PyDict_CheckExact(value)) return put_dict(out, value, depth + 1);
    return mr_py_refuse_type(value);
}

bool mr_py_put_value(mr_py_buffer *out, PyObject *value) {
    return put(out, value, 0);
}

bool mr_py_put_spelling(mr_py_buffer *out, PyObject *key) {
    return mr_py_append_byte(out, SPELLING) && put(out, key, 0);
}

typedef struct {
    const char *at, *end;
} cursor;

static bool take_varint(cursor *from, uint64_t *out) {
    *out = 0;
    for (int shift = 0; from->at < from->end && shift < 64; shift += 7) {
        const uint8_t byte = (uint8_t)*from->at++;
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

static PyObject *take(cursor *from, int depth);

static PyObject *take_items(cursor *from, bool is_tuple, Py_ssize_t count, int depth) {
    PyObject *items = is_tuple ? PyTuple_New(count) : PyList_New(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = take(from, depth);
        if (!item || (is_tuple ? PyTuple_SetItem : PyList_SetItem)(items, i, item)) Py_CLEAR(items);
    }
    return items;
}

static PyObject *take_dict(cursor *from, size_t count, int depth) {
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < count; i++) {
        PyObject *key = take(from, depth);
        if (!mr_py_give_member(dict, key, key ? take(from, depth) : NULL)) Py_CLEAR(dict);
    }
    return dict;
}

/* `size` counts bytes, or items, which each take at least one. */
static PyObject *take_sized(cursor *from, int tag, size_t size, int depth) {
    if (size > (size_t)(from->end - from->at) || tag > DICT) return mr_py_refuse_damage();
    if (tag == DICT) return take_dict(from, size, depth + 1);
    if (tag >= TUPLE) return take_items(from, tag == TUPLE, (Py_ssize_t)size, depth + 1);
    const char *bytes = from->at;
    from->at += size;
    if (tag == STR) return mr_py_load_str(bytes, size);
    if (tag == BYTES) return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    return mr_py_load_magnitude(bytes, size, tag == LONG_NEGATIVE);
}

static PyObject *take_float(cursor *from) {
    double number;
    if ((size_t)(from->end - from->at) < sizeof number) return mr_py_refuse_damage();
    memcpy(&number, from->at, sizeof number);
    from->at += sizeof number;
    return PyFloat_FromDouble(number);
}

static PyObject *take(cursor *from, int depth) {
    if (from->at == from->end || depth > MR_PY_MAX_DEPTH) return mr_py_refuse_damage();
    const int tag = (uint8_t)*from->at++;
    uint64_t number;
    if (tag >= SMALL) return PyLong_FromLong(tag - SMALL);
    if (tag == NONE) Py_RETURN_NONE;
    if (tag == FALSE || tag == TRUE) return PyBool_FromLong(tag == TRUE);
    if (tag == FLOAT) return take_float(from);
    if (tag == SPELLING || !take_varint(from, &number)) return mr_py_refuse_damage();
    if (tag == NATURAL) return PyLong_FromLongLong((long long)number);
    if (tag == NEGATIVE) return PyLong_FromLongLong(~(long long)number);
    return take_sized(from, tag, number, depth);
}

// NOLINTEND(misc-no-recursion)

PyObject *mr_py_load_value(const char *value, size_t size) {
    cursor from = {value, value + size};
    if (size > 0 && *value == SPELLING) {
        from.at++;
        PyObject *key = take(&from, 0);
        if (!key) return NULL;
        Py_DECREF(key);
    }
    return take(&from, 0);
}

PyObject *mr_py_load_key_of(const char *key, size_t key_size, const char *value,
                            size_t value_size) {
    if (value_size == 0 || *value != SPELLING) return mr_py_load_key(key, key_size);
    return take(&(cursor){value + 1, value + value_size}, 0);
}
