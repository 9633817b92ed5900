#include "format/cell_key.h"

enum { BETWEEN_CELLS = 0, KIND = 1, ESCAPE = 2, FIRST_LETTER = 'a' };

static size_t count_escapes(mr_bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += (unsigned char)text.data[i] <= '\n';
    return count;
}

static char *put_escaped(char *to, mr_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        const bool is_low = (unsigned char)text.data[i] <= '\n';
        if (is_low) *to++ = ESCAPE;
        *to++ = (char)(text.data[i] + (is_low ? FIRST_LETTER : 0));
    }
    return to;
}

void mr_key_append_cell(mr_buffer *key, mr_cell cell, bool is_first, bool is_typed) {
    enum { MARKS_SIZE = 3 };
    char *to = mr_buffer_reserve(key, cell.text.size + MARKS_SIZE + MR_CELL_PADDING);
    if (!is_first) {
        *to++ = BETWEEN_CELLS;
        key->size++;
    }
    char *end = mr_put_bytes(to, cell.text);
    if (!mr_key_text_is_plain(mr_bytes_between(to, end))) {
        const size_t size = cell.text.size + count_escapes(cell.text);
        end = put_escaped(mr_buffer_reserve(key, size + MARKS_SIZE + MR_CELL_PADDING), cell.text);
    }
    if (mr_key_marks_kind(cell.kind, is_typed)) {
        *end++ = KIND;
        *end++ = (char)(FIRST_LETTER + MR_MIN(cell.kind, MR_CELL_NULL));
    }
    key->size = (size_t)(end - key->data);
}

static mr_bytes unescape(mr_bytes text, mr_buffer *room) {
    char *start = room->data + room->size, *to = start;
    for (size_t i = 0; i < text.size; i++) {
        const bool is_escape = text.data[i] == ESCAPE && i + 1 < text.size;
        *to++ = (char)(is_escape ? text.data[++i] - FIRST_LETTER : text.data[i]);
    }
    room->size += (size_t)(to - start);
    return mr_bytes_between(start, to);
}

mr_cell mr_key_take_cell(mr_bytes *key, mr_buffer *room) {
    const char *end = memchr(key->data, BETWEEN_CELLS, key->size);
    mr_bytes text = end ? mr_bytes_between(key->data, end) : *key;
    *key = end ? mr_bytes_after(*key, text.size + 1) : MR_NO_VALUE;
    mr_cell_kind kind = text.size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY;
    if (text.size >= 2 && text.data[text.size - 2] == KIND) {
        kind = (mr_cell_kind)MR_CLAMP(text.data[text.size - 1] - FIRST_LETTER, 0, MR_CELL_NULL);
        text.size -= 2;
    }
    if (memchr(text.data, ESCAPE, text.size)) text = unescape(text, room);
    return (mr_cell){text, kind};
}
