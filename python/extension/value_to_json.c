/* Writes records as typed JSON. */
#include "base/typed_marks.h"
#include "value_parts.h"

#include <math.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than MR_PY_MAX_DEPTH.

enum { ESCAPE_SIZE = 6, STRETCH = 4096, INT_SIZE = 20 };

static inline bool put_word(mr_py_buffer *out, const char *word) {
    return mr_py_append(out, word, strlen(word));
}

static char *write_escape(char *to, unsigned code) {
    static const char LETTERS[0x80] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    *to++ = '\\';
    if (code < sizeof LETTERS && LETTERS[code]) {
        *to++ = LETTERS[code];
        return to;
    }
    *to++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4) *to++ = "0123456789abcdef"[code >> shift & 0xf];
    return to;
}

/* Appends UTF-8 as the inside of a string. */
static inline bool put_escaped(mr_py_buffer *out, const char *at, const char *end) {
    while (at < end) {
        const char *pause = end - at > STRETCH ? at + STRETCH : end;
        char *to = mr_py_reserve(out, ESCAPE_SIZE * (size_t)(pause - at));
        if (!to) return false;
        while (at < pause) {
            const size_t size = mr_py_copy_plain(to, at, (size_t)(pause - at));
            at += size;
            to += size;
            if (at < pause) to = write_escape(to, (uint8_t)*at++);
        }
        out->size = (size_t)(to - out->data);
    }
    return true;
}

/* Appends a marked string that has a character for each byte. */
static bool put_marked(mr_py_buffer *out, char letter, const char *bytes, size_t size) {
    if (!put_word(out, MR_TYPED_MARK) || !mr_py_append_byte(out, letter)) return false;
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = (uint8_t)bytes[i];
        char *to = mr_py_reserve(out, ESCAPE_SIZE);
        if (!to) return false;
        if (byte >= 0x80) {
            *to++ = (char)(0xc0 | byte >> 6);
            *to++ = (char)(0x80 | (byte & 0x3f));
        } else if (byte < ' ' || byte == '"' || byte == '\\') {
            to = write_escape(to, byte);
        } else {
            *to++ = (char)byte;
        }
        out->size = (size_t)(to - out->data);
    }
    return mr_py_append_byte(out, '"');
}

/* The surrogate at the front of a str's text, or 0. */
static unsigned surrogate_at(const char *at, const char *end) {
    const uint8_t *bytes = (const uint8_t *)at;
    if (end - at < 3 || bytes[0] != 0xed || bytes[1] < 0xa0) return 0;
    return 0xd000u | (bytes[1] & 0x3fu) << 6 | (bytes[2] & 0x3fu);
}

/* JSON joins two halves of a pair, and U+DFFF could be taken for a mark. */
static bool needs_mark(const char *at, const char *end) {
    for (; at < end; at++) {
        const unsigned code = surrogate_at(at, end);
        if (code == 0xdfff || (code && code < 0xdc00 && surrogate_at(at + 3, end) >= 0xdc00))
            return true;
    }
    return false;
}

static bool put_with_surrogates(mr_py_buffer *out, const char *text, const char *end) {
    if (needs_mark(text, end)) return put_marked(out, MR_TYPED_STR, text, (size_t)(end - text));
    if (!mr_py_append_byte(out, '"')) return false;
    for (const char *at = text; at < end; at++) {
        const unsigned code = surrogate_at(at, end);
        if (!code) continue;
        char escape[ESCAPE_SIZE];
        write_escape(escape, code);
        if (!put_escaped(out, text, at) || !mr_py_append(out, escape, sizeof escape)) return false;
        text = at + 3;
    }
    return put_escaped(out, text, end) && mr_py_append_byte(out, '"');
}

static bool put_str(mr_py_buffer *out, PyObject *str) {
    mr_py_text text;
    if (!mr_py_text_of(str, &text)) return false;
    if (!text.copy)
        return mr_py_append_byte(out, '"') && put_escaped(out, text.data, text.data + text.size) &&
               mr_py_append_byte(out, '"');
    const bool is_put = put_with_surrogates(out, text.data, text.data + text.size);
    Py_DECREF(text.copy);
    return is_put;
}

