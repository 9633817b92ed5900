/* Keys, as bytes that sort as Python sorts them.
 *
 * Equal numbers of any type must be the same bytes, so a number is its floor, as an integer of as
 * few bytes as will do. A fraction then follows as the whole float, whose bits are made to sort.
 * Types that Python cannot compare go in the order of their tags. */
#include "value_parts.h"

#include "base/base.h"

#include <math.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than MR_PY_MAX_DEPTH.

enum {
    END, /* Of a text or a container within a key. */
    NONE,
    NEGATIVE_INFINITY = 0x16,
    LONG_NEGATIVE,
    ZERO = 0x20, /* An integer of up to eight bytes is that many above this, or below. */
    LONG_POSITIVE = 0x29,
    POSITIVE_INFINITY,
    NOT_A_NUMBER,
    STR = 0x30,
    BYTES,
    TUPLE,
    LIST,
    DICT,
    FRACTION = 0xfe, /* After an integer. */
    ESCAPE = 0xff,   /* After a text's own zero byte. */
};
enum { WORD = sizeof(uint64_t), LENGTH_SIZE = 4 };
static const uint64_t SIGN = 1ULL << 63;

typedef struct {
    mr_py_buffer *out;
    bool is_exact;
} writer;

/* Writes the tag, and the low `size` bytes with the high one first. */
static bool put_word(mr_py_buffer *out, int tag, uint64_t word, int size) {
    char *to = mr_py_reserve(out, 1 + WORD);
    if (!to) return false;
    *to++ = (char)tag;
    for (int i = size; i-- > 0;) *to++ = (char)(word >> 8 * i);
    out->size += 1 + (size_t)size;
    return true;
}

static bool put_short(mr_py_buffer *out, long long number) {
    const uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    const int size = magnitude ? WORD - __builtin_clzll(magnitude) / 8 : 0;
    if (number < 0) return put_word(out, ZERO - size, ~magnitude, size);
    return put_word(out, ZERO + size, magnitude, size);
}

static void complement(char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (char)~bytes[i];
}

static bool put_int(mr_py_buffer *out, PyObject *value) {
    int overflow;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) return put_short(out, number);
    PyObject *magnitude = mr_py_magnitude_of(value);
    if (!magnitude) return false;
    const size_t size = (size_t)PyBytes_Size(magnitude), start = out->size + 1;
    const bool is_put =
        put_word(out, overflow < 0 ? LONG_NEGATIVE : LONG_POSITIVE, size, LENGTH_SIZE) &&
        mr_py_append(out, PyBytes_AsString(magnitude), size);
    if (is_put && overflow < 0) complement(out->data + start, out->size - start);
    Py_DECREF(magnitude);
    return is_put;
}

static bool put_float(writer *self, double number) {
    if (isnan(number)) return mr_py_append_byte(self->out, NOT_A_NUMBER);
    if (isinf(number))
        return mr_py_append_byte(self->out, number < 0 ? NEGATIVE_INFINITY : POSITIVE_INFINITY);
    const double whole = floor(number);
    if (whole != number) {
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        return put_short(self->out, (long long)whole) &&
               put_word(self->out, FRACTION, number < 0 ? ~bits : bits | SIGN, WORD);
    }
    self->is_exact = false;
    PyObject *integer = PyLong_FromDouble(number);
    const bool is_put = integer && put_int(self->out, integer);
    Py_XDECREF(integer);
    return is_put;
}

static bool put_ended(mr_py_buffer *out, const char *at, const char *end) {
    for (const char *zero; (zero = memchr(at, END, (size_t)(end - at))); at = zero + 1)
        if (!mr_py_append(out, at, (size_t)(zero + 1 - at)) || !mr_py_append_byte(out, ESCAPE))
            return false;
    return mr_py_append(out, at, (size_t)(end - at)) && mr_py_append_byte(out, END);
}

