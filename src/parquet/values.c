#include "parquet/values.h"

#include "base/base64.h"
#include "parquet/integers.h"
#include "parquet/scalar_text.h"
#include "parquet/value_type.h"

#include <math.h>

typedef struct ArrowArray array;

/* From here on, `at` is a row plus its array's offset. */

MR_HOT_INLINE bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at >> 3] >> (at & 7) & 1;
}

MR_HOT_INLINE bool is_null(const mr_value_type *type, const array *values, int64_t at) {
    if (type->kind == NOTHING) return true;
    return values->null_count != 0 && values->buffers[0] && !bit_at(values->buffers[0], at);
}

MR_HOT_INLINE int64_t signed_at(const void *buffer, size_t size, int64_t at) {
    if (size == 8) return ((const int64_t *)buffer)[at];
    if (size == 4) return ((const int32_t *)buffer)[at];
    return size == 2 ? ((const int16_t *)buffer)[at] : ((const int8_t *)buffer)[at];
}

MR_HOT_INLINE uint64_t unsigned_at(const void *buffer, size_t size, int64_t at) {
    return (uint64_t)signed_at(buffer, size, at) & UINT64_MAX >> (64 - 8 * size);
}

static float from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float size = fraction ? NAN : INFINITY;
    if (exponent < 31)
        size = ldexpf((float)(exponent ? fraction + 1024 : fraction), MR_MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

MR_HOT_INLINE char *put_scalar(char *to, const mr_value_type *type, const void *data, int64_t at) {
    enum { MS_PER_DAY = 86400000 };
    const size_t size = type->size;
    switch (type->kind) {
    case SIGNED: return mr_put_signed(to, signed_at(data, size, at));
    case UNSIGNED: return mr_put_unsigned(to, unsigned_at(data, size, at));
    case FLOAT:
        if (size == 8) return mr_put_double(to, ((const double *)data)[at]);
        if (size == 4) return mr_put_float(to, ((const float *)data)[at]);
        return mr_put_float(to, from_half(unsigned_at(data, size, at)));
    case DECIMAL:
        return mr_put_scaled(to, (const char *)data + (size_t)at * size, size, type->decimals);
    case BOOLEAN: return mr_put_bytes(to, bit_at(data, at) ? mr_str("true") : mr_str("false"));
    case DATE: return mr_put_date(to, signed_at(data, size, at) / (size == 8 ? MS_PER_DAY : 1));
    case TIME: return mr_put_time(to, unsigned_at(data, size, at), type->decimals);
    case TIMESTAMP:
        to = mr_put_timestamp(to, signed_at(data, size, at), type->decimals);
        *to = 'Z';
        return to + type->is_utc;
    default: return mr_put_uuid(to, (const uint8_t *)data + (size_t)at * size);
    }
}

MR_HOT_INLINE char *reserve(mr_buffer *out, size_t size) {
    if (MR_LIKELY(size < out->capacity - out->size)) return out->data + out->size;
    return mr_buffer_reserve(out, size);
}

MR_HOT_INLINE void end_at(mr_buffer *out, const char *end) {
    out->size = (size_t)(end - out->data);
}

MR_HOT_INLINE void append(mr_buffer *out, mr_bytes bytes) {
    end_at(out, mr_put_bytes(reserve(out, bytes.size), bytes));
}

MR_HOT_INLINE mr_bytes bytes_at(const mr_value_type *type, const array *values, int64_t at) {
    enum { MAX_INLINE_SIZE = 12 };
    if (type->layout == OFFSETS) {
        const int64_t start = signed_at(values->buffers[1], type->size, at);
        const int64_t end = signed_at(values->buffers[1], type->size, at + 1);
        if (start == end) return mr_str("");
        return (mr_bytes){(const char *)values->buffers[2] + start, (size_t)(end - start)};
    }
    const char *own = (const char *)values->buffers[1] + (size_t)at * type->size;
    if (type->layout == FIXED) return (mr_bytes){own, type->size};
    struct {
        uint32_t size, prefix, buffer, offset;
    } view;
    memcpy(&view, own, sizeof view);
    if (view.size <= MAX_INLINE_SIZE) return (mr_bytes){own + sizeof view.size, view.size};
    return (mr_bytes){(const char *)values->buffers[2 + view.buffer] + view.offset, view.size};
}

/* How many bytes at the front need no escape. */
static size_t plain_size(mr_bytes text) {
    typedef uint8_t block __attribute__((vector_size(16)));
    size_t size = 0;
    for (block bytes; size + sizeof bytes <= text.size; size += sizeof bytes) {
        memcpy(&bytes, text.data + size, sizeof bytes);
        const block special = (block)((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        uint64_t halves[2];
        memcpy(halves, &special, sizeof halves);
        if (halves[0]) return size + (size_t)__builtin_ctzll(halves[0]) / 8;
        if (halves[1]) return size + 8 + (size_t)__builtin_ctzll(halves[1]) / 8;
    }
    while (size < text.size && (uint8_t)text.data[size] >= ' ' && text.data[size] != '"' &&
           text.data[size] != '\\')
        size++;
    return size;
}

void mr_write_json_string(mr_bytes text, mr_buffer *out) {
    static const char LETTERS[] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    append(out, mr_str("\""));
    for (;;) {
        const size_t size = plain_size(text);
        append(out, (mr_bytes){text.data, size});
        if (size == text.size) break;
        const uint8_t byte = (uint8_t)text.data[size];
        if (LETTERS[byte])
            append(out, (mr_bytes){(const char[]){'\\', LETTERS[byte]}, 2});
        else
            mr_buffer_printf(out, "\\u%04x", byte);
        text = mr_bytes_after(text, size + 1);
    }
    append(out, mr_str("\""));
}

/* Appends a scalar's or a string's own text, with no quotes and no escapes. */
MR_HOT_INLINE void write_bare(const mr_value_type *type, const array *values, int64_t at,
                              mr_buffer *out) {
    if (is_scalar(type->kind))
        end_at(out, put_scalar(reserve(out, MR_SCALAR_TEXT_SIZE), type, values->buffers[1], at));
    else if (type->kind == TEXT)
        append(out, bytes_at(type, values, at));
    else
        mr_append_base64(out, bytes_at(type, values, at));
}

/* The rows of its child that a list or a map holds. */
static void find_elements(const mr_value_type *type, const array *values, int64_t at,
                          int64_t *first, int64_t *end) {
    if (type->layout == FIXED) {
        *first = at * (int64_t)type->size;
        *end = *first + (int64_t)type->size;
        return;
    }
    *first = signed_at(values->buffers[1], type->size, at);
    *end = type->layout == OFFSETS ? signed_at(values->buffers[1], type->size, at + 1)
                                   : *first + signed_at(values->buffers[2], type->size, at);
}

/* Returns false if the index lies outside the dictionary. */
MR_HOT_INLINE bool find_entry(const mr_value_type *type, const array *values, int64_t at,
                              int64_t *entry) {
    *entry = (int64_t)unsigned_at(values->buffers[1], type->size, at);
    return *entry >= 0 && *entry < values->dictionary->length;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the type.
static bool write_entry(const mr_value_type *type, const array *entries, int64_t row,
                        mr_buffer *out) {
    const int64_t at = row + entries->offset;
    if (!mr_write_value(type->children[0], entries->children[0], at, out)) return false;
    append(out, mr_str(":"));
    return mr_write_value(type->children[1], entries->children[1], at, out);
}

static bool write_elements(const mr_value_type *type, const array *values, int64_t at,
                           mr_buffer *out) {
    const bool is_map = type->kind == MAP;
    int64_t first, end;
    find_elements(type, values, at, &first, &end);
    append(out, mr_str(is_map ? "{" : "["));
    for (int64_t row = first; row < end; row++) {
        if (row > first) append(out, mr_str(","));
        if (!(is_map ? write_entry : mr_write_value)(*type->children, *values->children, row, out))
            return false;
    }
    append(out, mr_str(is_map ? "}" : "]"));
    return true;
}

static bool write_members(const mr_value_type *type, const array *values, int64_t at,
                          mr_buffer *out) {
    append(out, mr_str("{"));
    for (size_t i = 0; i < type->child_count; i++) {
        if (i > 0) append(out, mr_str(","));
        append(out, mr_buffer_bytes(&type->children[i]->label));
        if (!mr_write_value(type->children[i], values->children[i], at, out)) return false;
    }
    append(out, mr_str("}"));
    return true;
}

bool mr_write_value(const mr_value_type *type, const array *values, int64_t row, mr_buffer *out) {
    const int64_t at = row + values->offset;
    if (row >= values->length) return false;
    if (is_null(type, values, at)) {
        append(out, mr_str("null"));
    } else if (type->dictionary) {
        return find_entry(type, values, at, &row) &&
               mr_write_value(type->dictionary, values->dictionary, row, out);
    } else if (type->kind == TEXT) {
        mr_write_json_string(bytes_at(type, values, at), out);
    } else if (type->kind > BINARY) {
        return (type->kind == STRUCT ? write_members : write_elements)(type, values, at, out);
    } else {
        if (is_string(type->kind)) append(out, mr_str("\""));
        write_bare(type, values, at, out);
        if (is_string(type->kind)) append(out, mr_str("\""));
    }
    return true;
}
// NOLINTEND(misc-no-recursion)

/* Returns MR_CELL_ABSENT if the value is damaged. */
MR_HOT_INLINE mr_cell_kind write_cell(const mr_value_type *type, const array *values, int64_t row,
                                      mr_buffer *out) {
    const size_t start = out->size;
    if (is_null(type, values, row + values->offset)) return MR_CELL_NULL;
    if (type->dictionary) {
        if (!find_entry(type, values, row + values->offset, &row)) return MR_CELL_ABSENT;
        type = type->dictionary;
        values = values->dictionary;
        if (is_null(type, values, row + values->offset)) return MR_CELL_NULL;
    }
    if (!is_number(type->kind) && !is_string(type->kind))
        return mr_write_value(type, values, row, out) ? MR_CELL_JSON : MR_CELL_ABSENT;
    write_bare(type, values, row + values->offset, out);
    if (is_number(type->kind)) return out->data[start] == 'N' ? MR_CELL_NULL : MR_CELL_NUMBER;
    return out->size > start ? MR_CELL_TEXT : MR_CELL_EMPTY;
}

MR_HOT_INLINE bool write_cells(const mr_value_type *type, const array *values, mr_buffer *out,
                               uint32_t *ends, uint8_t *kinds) {
    for (int64_t row = 0; row < values->length; row++) {
        const mr_cell_kind kind = write_cell(type, values, row, out);
        if (kind == MR_CELL_ABSENT) return false;
        kinds[row] = (uint8_t)kind;
        ends[row] = (uint32_t)out->size;
    }
    return true;
}

/* Has the compiler make a loop for one type, with no choices left in it. */
#define WRITE_CELLS_IF(wanted_kind, wanted_layout, wanted_size)                                    \
    if (type->kind == (wanted_kind) && type->layout == (wanted_layout) &&                          \
        type->size == (wanted_size) && !type->dictionary)                                          \
    return write_cells(&(const mr_value_type){(wanted_kind), (wanted_layout), (wanted_size)},      \
                       &own, out, ends, kinds)

bool mr_write_cells(const mr_value_type *type, const array *values, mr_buffer *out, uint32_t *ends,
                    uint8_t *kinds) {
    const array own = *values;
    WRITE_CELLS_IF(SIGNED, FIXED, 4);
    WRITE_CELLS_IF(SIGNED, FIXED, 8);
    WRITE_CELLS_IF(FLOAT, FIXED, 8);
    WRITE_CELLS_IF(TEXT, OFFSETS, 4);
    return write_cells(type, values, out, ends, kinds);
}

/* With its point, and a 0 before that, such a number has at most MR_DECIMAL_DIGITS bytes. */
enum { MAX_SHORT_SCALE = MR_DECIMAL_DIGITS - 2 };
static const int64_t SHORT_LIMIT = 100000000000000000;

MR_HOT_INLINE bool find_decimal(family kind, size_t size, const void *data, int64_t at,
                                mr_decimal *out) {
    if (kind == FLOAT) return mr_double_as_decimal(((const double *)data)[at], out);
    if (size == sizeof(mr_int128)) {
        if (!mr_fits_word((const char *)data + (size_t)at * size, &out->units)) return false;
    } else if (kind == UNSIGNED) {
        out->units = (int64_t)MR_MIN(unsigned_at(data, size, at), (uint64_t)SHORT_LIMIT);
    } else {
        out->units = signed_at(data, size, at);
    }
    return out->units < SHORT_LIMIT && out->units > -SHORT_LIMIT;
}

MR_HOT_INLINE bool write_numbers(family kind, size_t size, int scale, const array values,
                                 int64_t *units, uint8_t *scales) {
    const void *present = values.null_count != 0 ? values.buffers[0] : NULL;
    const void *data = values.buffers[1];
    for (int64_t row = 0, at = values.offset; row < values.length; row++, at++) {
        mr_decimal number = {0, (unsigned)scale};
        if (present && !bit_at(present, at))
            number.scale = MR_MISSING_SCALE;
        else if (!find_decimal(kind, size, data, at, &number))
            return false;
        units[row] = number.units;
        scales[row] = (uint8_t)number.scale;
    }
    return true;
}

bool mr_write_numbers(const mr_value_type *type, const array *values, int64_t *units,
                      uint8_t *scales) {
    const size_t size = type->size;
    const int scale = type->decimals;
    if (!is_number(type->kind) || type->dictionary || scale > MAX_SHORT_SCALE) return false;
    if (type->kind == FLOAT)
        return size == sizeof(double) && write_numbers(FLOAT, size, 0, *values, units, scales);
    if (type->kind == UNSIGNED) return write_numbers(UNSIGNED, size, 0, *values, units, scales);
    /* The usual sizes get loops of their own. */
    if (size == 16) return write_numbers(SIGNED, 16, scale, *values, units, scales);
    if (size == 8) return write_numbers(SIGNED, 8, scale, *values, units, scales);
    return size < 8 && write_numbers(SIGNED, size, scale, *values, units, scales);
}

/* The compiler makes vector code of a loop whose length it knows. */
static uint32_t largest_of(const uint32_t *codes, size_t count) {
    enum { BLOCK = 64 };
    uint32_t most = 0;
    for (; count >= BLOCK; count -= BLOCK, codes += BLOCK)
        for (size_t i = 0; i < BLOCK; i++) most = MR_MAX(most, codes[i]);
    for (size_t i = 0; i < count; i++) most = MR_MAX(most, codes[i]);
    return most;
}

bool mr_write_codes(const mr_value_type *type, const array *values, uint32_t *codes) {
    if (type->size == sizeof *codes && values->null_count == 0) {
        const uint32_t *given = (const uint32_t *)values->buffers[1] + values->offset;
        memcpy(codes, given, (size_t)values->length * sizeof *codes);
        return largest_of(codes, (size_t)values->length) < values->dictionary->length;
    }
    for (int64_t row = 0; row < values->length; row++) {
        int64_t entry = values->dictionary->length;
        const int64_t at = row + values->offset;
        if (!is_null(type, values, at) && !find_entry(type, values, at, &entry)) return false;
        codes[row] = (uint32_t)entry;
    }
    return true;
}
