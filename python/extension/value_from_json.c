/* Reads JSON as json.loads does, and typed JSON. */
#include "base/typed_marks.h"
#include "value_parts.h"

#include <math.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than MAX_DEPTH.

enum { MAX_DEPTH = 1024, CODE_SIZE = 6, MARK_SIZE = 3 };
enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALVES_END = 0xe000 };

typedef struct {
    const char *start, *at, *end;
    bool has_marks;
    int depth;
    mr_py_buffer text; /* The last string that had escapes. */
} parser;

static PyObject *refuse(const parser *self, const char *expected) {
    return PyErr_Format(PyExc_ValueError, "the record is not JSON: expected %s at byte %zd",
                        expected, self->at - self->start + 1);
}

/* Moves past any blanks, and gives the next byte, or 0 at the end. */
static inline char peek(parser *self) {
    for (; self->at < self->end; self->at++) {
        const char byte = *self->at;
        if (byte > ' ' || (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r'))
            return byte;
    }
    return '\0';
}

static inline bool accept(parser *self, char byte) {
    if (peek(self) != byte) return false;
    self->at++;
    return true;
}

static inline bool accept_word(parser *self, const char *word) {
    const size_t size = strlen(word);
    if ((size_t)(self->end - self->at) < size || memcmp(self->at, word, size) != 0) return false;
    self->at += size;
    return true;
}

/* Reads \uXXXX, or gives -1. */
static int code_at(const char *at, const char *end) {
    if (end - at < CODE_SIZE || at[0] != '\\' || at[1] != 'u') return -1;
    int code = 0;
    for (int i = 2; i < CODE_SIZE; i++) {
        const unsigned digit = (unsigned)(at[i] - '0'), letter = (unsigned)((at[i] | ' ') - 'a');
        if (digit > 9 && letter > 5) return -1;
        code = code << 4 | (int)(digit > 9 ? letter + 10 : digit);
    }
    return code;
}

/* Decodes an escape, and returns the end of what it wrote; NULL if there is none. */
static inline char *take_escape(parser *self, char *to) {
    static const char MEANINGS[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    static const int LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    if (self->end - self->at < 2 || *self->at != '\\') return NULL;
    if ((*to = MEANINGS[(uint8_t)self->at[1]])) {
        self->at += 2;
        return to + 1;
    }
    int code = code_at(self->at, self->end);
    if (code < 0) return NULL;
    self->at += CODE_SIZE;
    const int low = code >= HIGH_HALF && code < LOW_HALF ? code_at(self->at, self->end) : -1;
    if (low >= LOW_HALF && low < HALVES_END) {
        code = 0x10000 + ((code - HIGH_HALF) << 10) + (low - LOW_HALF);
        self->at += CODE_SIZE;
    }
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(LEADS[more] | code >> 6 * more);
    for (int left = more; left-- > 0;) *to++ = (char)(0x80 | (code >> 6 * left & 0x3f));
    return to;
}

static PyObject *parse(const char *text, size_t size, bool has_marks, int depth);

/* `text` is decoded, and starts with the mark's letter. It is overwritten. */
static PyObject *make_marked(const parser *self, char *text, size_t size) {
    const char letter = *text;
    size_t count = 0;
    for (size_t i = 1; i < size; i++) {
        unsigned byte = (uint8_t)text[i];
        if (byte >= 0x80 && i + 1 < size) byte = byte << 6 | ((uint8_t)text[++i] & 0x3f);
        text[count++] = (char)byte;
    }
    if (letter == MR_TYPED_BYTES) return PyBytes_FromStringAndSize(text, (Py_ssize_t)count);
    if (letter == MR_TYPED_STR) return mr_py_load_str(text, count);
    if (letter == MR_TYPED_NAME) return parse(text, count, true, self->depth + 1);
    return mr_py_refuse_damage();
}

static PyObject *take_escaped(parser *self) {
    const bool is_marked = self->has_marks && code_at(self->at, self->end) == HALVES_END - 1;
    char *const text = mr_py_reserve(&self->text, (size_t)(self->end - self->at)), *to = text;
    if (!text) return NULL;
    for (;;) {
        const size_t size = mr_py_copy_plain(to, self->at, (size_t)(self->end - self->at));
        self->at += size;
        to += size;
        if (self->at < self->end && *self->at == '"') break;
        if (!(to = take_escape(self, to))) return refuse(self, "an escape or a string's end");
    }
    self->at++;
    const size_t size = (size_t)(to - text);
    if (is_marked && size > MARK_SIZE) return make_marked(self, text + MARK_SIZE, size - MARK_SIZE);
    return mr_py_load_str(text, size);
}

/* Records repeat their names, and a str that is used again has its hash already. */
static PyObject *make_name(const char *text, size_t size) {
    enum { SLOTS = 1024, LONGEST = 55 };
    static struct {
        PyObject *name;
        uint8_t size;
        char text[LONGEST];
    } cache[SLOTS];
    if (size > LONGEST) return mr_py_load_str(text, size);
    size_t slot = size;
    for (size_t i = 0; i < size; i++) slot = 31 * slot + (uint8_t)text[i];
    slot %= SLOTS;
    if (!cache[slot].name || cache[slot].size != size ||
        memcmp(cache[slot].text, text, size) != 0) {
        PyObject *name = mr_py_load_str(text, size);
        if (!name) return NULL;
        Py_XDECREF(cache[slot].name);
        cache[slot].name = name;
        cache[slot].size = (uint8_t)size;
        memcpy(cache[slot].text, text, size);
    }
    return Py_NewRef(cache[slot].name);
}

/* The opening quote has been taken. */
static inline PyObject *take_string(parser *self, bool is_name) {
    const char *text = self->at;
    const size_t size = mr_py_copy_plain(NULL, text, (size_t)(self->end - text));
    if (text + size == self->end || text[size] != '"') return take_escaped(self);
    self->at += size + 1;
    return is_name ? make_name(text, size) : mr_py_load_str(text, size);
}

/* Adds the digits to *number, which may wrap, and counts them. */
static inline size_t take_digits(parser *self, uint64_t *number) {
    const char *start = self->at;
    for (; self->at < self->end && (uint8_t)(*self->at - '0') < 10; self->at++)
        *number = *number * 10 + (uint64_t)(*self->at - '0');
    return (size_t)(self->at - start);
}

static PyObject *make_long_int(const char *digits, size_t count, bool is_negative) {
    PyObject *base = PyLong_FromLongLong(MR_PY_PIECE_BASE);
    PyObject *number = base ? PyLong_FromLong(0) : NULL;
    while (number && count > 0) {
        long long piece = 0;
        do piece = piece * 10 + (*digits++ - '0');
        while (--count % MR_PY_PIECE_DIGITS > 0);
        PyObject *shifted = PyNumber_Multiply(number, base);
        PyObject *low = shifted ? PyLong_FromLongLong(is_negative ? -piece : piece) : NULL;
        Py_DECREF(number);
        number = low ? PyNumber_Add(shifted, low) : NULL;
        Py_XDECREF(low);
        Py_XDECREF(shifted);
    }
    Py_XDECREF(base);
    return number;
}

static PyObject *make_float(parser *self, const char *start) {
    const size_t size = (size_t)(self->at - start);
    char *text = mr_py_reserve(&self->text, size + 1);
    if (!text) return NULL;
    memcpy(text, start, size);
    text[size] = '\0';
    const double number = PyOS_string_to_double(text, NULL, NULL);
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(number);
}

static PyObject *take_number(parser *self) {
    /* So many digits, and each of these powers, are exact, so their quotient is rounded rightly. */
    enum { EXACT_DIGITS = 15 };
    static const double POWERS[EXACT_DIGITS] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    const char *start = self->at;
    const bool is_negative = accept_word(self, "-");
    if (accept_word(self, "Infinity"))
        return PyFloat_FromDouble(is_negative ? -HUGE_VAL : HUGE_VAL);
    uint64_t units = 0;
    const size_t whole = accept_word(self, "0") ? 1 : take_digits(self, &units);
    if (whole == 0) return refuse(self, "a value");
    size_t decimals = 0;
    if (accept_word(self, ".") && (decimals = take_digits(self, &units)) == 0)
        return refuse(self, "a digit");
    if (accept_word(self, "e") || accept_word(self, "E")) {
        if (!accept_word(self, "+")) accept_word(self, "-");
        return take_digits(self, &units) > 0 ? make_float(self, start) : refuse(self, "a digit");
    }
    if (decimals > 0 && whole + decimals > EXACT_DIGITS) return make_float(self, start);
    if (decimals > 0)
        return PyFloat_FromDouble((double)units / POWERS[decimals] * (is_negative ? -1 : 1));
    if (whole > MR_PY_PIECE_DIGITS) return make_long_int(start + is_negative, whole, is_negative);
    return PyLong_FromLongLong(is_negative ? -(long long)units : (long long)units);
}

static PyObject *take(parser *self);

/* Returns the container if `last` comes next, and else releases it. Accepts NULL. */
static PyObject *end_with(parser *self, char last, PyObject *container) {
    if (!container || accept(self, last)) return container;
    Py_DECREF(container);
    return refuse(self, last == ']' ? "a comma or ]" : "a comma or }");
}

static PyObject *take_array(parser *self) {
    PyObject *list = PyList_New(0);
    if (!list || accept(self, ']')) return list;
    do {
        if (self->has_marks && accept_word(self, MR_TYPED_TUPLE_MARK))
            return end_with(self, ']', mr_py_into_tuple(list));
        if (!mr_py_give_item(list, take(self))) Py_CLEAR(list);
    } while (list && accept(self, ','));
    return end_with(self, ']', list);
}

static PyObject *take_object(parser *self) {
    PyObject *dict = PyDict_New();
    if (!dict || accept(self, '}')) return dict;
    do {
        PyObject *name = accept(self, '"') ? take_string(self, true) : refuse(self, "a name");
        PyObject *value = NULL;
        if (name) value = accept(self, ':') ? take(self) : refuse(self, "a colon");
        if (!mr_py_give_member(dict, name, value)) Py_CLEAR(dict);
    } while (dict && accept(self, ','));
    return end_with(self, '}', dict);
}

static PyObject *take(parser *self) {
    const char first = peek(self);
    if (accept(self, '"')) return take_string(self, false);
    if (first == '[' || first == '{') {
        if (self->depth >= MAX_DEPTH)
            return PyErr_Format(PyExc_ValueError, "the JSON passes the limit of %d levels",
                                MAX_DEPTH);
        self->at++;
        self->depth++;
        PyObject *container = first == '[' ? take_array(self) : take_object(self);
        self->depth--;
        return container;
    }
    if (accept_word(self, "null")) Py_RETURN_NONE;
    if (accept_word(self, "true")) Py_RETURN_TRUE;
    if (accept_word(self, "false")) Py_RETURN_FALSE;
    if (accept_word(self, "NaN")) return PyFloat_FromDouble((double)NAN);
    return take_number(self);
}

/* Frees the parser, and returns the value if nothing follows it. Accepts NULL. */
static PyObject *finish(parser *self, PyObject *value) {
    free(self->text.data);
    peek(self);
    if (!value || self->at == self->end) return value;
    Py_DECREF(value);
    return refuse(self, "the end");
}

static PyObject *parse(const char *text, size_t size, bool has_marks, int depth) {
    parser self = {
        .start = text, .at = text, .end = text + size, .has_marks = has_marks, .depth = depth};
    return finish(&self, take(&self));
}

// NOLINTEND(misc-no-recursion)

PyObject *mr_py_load_json(const char *text, size_t size) {
    return parse(text, size, false, 0);
}

static PyObject *take_pair(parser *self) {
    PyObject *key = take(self), *value = NULL;
    if (key) value = accept_word(self, ",\"value\":") ? take(self) : refuse(self, "a value");
    PyObject *pair = value ? PyTuple_Pack(2, key, value) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return pair;
}

static PyObject *take_numbered(parser *self) {
    PyObject *members = take_object(self);
    PyObject *items = members ? PyDict_Values(members) : NULL;
    Py_XDECREF(members);
    return mr_py_into_tuple(items);
}

PyObject *mr_py_load_record(const char *text, size_t size) {
    parser self = {.start = text, .at = text, .end = text + size, .has_marks = true};
    if (!accept_word(&self, MR_TYPED_WRAPPER)) return finish(&self, take(&self));
    if (accept_word(&self, "\"line\":") || accept_word(&self, "\"value\":"))
        return finish(&self, end_with(&self, '}', take(&self)));
    if (accept_word(&self, "\"key\":"))
        return finish(&self, end_with(&self, '}', take_pair(&self)));
    return finish(&self, take_numbered(&self));
}
