#include "output/shards/folder_name.h"

#include "base/hash.h"

#include <inttypes.h>
#include <limits.h>
#include <strings.h>
#include <utf8proc.h>

static const char MISSING[] = "__HIVE_DEFAULT_PARTITION__";
/* A tilde, which is never escaped in a value. */
static const char CUT_MARK[] = "%7E";

enum { MAX_COLUMN_SIZE = 128, KEPT_SIZE = 64 };

static bool is_special(unsigned char byte) {
    static const bool ESCAPED[256] = {
        ['"'] = true,  ['#'] = true, ['%'] = true, ['\''] = true, ['*'] = true,
        ['/'] = true,  [':'] = true, ['='] = true, ['?'] = true,  ['['] = true,
        ['\\'] = true, [']'] = true, ['^'] = true, ['{'] = true,  [0x7f] = true};
    return byte < ' ' || ESCAPED[byte];
}

/* The size of the character of UTF-8 that the text starts with, or 0 if it starts with none. */
static size_t character_size(mr_bytes text) {
    if ((unsigned char)*text.data < 0x80) return 1;
    utf8proc_int32_t point;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &point);
    return size > 0 ? (size_t)size : 0;
}

/* Stops at the first character that ends beyond `most` bytes, and returns whether it got through.
 */
static bool escape(mr_buffer *name, mr_bytes text, bool hides_first, size_t most) {
    static const char HEX[] = "0123456789ABCDEF";
    char *start = mr_buffer_reserve(name, most + 4), *to = start;
    for (const char *first = text.data; text.size > 0 && to <= start + most;) {
        const unsigned char byte = (unsigned char)*text.data;
        const size_t size = character_size(text);
        if (size == 0 || is_special(byte) || (hides_first && text.data == first)) {
            *to++ = '%';
            *to++ = HEX[byte >> 4];
            *to++ = HEX[byte & 15];
        } else {
            for (size_t i = 0; i < size; i++) *to++ = text.data[i];
        }
        text = mr_bytes_after(text, MR_MAX(size, 1));
    }
    name->size += (size_t)(to - start);
    return to <= start + most;
}

/* DuckDB takes NULL, in any case, for a missing value too. */
static bool reads_as_missing(mr_bytes text) {
    return mr_bytes_equal(text, mr_str(MISSING)) ||
           (text.size == 4 && strncasecmp(text.data, "null", 4) == 0);
}

static bool add_column(mr_buffer *name, mr_bytes column) {
    return escape(name, column, mr_bytes_start_with(column, mr_str(".")), MAX_COLUMN_SIZE);
}

void mr_folder_name_add(mr_buffer *name, mr_bytes column, mr_cell value, bool is_json) {
    if (name->size > 0) mr_buffer_append(name, mr_str("/"));
    const size_t start = name->size;
    add_column(name, column);
    mr_buffer_append(name, mr_str("="));
    const size_t value_start = name->size;
    const bool is_empty_string = is_json && value.kind == MR_CELL_EMPTY && value.text.size == 0;
    if (value.kind >= MR_CELL_EMPTY && !is_empty_string) {
        mr_buffer_append(name, mr_str(MISSING));
        return;
    }
    if (escape(name, value.text, reads_as_missing(value.text), NAME_MAX - (value_start - start)))
        return;
    const XXH128_hash_t hash = XXH3_128bits(value.text.data, value.text.size);
    name->size = value_start;
    escape(name, value.text, false, KEPT_SIZE);
    mr_buffer_printf(name, "%s%016" PRIx64 "%016" PRIx64, CUT_MARK, hash.high64, hash.low64);
}

bool mr_folder_name_is_cut(const char *name) {
    return strstr(name, CUT_MARK) != NULL;
}

bool mr_folder_name_can_hold(mr_bytes column) {
    mr_buffer name = {0};
    const bool fits = add_column(&name, column);
    mr_buffer_free(&name);
    return fits && column.size > 0;
}
