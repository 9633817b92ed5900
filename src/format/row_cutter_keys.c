/* Makes a batch's keys from its fields. A field of plain texts is its own key, with no copying. */
#include "format/row_cutter_parts.h"

#include "base/scan.h"
#include "format/cell_key.h"

static bool is_own_key(const mr_used_field *used, size_t count, bool is_typed) {
    const mr_column field = {used->room->texts, used->room->kinds};
    for (size_t row = 0; row < count && !used->is_plain; row++)
        if (!mr_key_text_is_plain(field.texts[row])) return false;
    if (mr_count_byte((mr_bytes){(const char *)field.kinds, count}, MR_CELL_TEXT) == count)
        return true;
    for (size_t row = 0; row < count; row++)
        if (mr_key_marks_kind(field.kinds[row], is_typed)) return false;
    return true;
}

static mr_column make_keys(const mr_row_cutter *cutter, mr_used_key *key) {
    const mr_column *columns = cutter->columns;
    const size_t count = cutter->rows.count;
    if (key->part_count == 1 &&
        is_own_key(mr_row_cutter_field(cutter, *key->parts), count, key->is_typed))
        return columns[*key->parts];
    mr_column_room *room = key->room;
    key->made.size = 0;
    for (size_t row = 0; row < count; row++) {
        const size_t start = key->made.size;
        uint8_t kind = MR_CELL_TEXT;
        for (size_t i = 0; i < key->part_count; i++) {
            const mr_column part = columns[key->parts[i]];
            const mr_cell cell = {part.texts[row], part.kinds[row]};
            mr_key_append_cell(&key->made, cell, i == 0, key->is_typed);
            kind = MR_MAX(kind, part.kinds[row]);
        }
        room->texts[row].size = key->made.size - start;
        room->kinds[row] = kind;
    }
    const char *next = key->made.data; /* Only now has it stopped moving. */
    for (size_t row = 0; row < count; next += room->texts[row++].size) room->texts[row].data = next;
    return (mr_column){room->texts, room->kinds};
}

void mr_row_cutter_make_keys(mr_row_cutter *cutter) {
    for (mr_used_key *key = cutter->keys; key < cutter->keys + cutter->key_count; key++)
        cutter->columns[key->column] = make_keys(cutter, key);
}