/* A text that is the whole key needs no end. */
MR_HOT_INLINE bool put_text(mr_py_buffer *out, int tag, PyObject *value, int depth) {
    mr_py_text text;
    if (!mr_py_text_of(value, &text)) return false;
    const bool is_put =
        mr_py_append_byte(out, tag) && (depth > 0 ? put_ended(out, text.data, text.data + text.size)
                                                  : mr_py_append(out, text.data, text.size));
    Py_XDECREF(text.copy);
    return is_put;
}

static bool put(writer *self, PyObject *key, int depth);

static bool put_items(writer *self, int tag, PyObject *items, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    if (!mr_py_append_byte(self->out, tag)) return false;
    for (Py_ssize_t i = 0; i < mr_py_length(items); i++)
        if (!put(self, mr_py_item(items, i), depth)) return false;
    return mr_py_append_byte(self->out, END);
}

/* Equal dicts may have their members in any order, so those are sorted. */
static bool put_dict(writer *self, PyObject *dict, int depth) {
    if (depth > MR_PY_MAX_DEPTH) return mr_py_refuse_depth();
    mr_py_buffer *out = self->out;
    PyObject *members = PyList_New(0), *key, *value;
    bool is_put = members && mr_py_append_byte(out, DICT);
    const size_t start = out->size;
    for (Py_ssize_t at = 0; is_put && PyDict_Next(dict, &at, &key, &value); out->size = start)
        is_put = put(self, key, depth) && put(self, value, depth) &&
                 mr_py_give_item(members, PyBytes_FromStringAndSize(
                                              out->data + start, (Py_ssize_t)(out->size - start)));
    is_put = is_put && PyList_Sort(members) == 0;
    for (Py_ssize_t i = 0; is_put && i < mr_py_length(members); i++) {
        PyObject *member = PyList_GetItem(members, i);
        is_put = mr_py_append(out, PyBytes_AsString(member), (size_t)PyBytes_Size(member));
    }
    Py_XDECREF(members);
    self->is_exact = false;
    return is_put && mr_py_append_byte(out, END);
}

static bool put(writer *self, PyObject *key, int depth) {
    if (PyUnicode_CheckExact(key)) return put_text(self->out, STR, key, depth);
    if (PyLong_CheckExact(key)) return put_int(self->out, key);
    if (PyTuple_CheckExact(key)) return put_items(self, TUPLE, key, depth + 1);
    if (PyBytes_CheckExact(key)) return put_text(self->out, BYTES, key, depth);
    if (PyFloat_CheckExact(key)) return put_float(self, PyFloat_AsDouble(key));
    if (key == Py_None) return mr_py_append_byte(self->out, NONE);
    if (PyList_CheckExact(key)) return put_items(self, LIST, key, depth + 1);
    if (PyDict_CheckExact(key)) return put_dict(self, key, depth + 1);
    if (!PyBool_Check(key)) return mr_py_refuse_type(key);
    self->is_exact = false;
    return put_short(self->out, key == Py_True);
}

bool mr_py_put_key(mr_py_buffer *out, PyObject *key, bool *is_exact) {
    *is_exact = true;
    if (PyUnicode_CheckExact(key)) return put_text(out, STR, key, 0); /* The usual key. */
    writer self = {.out = out, .is_exact = true};
    const bool is_put = put(&self, key, 0);
    *is_exact = self.is_exact;
    return is_put;
}

typedef struct {
    const char *at, *end;
} cursor;

static bool accept(cursor *from, int byte) {
    if (from->at == from->end || (uint8_t)*from->at != byte) return false;
    from->at++;
    return true;
}

/* With `is_negative`, the bytes are complemented. */
static bool take_word(cursor *from, int size, bool is_negative, uint64_t *out) {
    if (from->end - from->at < size) return false;
    for (*out = 0; size > 0; size--) *out = *out << 8 | (uint8_t)(*from->at++ ^ -is_negative);
    return true;
}

