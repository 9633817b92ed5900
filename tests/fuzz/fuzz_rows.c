/* Cuts text into batches of rows.
 *
 *     byte 1   the format, whether there are titles and an escape, and the size of a batch
 *     line 1   the names of fields, with spaces between
 *     the rest is the text
 *
 * Vector and portable code must find the same rows, a batch must hold what its records give one by
 * one, and a key must come apart into its cells. */
#include "support.h"

#include "base/cpu.h"
#include "format/cell_key.h"
#include "format/row_cutter.h"

enum { MAX_NAMES = 4 };

static mr_bytes padded(mr_bytes text) {
    char *copy = temp_own(mr_alloc(text.size + MR_CHUNK_PADDING, 1));
    return mr_bytes_between(copy, mr_put_bytes(copy, text));
}

static void check_row(const mr_rows *rows, size_t row, mr_key key, mr_field_finder *alone) {
    mr_bytes whole_key = rows->columns[key.column].texts[row];
    mr_buffer room = {0};
    mr_buffer_reserve(&room, whole_key.size);
    mr_cell cells[MAX_NAMES];
    mr_cell_list all = {0};
    alone->room.size = 0;
    mr_buffer_reserve(&alone->room, (key.count + 1) * rows->records[row].size);
    require_ok(mr_cut_fields(alone, rows->records[row], cells, &fuzz_error));
    require_ok(mr_list_cells(alone, rows->records[row], alone->in_json, &all, &fuzz_error));
    for (size_t i = 0; i < key.count; i++) {
        const mr_column column = rows->columns[key.columns[i]];
        require(mr_bytes_equal(column.texts[row], cells[i].text));
        require(column.kinds[row] == cells[i].kind);
        const mr_cell taken = mr_key_take_cell(&whole_key, &room);
        require(mr_bytes_equal(taken.text, cells[i].text));
        require(taken.kind == MR_MIN(cells[i].kind, MR_CELL_NULL));
    }
    require(!whole_key.data);
    mr_cell_list_free(&all);
    mr_buffer_free(&room);
}

static void check_batches(mr_row_cutter *cutter, mr_key key, size_t most, mr_field_finder *alone) {
    mr_chunk rest = cutter->chunk, record;
    mr_buffer room = {0};
    do {
        const mr_status status = mr_row_cutter_next(cutter, most, &fuzz_error);
        for (size_t row = 0; row < cutter->rows.count; row++) {
            require(mr_chunk_take(&rest, alone->format, &room, &record));
            require(mr_bytes_equal(cutter->records[row], record.bytes));
            require(cutter->offsets[row] == record.offset);
            if (status == MR_OK) check_row(&cutter->rows, row, key, alone);
        }
    } while (cutter->rows.count > 0);
    require(!mr_chunk_take(&rest, alone->format, &room, &record));
    mr_buffer_free(&room);
}

void fuzz_one(mr_bytes input) {
    static const Mr__Framing FRAMINGS[] = {MR__FRAMING__CSV, MR__FRAMING__TSV, MR__FRAMING__JSONL,
                                           MR__FRAMING__LINES};
    const uint8_t choices = take_byte(&input);
    mr_format_spec format = MR__FORMAT__INIT;
    format.framing = FRAMINGS[choices & 3];
    format.header = (choices & 4) != 0;
    format.escape = mr_to_binary(mr_str(choices & 8 ? "\\" : ""));
    const char *names[MAX_NAMES];
    size_t count = 0;
    mr_bytes line = take_until(&input, "\n");
    do names[count++] = temp_string(take_until(&line, " "));
    while (line.size > 0 && count < MAX_NAMES);

    mr_cpu_set_portable(true);
    const size_t size = mr_whole_records(&format, input, true);
    mr_cpu_set_portable(false);
    require(mr_whole_records(&format, input, true) == size);

    const mr_bytes header = mr_str(format.framing == MR__FRAMING__CSV ? "a,b,c" : "a\tb\tc");
    mr_field_finder alone = {.format = &format, .path = "", .header = header};
    mr_row_cutter cutter = {.finder = alone};
    mr_key key;
    mr_row_cutter_add_key(&cutter, names, count, MR_TYPED_KEY, &key);
    const mr_chunk chunk = {.bytes = padded((mr_bytes){input.data, size})};
    if (mr_row_cutter_start(&cutter, chunk, &fuzz_error) == MR_OK) {
        require_ok(mr_resolve_fields(&alone, names, count, MR_NO_VALUE, &fuzz_error));
        check_batches(&cutter, key, choices & 16 ? 2 : MR_MAX_ROWS, &alone);
    }
    mr_row_cutter_free(&cutter);
    mr_field_finder_free(&alone);
}
