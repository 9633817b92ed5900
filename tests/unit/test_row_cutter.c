#include "random_table.h"

#include "base/cpu.h"
#include "format/cell_key.h"
#include "format/csv_cuts.h"
#include "format/row_cutter.h"
#include "format/snapshot.h"

enum { ROUNDS = 400 };

static void check_row(const mr_row_cutter *cutter, size_t row, mr_field_finder *alone,
                      mr_bytes record, mr_key key) {
    mr_buffer made = {0};
    for (size_t i = 0; i < key.count; i++) {
        const mr_column column = cutter->rows.columns[key.columns[i]];
        mr_cell cell;
        assert_ok(mr_find_cell(alone, record, key.names[i], &cell, &test_error));
        assert_true(mr_bytes_equal(column.texts[row], cell.text));
        assert_int_equal(column.kinds[row], cell.kind);
        mr_key_append_cell(&made, cell, i == 0, false);
    }
    assert_true(
        mr_bytes_equal(cutter->rows.columns[key.column].texts[row], mr_buffer_bytes(&made)));
    mr_buffer_free(&made);
}

static void check_batches(const mr_format_spec *format, mr_chunk rest) {
    static const char *const NAMES[] = {"3", "1"};
    mr_field_finder alone = {.format = format, .path = "", .header = mr_str("a,b,c,d")};
    mr_row_cutter cutter = {.finder = alone};
    mr_key key;
    mr_row_cutter_add_key(&cutter, NAMES, 1 + random_below(2), 0, &key);
    mr_chunk record = {0};
    mr_buffer room = {0};
    assert_ok(mr_row_cutter_start(&cutter, rest, &test_error));
    const size_t most = random_below(2) ? MR_MAX_ROWS : 1 + random_below(9);
    do {
        const mr_status status = mr_row_cutter_next(&cutter, most, &test_error);
        assert_true(cutter.rows.count <= (status == MR_OK ? most : 1));
        for (size_t row = 0; row < cutter.rows.count; row++) {
            mr_cell cell;
            assert_true(mr_chunk_take(&rest, format, &room, &record));
            assert_true(mr_bytes_equal(cutter.records[row], record.bytes));
            assert_int_equal(cutter.offsets[row], record.offset);
            assert_int_equal(mr_find_cell(&alone, record.bytes, "1", &cell, &test_error), status);
            if (status == MR_OK) check_row(&cutter, row, &alone, record.bytes, key);
        }
    } while (cutter.rows.count > 0);
    assert_false(mr_chunk_take(&rest, format, &room, &record));
    mr_row_cutter_free(&cutter);
    mr_field_finder_free(&alone);
}

static void batches_hold_what_single_records_do(void **state) {
    static const Mr__Framing FRAMINGS[] = {MR__FRAMING__CSV, MR__FRAMING__TSV, MR__FRAMING__LINES};
    for (int round = 0; round < ROUNDS; round++) {
        mr_format_spec format = MR__FORMAT__INIT;
        format.framing = FRAMINGS[random_below(MR_COUNT(FRAMINGS))];
        format.separator = mr_to_binary(mr_str(","));
        format.escape = mr_to_binary(mr_str(random_below(2) ? "\\" : ""));
        format.header = random_below(2) == 0;
        format.nulls = (char *[]){"NA"};
        format.n_nulls = random_below(2);
        mr_cpu_set_portable(round % 4 == 0);
        const mr_bytes text = random_table(random_below(1200), 2 + random_below(200));
        check_batches(&format, (mr_chunk){.bytes = text, .offset = 7});
    }
}