static PyObject *take_short(cursor *from, int tag) {
    uint64_t word;
    if (!take_word(from, abs(tag - ZERO), tag < ZERO, &word)) return mr_py_refuse_damage();
    if (!accept(from, FRACTION)) return PyLong_FromLongLong((long long)(tag < ZERO ? -word : word));
    if (!take_word(from, WORD, tag < ZERO, &word)) return mr_py_refuse_damage();
    if (tag >= ZERO) word &= ~SIGN;
    double number;
    memcpy(&number, &word, sizeof number);
    return PyFloat_FromDouble(number);
}

static PyObject *take_long(cursor *from, bool is_negative) {
    uint64_t size;
    if (!take_word(from, LENGTH_SIZE, is_negative, &size) || size > (size_t)(from->end - from->at))
        return mr_py_refuse_damage();
    mr_py_buffer bytes = {0};
    if (!mr_py_append(&bytes, from->at, size)) return NULL;
    from->at += size;
    if (is_negative) complement(bytes.data, size);
    PyObject *number = mr_py_load_magnitude(bytes.data, size, is_negative);
    free(bytes.data);
    return number;
}

static PyObject *make_text(int tag, const char *text, size_t size) {
    return tag == STR ? mr_py_load_str(text, size)
                      : PyBytes_FromStringAndSize(text, (Py_ssize_t)size);
}

static PyObject *take_text(cursor *from, int tag) {
    mr_py_buffer pieces = {0};
    PyObject *text = NULL;
    for (bool goes_on = true; goes_on;) {
        const char *start = from->at, *zero = memchr(start, END, (size_t)(from->end - start));
        if (!zero) {
            mr_py_refuse_damage();
            break;
        }
        const size_t size = (size_t)(zero - start);
        from->at = zero + 1;
        goes_on = accept(from, ESCAPE);
        if (!goes_on && !pieces.data) return make_text(tag, start, size);
        if (!mr_py_append(&pieces, start, size + goes_on)) break;
        if (!goes_on) text = make_text(tag, pieces.data, pieces.size);
    }
    free(pieces.data);
    return text;
}

static PyObject *take(cursor *from, int depth);

static PyObject *take_list(cursor *from, int depth) {
    PyObject *list = PyList_New(0);
    while (list && !accept(from, END))
        if (!mr_py_give_item(list, take(from, depth))) Py_CLEAR(list);
    return list;
}

static PyObject *take_dict(cursor *from, int depth) {
    PyObject *dict = PyDict_New();
    while (dict && !accept(from, END)) {
        PyObject *key = take(from, depth);
        if (!mr_py_give_member(dict, key, key ? take(from, depth) : NULL)) Py_CLEAR(dict);
    }
    return dict;
}

static PyObject *take(cursor *from, int depth) {
    if (from->at == from->end || depth > MR_PY_MAX_DEPTH) return mr_py_refuse_damage();
    const int tag = (uint8_t)*from->at++;
    switch (tag) {
    case NONE: Py_RETURN_NONE;
    case NEGATIVE_INFINITY: return PyFloat_FromDouble(-HUGE_VAL);
    case POSITIVE_INFINITY: return PyFloat_FromDouble(HUGE_VAL);
    case NOT_A_NUMBER: return PyFloat_FromDouble((double)NAN);
    case LONG_NEGATIVE:
    case LONG_POSITIVE: return take_long(from, tag == LONG_NEGATIVE);
    case STR:
    case BYTES: return take_text(from, tag);
    case TUPLE: return mr_py_into_tuple(take_list(from, depth + 1));
    case LIST: return take_list(from, depth + 1);
    case DICT: return take_dict(from, depth + 1);
    default: return abs(tag - ZERO) <= WORD ? take_short(from, tag) : mr_py_refuse_damage();
    }
}

// NOLINTEND(misc-no-recursion)

PyObject *mr_py_load_key(const char *key, size_t size) {
    if (size > 0 && (*key == STR || *key == BYTES)) return make_text(*key, key + 1, size - 1);
    cursor from = {key, key + size};
    PyObject *equal = take(&from, 0);
    if (!equal || from.at == from.end) return equal;
    Py_DECREF(equal);
    return mr_py_load_key_of(key, 0, from.at, (size_t)(from.end - from.at));
}
