#include "format/head_row.h"

#include "base/memory.h"
#include "base/numeral.h"
#include "base/text.h"
#include "format/chunk.h"
#include "format/csv.h"

#include <stdlib.h>

bool mr_head_row_take(const mr_format_spec *format, mr_bytes *head, mr_head_row *out) {
    const mr_format_spec lines = {.framing = MR__FRAMING__LINES, .cr_ends_line = true};
    for (out->filled = 0; out->filled == 0 && head->size > 0;) {
        size_t size = mr_record_extent(format, *head, true);
        if (size == 0) size = mr_record_extent(&lines, *head, true);
        out->text = (mr_bytes){head->data, size};
        *head = mr_bytes_after(*head, size);
        if (mr_starts_with_comment(format, out->text)) continue;
        while (out->text.size > 0 && memchr("\r\n", out->text.data[out->text.size - 1], 2))
            out->text.size--;
        free(out->cells);
        out->cells = NULL;
        out->count = out->room.size = 0;
        out->is_quoted = false;
        mr_buffer_reserve(&out->room, size);
        for (mr_bytes rest = out->text; rest.data;) {
            const mr_bytes cell = mr_take_field(&rest, mr_row_syntax_of(format), &out->room);
            MR_PUSH(out->cells, out->count, cell);
            out->filled += mr_trimmed(cell).size > 0;
            out->is_quoted |= cell.size > 1 && *cell.data == '"' && cell.data[cell.size - 1] == '"';
        }
    }
    return out->filled > 0;
}

void mr_head_row_free(mr_head_row *self) {
    free(self->cells);
    mr_buffer_free(&self->room);
}

bool mr_head_row_has_number(const mr_format_spec *format, const mr_head_row *self) {
    const char point = mr_format_point(format);
    mr_numeral number;
    for (size_t i = 0; i < self->count; i++)
        if (mr_numeral_read(self->cells[i], point, &number) && !number.is_infinite) return true;
    return false;
}
