/* What the codecs of values.h share. They fail as its functions do. */
#pragma once

#include "values.h"

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Raises TypeError for a value that no record can hold, and says what to use instead. */
bool mr_py_refuse_type(PyObject *value);
/* Raises ValueError for passing MR_PY_MAX_DEPTH. */
bool mr_py_refuse_depth(void);
/* Raises ValueError for bytes that no codec wrote. */
PyObject *mr_py_refuse_damage(void);

static inline bool mr_py_append_byte(mr_py_buffer *out, int byte) {
    return mr_py_append(out, &(char){(char)byte}, 1);
}

/* The bytes of a str or of a bytes. In a str, a surrogate has the three that UTF-8 would give it.
 */
typedef struct {
    const char *data;
    size_t size;
    PyObject *copy; /* Set only if there is a surrogate. The caller releases it. */
} mr_py_text;

/* For mr_py_text_of. */
bool mr_py_copy_text(PyObject *str, mr_py_text *out);

static inline bool mr_py_text_of(PyObject *value, mr_py_text *out) {
    Py_ssize_t size;
    char *data;
    if (PyUnicode_CheckExact(value))
        data = (char *)PyUnicode_AsUTF8AndSize(value, &size);
    else
        PyBytes_AsStringAndSize(value, &data, &size);
    if (!data) return mr_py_copy_text(value, out);
    *out = (mr_py_text){data, (size_t)size, NULL};
    return true;
}

/* Loads what mr_py_text_of gave for a str. */
static inline PyObject *mr_py_load_str(const char *text, size_t size) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogatepass");
}

/* An int's magnitude as a bytes, with the high byte first. */
PyObject *mr_py_magnitude_of(PyObject *number);
/* The int that has such a magnitude. */
PyObject *mr_py_load_magnitude(const char *bytes, size_t size, bool is_negative);

/* Appends to a list, and releases the item, which is NULL if loading it failed. */
static inline bool mr_py_give_item(PyObject *list, PyObject *item) {
    const bool is_added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_added;
}

/* Likewise, for a dict. */
static inline bool mr_py_give_member(PyObject *dict, PyObject *key, PyObject *value) {
    const bool is_added = key && value && PyDict_SetItem(dict, key, value) == 0;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return is_added;
}

/* Makes a tuple of a list, and releases that. Accepts NULL. */
static inline PyObject *mr_py_into_tuple(PyObject *list) {
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

/* How many items a tuple or a list has. */
static inline Py_ssize_t mr_py_length(PyObject *items) {
    return Py_SIZE(items);
}

/* Lends one of them. */
static inline PyObject *mr_py_item(PyObject *items, Py_ssize_t index) {
    return PyTuple_CheckExact(items) ? PyTuple_GetItem(items, index) : PyList_GetItem(items, index);
}

/* Copies the bytes at the front that a JSON string holds as they are, and counts them. It may write
 * all `size`. With `to` NULL, it only counts. */
static inline size_t mr_py_copy_plain(char *to, const char *from, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i)) {
        const __m128i bytes = _mm_loadu_si128((const void *)(from + done));
        if (to) _mm_storeu_si128((void *)(to + done), bytes);
        const __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                           _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
        const int stops = _mm_movemask_epi8(_mm_or_si128(marks, controls));
        if (stops) return done + (size_t)__builtin_ctz((unsigned)stops);
    }
#endif
    for (; done < size && (uint8_t)from[done] >= ' ' && from[done] != '"' && from[done] != '\\';
         done++)
        if (to) to[done] = from[done];
    return done;
}

/* Long ints are converted this many digits at a time, since Python refuses over 4,300 at once. */
enum { MR_PY_PIECE_DIGITS = 18 };
#define MR_PY_PIECE_BASE 1000000000000000000LL
