/* What a step's output promises beyond the conformance suite in test_formats.c. */
#include "support.h"

#include "format/fields.h"
#include "format/reader.h"
#include "output/part_writer.h"
#include "plan/splits.h"

#define BOM "\xef\xbb\xbf"
#define GZIP_MAGIC "\x1f\x8b\x08"

static record_list *read_in_ranges(const mr_format_spec *format, const mr_input_file *file,
                                   uint64_t size) {
    record_list *read = records_new();
    for (uint64_t offset = 0; offset <= file->decoded_size; offset += size)
        assert_ok(read_records(format, file, offset, size, read));
    return read;
}

static mr_bytes content_of(const char *path) {
    mr_buffer content = {0};
    assert_ok(mr_read_file(path, &content, &test_error));
    mr_bytes copy = temp_copy(mr_buffer_bytes(&content));
    mr_buffer_free(&content);
    return copy;
}

static void any_bytes_come_back_whatever_the_reading_options(void **state) {
    const mr_bytes odd[] = {LITERAL(BOM "a"), LITERAL(GZIP_MAGIC), LITERAL(""),   LITERAL("\r\n"),
                            LITERAL("a\tb"),  LITERAL("\0"),       LITERAL("\",")};
    record_list *written = records_new();
    for (size_t i = 0; i < MR_COUNT(odd); i++) {
        records_add(written, odd[i], MR_NO_VALUE);
        for (size_t j = 0; j < MR_COUNT(odd); j++) records_add(written, odd[i], odd[j]);
    }
    const mr_input_file file = framed_file(written, mr_str("\n"));
    static const char *const options[] = {"lines", "raw", "csv", "fixed:7", "files", "paths"};
    for (size_t i = 0; i < MR_COUNT(options); i++) {
        mr_format_spec format = MR__FORMAT__INIT;
        assert_ok(mr_format_parse(temp_text("%s", options[i]), &format, &test_error));
        format.header = true;
        format.skip_rows = 2;
        format.decode = "false";
        format.encoding = "UTF-16";
        require(mr_input_is_divisible(&file, &format) &&
                    records_equal(read_in_ranges(&format, &file, 50), written),
                "%s", options[i]);
    }
}

static void empty_records_with_no_ending_are_each_read_once(void **state) {
    const mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    static const size_t texts[] = {0, 1, 6};
    for (size_t i = 0; i < MR_COUNT(texts); i++) {
        record_list *written = records_new();
        for (size_t text = 0; text <= texts[i]; text++) {
            if (text > 0) records_add(written, mr_str("ab"), MR_NO_VALUE);
            for (size_t left = 1 + random_below(20000); left > 0; left--)
                records_add(written, mr_str(""), MR_NO_VALUE);
        }
        const mr_input_file file = framed_file(written, mr_str(""));
        for (size_t size = 1; size <= 3; size++)
            assert_true(records_equal(read_in_ranges(&format, &file, size), written));
    }
}

static void records_may_be_longer_than_a_block(void **state) {
    const mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    record_list *written = records_new();
    for (size_t size = 64 * MR_KIB - 3; size <= 64 * MR_KIB + 1; size++) {
        records_add(written, random_bytes(size), MR_NO_VALUE);
        records_add_random(written, random_below(3), 10);
        records_add(written, random_key(3), random_bytes(size + random_below(MR_MIB)));
    }
    const mr_input_file file = framed_file(written, mr_str("\n"));
    for (size_t size = 3000; size < 8 * MR_MIB; size *= 9)
        assert_true(records_equal(read_in_ranges(&format, &file, size), written));
}

static void a_block_is_found_though_the_index_does_not_list_it(void **state) {
    const mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    const mr_bytes filler = random_bytes(33 * MR_KIB); /* Two do not fit one block. */
    record_list *written = records_new();
    for (size_t i = 0; i < MR_FRAMED_MAX_INDEX + 100; i++)
        records_add(written, mr_str(temp_text("%05zu", i)), filler);
    const mr_input_file file = framed_file(written, mr_str("\n"));
    const uint64_t size = file.decoded_size / written->count;
    for (size_t i = 0; i < written->count; i += 1 + random_below(20)) {
        record_list *read = records_new();
        assert_ok(read_records(&format, &file, i * size, 1, read));
        assert_int_equal(read->count, 1);
        assert_true(mr_bytes_equal(read->items[0].key, written->items[i].key));
    }
}

