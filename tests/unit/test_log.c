#include "support.h"

#include "base/file.h"
#include "base/log.h"

#include <unistd.h>

static void quoting_escapes_controls_and_invalid_bytes(void **state) {
    static const struct {
        mr_bytes bytes;
        const char *quoted;
    } rows[] = {
        {LITERAL(""), "\"\""},
        {LITERAL("né 語"), "\"né 語\""},
        {LITERAL("\t\r\n"), "\"\\t\\r\\n\""},
        {LITERAL("\0\x1b\x7f"), "\"\\x00\\x1b\\x7f\""},
        {LITERAL("\xc2\x9b"), "\"\\xc2\\x9b\""},
        {LITERAL("\xff\xe8\xaa"), "\"\\xff\\xe8\\xaa\""},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_quoted quoted = mr_quote(rows[i].bytes);
        assert_string_equal(quoted.text, rows[i].quoted);
    }
}

static void a_long_quotation_shows_that_it_was_cut(void **state) {
    static const char zeros[1000];
    mr_quoted quoted = mr_quote((mr_bytes){zeros, sizeof zeros});
    assert_string_equal(quoted.text + strlen(quoted.text) - 8, "\\x00\"...");
}

static void escaped_text_is_cut_to_fit_any_capacity(void **state) {
    mr_bytes text = random_bytes(100);
    char whole[512];
    mr_escape(text, "", whole, sizeof whole);
    for (size_t capacity = 1; capacity < 100; capacity++) {
        char *out = temp_memory(capacity);
        size_t length = mr_escape(text, "", out, capacity);
        assert_in_range(capacity - length, 1, 4);
        assert_int_equal(strlen(out), length);
        assert_memory_equal(out, whole, length);
    }
}

static void a_message_keeps_only_tabs_and_newlines_unescaped(void **state) {
    mr_file capture, usual;
    assert_ok(mr_file_open_in_memory(&capture, &test_error));
    assert_ok(mr_file_duplicate(&usual, STDERR_FILENO, "standard error", &test_error));
    dup2(capture.fd, STDERR_FILENO);
    mr_log("a\tb\n%s", "\x1b[1m\r");
    dup2(usual.fd, STDERR_FILENO);
    char line[64] = "";
    assert_true(pread(capture.fd, line, sizeof line - 1, 0) > 0);
    assert_string_equal(line, "millrace: a\tb\n\\x1b[1m\\r\n");
    mr_file_close(&capture);
    mr_file_close(&usual);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(quoting_escapes_controls_and_invalid_bytes),
        TEST(a_long_quotation_shows_that_it_was_cut),
        TEST(escaped_text_is_cut_to_fit_any_capacity),
        TEST(a_message_keeps_only_tabs_and_newlines_unescaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