static void the_sizes_of_framed_records_overrule_their_text(void **state) {
    static const char *const ODD[] = {"", "\"a,b", "a\nb", "a,b,c\r", " ", "1,2,3,4,5", "a\rb"};
    for (int round = 0; round < ROUNDS; round++) {
        mr_format_spec format = MR__FORMAT__INIT;
        format.framing = MR__FRAMING__FRAMED;
        format.separator = mr_to_binary(mr_str(","));
        format.delimiter = mr_to_binary(mr_str("\n"));
        format.quotes_fields = round % 2;
        format.header = random_below(2) == 0;
        mr_buffer text = {0}, table = {0};
        const uint32_t count = 1 + (uint32_t)random_below(700);
        for (uint32_t i = 0; i < count; i++) {
            const mr_bytes record = random_below(50) ? mr_str("x,\"y\",z") : PICK(ODD);
            mr_buffer_append(&text, record);
            mr_buffer_append(&text, mr_str("\n"));
            mr_buffer_append(&table, (mr_bytes){(char[]){(char)record.size, 0}, 2});
        }
        const mr_record_sizes sizes = {finish_text(&table), count, .ending_size = 1};
        check_batches(&format, (mr_chunk){.bytes = finish_text(&text), .sizes = sizes});
    }
}

static void a_row_may_have_more_fields_than_can_be_marked(void **state) {
    mr_format_spec format = MR__FORMAT__INIT;
    format.framing = MR__FRAMING__CSV;
    mr_buffer text = {0};
    for (int i = 0; i < 5 * MR_MAX_MARKS; i++)
        mr_buffer_append(&text, mr_str(i % (2 * MR_MAX_MARKS) < 9 ? "a,b,c\n" : ","));
    check_batches(&format, (mr_chunk){.bytes = finish_text(&text)});
}

static void keys_sort_as_their_cells_and_come_apart_again(void **state) {
    for (int round = 0; round < 10 * ROUNDS; round++) {
        mr_bytes texts[2][2];
        mr_buffer keys[2] = {0}, room = {0};
        for (size_t i = 0; i < 4; i++) {
            texts[i / 2][i % 2] = random_key(3);
            mr_key_append_cell(&keys[i / 2], mr_text_cell(texts[i / 2][i % 2]), i % 2 == 0, false);
        }
        int order = mr_bytes_compare(texts[0][0], texts[1][0]);
        if (order == 0) order = mr_bytes_compare(texts[0][1], texts[1][1]);
        mr_bytes key = mr_buffer_bytes(&keys[0]);
        const int found = mr_bytes_compare(key, mr_buffer_bytes(&keys[1]));
        assert_true((found < 0) == (order < 0) && (found > 0) == (order > 0));
        mr_buffer_reserve(&room, key.size);
        for (size_t i = 0; i < 2; i++)
            assert_true(mr_bytes_equal(mr_key_take_cell(&key, &room).text, texts[0][i]));
        assert_null(key.data);
        mr_buffer_free(&keys[0]);
        mr_buffer_free(&keys[1]);
        mr_buffer_free(&room);
    }
}

static bool starts_row(const mr_format_spec *format, mr_bytes text, uint64_t offset) {
    size_t at = 0;
    while (at < offset) at += mr_record_extent(format, mr_bytes_after(text, at), true);
    return at == offset;
}

static void ranges_are_cut_only_where_rows_start(void **state) {
    for (int round = 0; round < ROUNDS / 4; round++) {
        mr_format_spec format = MR__FORMAT__INIT;
        format.framing = MR__FRAMING__CSV;
        format.header = random_below(2) == 0;
        const mr_bytes text = random_table(200, 2 + random_below(30));
        mr_input_file file = MR__INPUT_FILE__INIT;
        file.name = temp_file("table", text);
        assert_ok(mr_input_take_snapshot(&file, &(bool){false}, &test_error));
        const uint64_t length = 1 + random_below(round % 2 ? 20 : 300);
        mr_range_edge edge = MR_AT_ROW;
        for (uint64_t offset = 0; offset < text.size; offset += length) {
            Mr__RangeScan ways[2];
            assert_ok(mr_scan_range(&file, &(mr_unpack_rules){.format = &format}, offset, length,
                                    ways, &test_error));
            const mr_unpacked range = {.n_ways = 2, .ways = (Mr__RangeScan *[]){ways, ways + 1}};
            mr_input_take_range(&file, &range, &edge);
        }
        assert_true(file.n_cuts + 2 >= text.size / (length + 60));
        for (size_t i = 0; i < file.n_cuts; i++)
            assert_true(starts_row(&format, text, file.cuts[i]));
        free(file.cuts);
    }
}