static void require_refusal(const mr_input_file *good, mr_bytes content, const char *what,
                            size_t at) {
    const mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    mr_input_file file = input_with(content);
    file.shape = good->shape;
    file.decoded_size = good->decoded_size;
    require(read_records(&format, &file, 0, file.decoded_size, records_new()) == MR_BAD_INPUT &&
                strstr(test_error.message, file.name),
            "%s at %zu", what, at);
}

static void any_damage_is_refused_by_name(void **state) {
    record_list *written = records_new();
    records_add_random(written, 20, 6);
    mr_input_file file = framed_file(written, mr_str("\n"));
    const mr_bytes content = content_of(file.name);
    for (size_t at = 0; at < content.size; at++) {
        char *flipped = (char *)temp_copy(content).data;
        flipped[at] = (char)(flipped[at] ^ 1 << random_below(8));
        require_refusal(&file, (mr_bytes){flipped, content.size}, "a flipped bit", at);
        require_refusal(&file, (mr_bytes){content.data, at}, "a lost end", at);
        require_refusal(&file, mr_bytes_after(content, at + 1), "a lost start", at);
    }
    file.decoded_size--;
    require_refusal(&file, content, "another size of text", 0);
}

static void assert_two_fields(mr_field_finder *finder, mr_bytes text, const char *const *names,
                              const char *first, const char *second) {
    mr_bytes fields[2];
    assert_ok(mr_find_fields(finder, text, names, fields, 2, &test_error));
    assert_true(mr_bytes_equal(fields[0], mr_str(first)));
    assert_true(mr_bytes_equal(fields[1], mr_str(second)));
}

static void two_unnamed_fields_are_the_key_and_the_value(void **state) {
    record_list *written = records_new();
    records_add(written, mr_str("a\tb\n"), mr_str("1"));
    records_add(written, mr_str("\"c,d\",2"), MR_NO_VALUE);
    const mr_input_file file = framed_file(written, mr_str("\n"));
    mr_reader reader = {.format = mr_format_spec_for(NULL, MR_INPUT_LINES)};
    mr_format_spec format = mr_format_spec_of_file(&reader.format, &file);
    mr_field_finder finder = {.format = &format, .path = file.name};
    mr_chunk chunk, record = {0};
    assert_ok(mr_reader_open(&reader, &file, 0, file.decoded_size, &test_error));
    assert_ok(mr_reader_next(&reader, &chunk, &test_error));

    assert_true(mr_chunk_take(&chunk, &format, NULL, &record));
    finder.pair = record.pair;
    assert_two_fields(&finder, record.bytes, NULL, "a\tb\n", "1");
    assert_two_fields(&finder, record.bytes, (const char *[]){"1", "3"}, "a", "1");
    assert_two_fields(&finder, (mr_bytes){record.bytes.data, 3}, NULL, "a", "b");

    reader.format.framing = MR__FRAMING__CSV;
    format = mr_format_spec_of_file(&reader.format, &file);
    assert_true(mr_chunk_take(&chunk, &format, NULL, &record));
    finder.pair = record.pair;
    assert_two_fields(&finder, record.bytes, NULL, "c,d", "2");
    mr_field_finder_free(&finder);
    mr_reader_free(&reader);
}

static void a_commands_text_is_not_judged_by_its_first_bytes(void **state) {
    static const char *const lines[] = {BOM "a", GZIP_MAGIC "a", "PK\3\4"};
    mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    format.by_content = true;
    for (size_t i = 0; i < MR_COUNT(lines); i++) {
        mr_input_file file = input_with(mr_str(lines[i]));
        file.from_step = true;
        record_list *read = records_new();
        assert_ok(read_records(&format, &file, 0, file.size, read));
        assert_int_equal(read->count, 1);
        assert_true(mr_bytes_equal(read->items[0].key, mr_str(lines[i])));
    }
}

