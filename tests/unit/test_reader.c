#include "support.h"

#include "format/locate.h"
#include "format/reader.h"

#include <unistd.h>

static mr_bytes random_lines(size_t size, size_t mean_line_size) {
    char *text = temp_memory(size);
    for (size_t i = 0; i < size; i++)
        text[i] = random_below(mean_line_size) ? "ab\r\0"[random_below(4)] : '\n';
    return (mr_bytes){text, size};
}

/* The first offset from `at` on where a line starts or the text ends. */
static size_t line_start(mr_bytes text, size_t at) {
    while (at > 0 && at < text.size && text.data[at - 1] != '\n') at++;
    return MR_MIN(at, text.size);
}

static void check_splits(const mr_input_file *input, mr_bytes text, size_t split_size) {
    mr_reader reader = {.format = mr_format_spec_for(NULL, MR_INPUT_CHUNKS)};
    for (size_t offset = 0; offset <= text.size; offset += split_size) {
        size_t at = line_start(text, offset);
        assert_ok(mr_reader_open(&reader, input, offset, split_size, &test_error));
        for (mr_chunk chunk;; at += chunk.bytes.size) {
            assert_int_equal(at, line_start(text, at));
            assert_ok(mr_reader_next(&reader, &chunk, &test_error));
            if (!chunk.bytes.data) break;
            assert_int_equal(chunk.offset, at);
            assert_true(mr_bytes_start_with(mr_bytes_after(text, at), chunk.bytes));
        }
        require(at == line_start(text, offset + split_size), "%zu bytes from %zu of %zu",
                split_size, offset, text.size);
    }
    mr_reader_free(&reader);
}

static void every_split_size_reads_each_line_where_it_starts(void **state) {
    const mr_bytes rows[] = {mr_str(""),           mr_str("\n"),         mr_str("\n\n\n"),
                             mr_str("no newline"), mr_str("a\r\nb\r\n"), mr_str("a\n\nlast"),
                             random_lines(300, 3), random_lines(300, 40)};
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_input_file input = input_with(rows[i]);
        for (size_t size = 1; size <= rows[i].size + 1; size++) check_splits(&input, rows[i], size);
    }
}

static void lines_may_be_longer_than_a_read_or_a_split(void **state) {
    for (size_t line_size = 20; line_size <= 200000; line_size *= 10) {
        mr_bytes text = random_lines(MR_MIB, line_size);
        mr_input_file input = input_with(text);
        for (size_t size = 32 * MR_KIB; size <= MR_MIB; size *= 2) {
            check_splits(&input, text, size);
            check_splits(&input, text, size - random_below(2000));
        }
    }
}

static void a_whole_file_is_one_chunk_even_if_empty(void **state) {
    mr_reader reader = {.format = mr_format_spec_for(NULL, MR_INPUT_FILES)};
    for (size_t size = 0; size < MR_MIB; size = 70 * size + 1) {
        mr_bytes text = random_lines(size, 50);
        mr_input_file input = input_with(text);
        mr_chunk chunk;
        assert_ok(mr_reader_open(&reader, &input, 0, size, &test_error));
        assert_ok(mr_reader_next(&reader, &chunk, &test_error));
        assert_true(chunk.bytes.data && mr_bytes_equal(chunk.bytes, text));
        assert_ok(mr_reader_next(&reader, &chunk, &test_error));
        assert_null(chunk.bytes.data);
    }
    mr_reader_free(&reader);
}

static void bytes_appended_after_the_snapshot_are_not_read(void **state) {
    mr_input_file input = input_with(mr_str("a\nb"));
    temp_file("input", mr_str("a\nbc\nd\n"));
    check_splits(&input, mr_str("a\nb"), 100);
}

static void a_file_truncated_while_open_is_bad_input(void **state) {
    mr_input_file input = input_with(mr_str("a\nb\n"));
    mr_reader reader = {.format = mr_format_spec_for(NULL, MR_INPUT_CHUNKS)};
    mr_chunk chunk;
    assert_ok(mr_reader_open(&reader, &input, 0, input.size, &test_error));
    assert_int_equal(truncate(input.name, 2), 0);
    assert_int_equal(mr_reader_next(&reader, &chunk, &test_error), MR_BAD_INPUT);
    mr_reader_free(&reader);
}

static void an_offset_is_located_by_its_line(void **state) {
    mr_input_file input = input_with(mr_str("a\n\nb\n"));
    mr_format_spec format = mr_format_spec_for(NULL, MR_INPUT_LINES);
    char *place = mr_input_locate(&(mr_line_counter){0}, &input, &format, 3);
    assert_string_equal(place, temp_text("%s:3", input.name));
    free(place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_split_size_reads_each_line_where_it_starts),
        TEST(lines_may_be_longer_than_a_read_or_a_split),
        TEST(a_whole_file_is_one_chunk_even_if_empty),
        TEST(bytes_appended_after_the_snapshot_are_not_read),
        TEST(a_file_truncated_while_open_is_bad_input),
        TEST(an_offset_is_located_by_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