static void json_cells_keep_their_spelling_and_kind(void **state) {
    static const struct {
        const char *record, *name, *text; /* No text if the record is wrong. */
        mr_cell_kind kind;
    } rows[] = {
        {"{\"a\": 1.50 }", "a", "1.50", MR_CELL_NUMBER},
        {"{\"a\":123456789012345678901234567890}", ".a", "123456789012345678901234567890",
         MR_CELL_NUMBER},
        {"{\"b\":NaN,\"a\":-Infinity}", "a", "-Infinity", MR_CELL_NUMBER},
        {"{\"a\":NaN}", "a", "NaN", MR_CELL_NULL},
        {"{\"a\":null}", "a", "", MR_CELL_NULL},
        {"{\"a\":\"\"}", "a", "", MR_CELL_EMPTY},
        {"{\"b\":{\"a\":1}}", "a", "", MR_CELL_ABSENT},
        {"{\"\\u0061\":\"\\ud83d\\ude00\\n\"}", "a", "😀\n", MR_CELL_TEXT},
        {"{\"a\":\"\\ud83dx\"}", "a", "\xed\xa0\xbdx", MR_CELL_TEXT},
        {"{\"a\":\"caf\xe9\"}", "a", "caf\xe9", MR_CELL_TEXT},
        {"{\"a\":{\"b\":[1,[2, {}]]}}", "a.b[1]", "[2, {}]", MR_CELL_JSON},
        {"[5,true]", "2", "true", MR_CELL_JSON},
        {"{\"a\":1,,}", "a"},
        {"{\"a\":1,}", "a"},
        {"{\"a\":1,\"b\":[1,]}", "a"},
        {"{\"a\":1,\"b\":{\"c\"}}", "a"},
        {"{\"a\":1,\"b\":01}", "a"},
        {"{\"a\":1,\"b\":\"\\q\"}", "a"},
        {"{\"a\":1,\"b\":\"open}", "a"},
        {"{\"a\":1} 2", "a"},
        {"{\"a\":1", "a"},
    };
    mr_format_spec format = MR__FORMAT__INIT;
    format.framing = MR__FRAMING__JSONL;
    mr_field_finder finder = {.format = &format, .path = ""};
    for (size_t i = 0; i < 2 * MR_COUNT(rows); i++) {
        const size_t row = i / 2;
        const mr_bytes lines = mr_str(temp_text("%s\n{\"a\":\"\\n\"}\n", rows[row].record));
        mr_json_expect(&finder.json, i % 2 ? lines : MR_NO_VALUE);
        const mr_bytes record = {lines.data, strlen(rows[row].record)};
        mr_cell cell;
        const mr_status status = mr_find_cell(&finder, record, rows[row].name, &cell, &test_error);
        require(rows[row].text ? status == MR_OK && cell.kind == rows[row].kind &&
                                     mr_bytes_equal(cell.text, mr_str(rows[row].text))
                               : status == MR_APP_FAILED,
                "%s", rows[row].record);
        const mr_bytes next =
            mr_bytes_between(record.data + record.size + 1, lines.data + lines.size - 1);
        assert_ok(mr_find_cell(&finder, next, "a", &cell, &test_error));
        assert_true(mr_bytes_equal(cell.text, mr_str("\n")));
    }
    mr_field_finder_free(&finder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(batches_hold_what_single_records_do),
        TEST(the_sizes_of_framed_records_overrule_their_text),
        TEST(a_row_may_have_more_fields_than_can_be_marked),
        TEST(keys_sort_as_their_cells_and_come_apart_again),
        TEST(ranges_are_cut_only_where_rows_start),
        TEST(json_cells_keep_their_spelling_and_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