static void only_files_of_one_shape_are_packed_together(void **state) {
    const mr_input_file text = input_with(mr_str("a\n"));
    const mr_input_file lines = framed_file(records_new(), mr_str("\n"));
    const mr_input_file other = framed_file(records_new(), mr_str("<>"));
    mr_input_file files[] = {text, text, lines, lines, other, other, text, text};
    for (size_t i = 0; i < MR_COUNT(files); i++) files[i].name = "part";
    mr_splits splits;
    assert_ok(mr_splits_plan(&(mr_inputs){.files = files, .count = MR_COUNT(files)},
                             (mr_split_rules){.size = MR_GIB}, &splits, &test_error));
    assert_int_equal(splits.count, 4);
    for (size_t i = 0; i < splits.count; i++) assert_int_equal(splits.items[i].file_count, 2);
    free(splits.items);
}

typedef struct {
    mr_bytes text, copy;
} part;

/* Writes the records, or with none a command's text. */
static part write_part(const mr_job *job, const record_list *records, bool has_text, bool has_copy,
                       bool is_framed) {
    mr_file text, copy;
    assert_ok(mr_file_open(&text, temp_path("text"), MR_CREATE, &test_error));
    assert_ok(mr_file_open(&copy, temp_path("copy"), MR_CREATE, &test_error));
    const mr_part_files files = {.text = has_text ? &text : NULL,
                                 .copy = has_copy ? &copy : NULL,
                                 .copy_is_framed = is_framed};
    mr_arena memory = temp_arena(2 * MR_MIB);
    const mr_bytes reduce_key = mr_str("key");
    mr_part_writer writer;
    mr_part_writer_open(&writer, &files, job, &memory);
    writer.reduce_key = &reduce_key;
    if (records) {
        records_put(records, &writer.sink);
    } else {
        assert_ok(mr_part_writer_put_text(&writer, mr_str("a\nb"), &test_error));
        assert_ok(mr_part_writer_end_text(&writer, &test_error));
    }
    mr_task_result result = MR__TASK_RESULT__INIT;
    assert_ok(mr_part_writer_finish(&writer, &result, &test_error));
    mr_part_writer_free(&writer);
    const part written = {.text = content_of(text.path), .copy = content_of(copy.path)};
    assert_int_equal(result.records_out, records ? records->count : 2);
    mr_file_close(&text);
    mr_file_close(&copy);
    return written;
}

static void writing_both_files_gives_what_writing_each_does(void **state) {
    record_list *records = records_new();
    records_add_random(records, 30000, 20);
    records_add(records, random_bytes(300 * MR_KIB), mr_str("long"));
    mr_job plain = MR__JOB__INIT;
    plain.separator = "\t";
    plain.line_end = mr_to_binary(mr_str("\n"));
    const mr_bytes lines = write_part(&plain, records, true, false, false).text;
    const mr_bytes framed = content_of(framed_file(records, mr_str("\n")).name);

    mr_job jobs[] = {plain, plain, plain};
    jobs[1].part_codec = MR__CODEC__ZSTD;
    jobs[2].keyed_parts = true;
    for (size_t i = 0; i < MR_COUNT(jobs); i++) {
        const mr_bytes text = write_part(&jobs[i], records, true, false, false).text;
        for (int is_framed = 0; is_framed < 2; is_framed++) {
            const part both = write_part(&jobs[i], records, true, true, is_framed);
            const part alone = write_part(&jobs[i], records, false, true, is_framed);
            assert_true(mr_bytes_equal(both.text, text));
            assert_true(mr_bytes_equal(both.copy, is_framed ? framed : lines));
            assert_true(mr_bytes_equal(alone.copy, both.copy));
        }
        for (int has_text = 0; has_text < 2; has_text++)
            assert_true(mr_bytes_equal(write_part(&jobs[i], NULL, has_text, true, false).copy,
                                       mr_str("a\nb\n")));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_bytes_come_back_whatever_the_reading_options),
        TEST(empty_records_with_no_ending_are_each_read_once),
        TEST(records_may_be_longer_than_a_block),
        TEST(a_block_is_found_though_the_index_does_not_list_it),
        TEST(any_damage_is_refused_by_name),
        TEST(two_unnamed_fields_are_the_key_and_the_value),
        TEST(a_commands_text_is_not_judged_by_its_first_bytes),
        TEST(only_files_of_one_shape_are_packed_together),
        TEST(writing_both_files_gives_what_writing_each_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