static bool put_bytes(mr_py_buffer *out, PyObject *bytes) {
    return put_marked(out, MR_TYPED_BYTES, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
}

static bool put_digits(mr_py_buffer *out, uint64_t number, size_t least) {
    char digits[INT_SIZE];
    size_t count = 0;
    for (; number > 0 || count < least; number /= 10)
        digits[INT_SIZE - ++count] = (char)('0' + number % 10);
    return mr_py_append(out, digits + INT_SIZE - count, count);
}

/* Lists an int's digits in the base MR_PY_PIECE_BASE, with the lowest first. */
static PyObject *cut_into_pieces(PyObject *number) {
    PyObject *pieces = PyList_New(0), *base = PyLong_FromLongLong(MR_PY_PIECE_BASE);
    PyObject *rest = pieces && base ? PyNumber_Absolute(number) : NULL;
    while (rest && PyObject_IsTrue(rest)) {
        PyObject *both = PyNumber_Divmod(rest, base);
        Py_CLEAR(rest);
        if (both && PyList_Append(pieces, PyTuple_GetItem(both, 1)) == 0)
            rest = Py_NewRef(PyTuple_GetItem(both, 0));
        Py_XDECREF(both);
    }
    if (!rest) Py_CLEAR(pieces);
    Py_XDECREF(rest);
    Py_XDECREF(base);
    return pieces;
}

static bool put_int(mr_py_buffer *out, PyObject *value) {
    int overflow;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if ((overflow ? overflow : number) < 0 && !mr_py_append_byte(out, '-')) return false;
    if (!overflow) return put_digits(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 1);
    PyObject *pieces = cut_into_pieces(value);
    bool is_put = pieces != NULL;
    for (Py_ssize_t count = pieces ? mr_py_length(pieces) : 0, i = count; is_put && i-- > 0;)
        is_put = put_digits(out, PyLong_AsUnsignedLongLong(PyList_GetItem(pieces, i)),
                            i + 1 == count ? 1 : MR_PY_PIECE_DIGITS);
    Py_XDECREF(pieces);
    return is_put;
}

static bool put_float(mr_py_buffer *out, double number) {
    if (isnan(number)) return put_word(out, "NaN");
    if (isinf(number)) return put_word(out, number < 0 ? "-Infinity" : "Infinity");
    char *text = PyOS_double_to_string(number, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    const bool is_put = text && put_word(out, text);
    PyMem_Free(text);
    return is_put;
}

static bool put(mr_py_buffer *out, PyObject *value, int depth);

static bool put_items(mr_py_buffer *out, PyObject *items, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    if (!mr_py_append_byte(out, '[')) return false;
    for (Py_ssize_t i = 0; i < mr_py_length(items); i++)
        if ((i > 0 && !mr_py_append_byte(out, ',')) || !put(out, mr_py_item(items, i), depth))
            return false;
    if (PyList_CheckExact(items)) return mr_py_append_byte(out, ']');
    return (mr_py_length(items) == 0 || mr_py_append_byte(out, ',')) &&
           put_word(out, MR_TYPED_TUPLE_MARK "]");
}

static bool put_name(mr_py_buffer *out, PyObject *key, int depth) {
    if (PyUnicode_CheckExact(key)) return put_str(out, key);
    if (PyBytes_CheckExact(key)) return put_bytes(out, key);
    mr_py_buffer json = {0};
    const bool is_put =
        put(&json, key, depth) && put_marked(out, MR_TYPED_NAME, json.data, json.size);
    free(json.data);
    return is_put;
}

static bool put_dict(mr_py_buffer *out, PyObject *dict, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    PyObject *key, *value;
    char before = '{';
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value); before = ',')
        if (!mr_py_append_byte(out, before) || !put_name(out, key, depth) ||
            !mr_py_append_byte(out, ':') || !put(out, value, depth))
            return false;
    return before == '{' ? put_word(out, "{}") : mr_py_append_byte(out, '}');
}

static bool put(mr_py_buffer *out, PyObject *value, int depth) {
    if (PyUnicode_CheckExact(value)) return put_str(out, value);
    if (PyLong_CheckExact(value)) return put_int(out, value);
    if (PyFloat_CheckExact(value)) return put_float(out, PyFloat_AsDouble(value));
    if (PyDict_CheckExact(value)) return put_dict(out, value, depth + 1);
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value))
        return put_items(out, value, depth + 1);
    if (value == Py_None) return put_word(out, "null");
    if (PyBool_Check(value)) return put_word(out, value == Py_True ? "true" : "false");
    if (PyBytes_CheckExact(value)) return put_bytes(out, value);
    return mr_py_refuse_type(value);
}

// NOLINTEND(misc-no-recursion)

static bool put_wrapped(mr_py_buffer *out, PyObject *record) {
    const Py_ssize_t count = PyTuple_CheckExact(record) ? mr_py_length(record) : 0;
    if (count == 0) return put_word(out, "\"value\":") && put(out, record, 0);
    if (count == 2)
        return put_word(out, "\"key\":") && put(out, PyTuple_GetItem(record, 0), 1) &&
               put_word(out, ",\"value\":") && put(out, PyTuple_GetItem(record, 1), 1);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!put_word(out, i > 0 ? ",\"" : "\"") || !put_digits(out, (uint64_t)i + 1, 1) ||
            !put_word(out, "\":") || !put(out, PyTuple_GetItem(record, i), 1))
            return false;
    return true;
}

bool mr_py_put_record(mr_py_buffer *out, PyObject *record) {
    if (PyUnicode_CheckExact(record))
        return put_word(out, MR_TYPED_LINE) && put_str(out, record) && mr_py_append_byte(out, '}');
    if (PyDict_CheckExact(record)) return put_dict(out, record, 1);
    return put_word(out, MR_TYPED_WRAPPER) && put_wrapped(out, record) &&
           mr_py_append_byte(out, '}');
}
