#include "support.h"

#include "base/units.h"

static void size_suffixes_are_powers_of_1024(void **state) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } rows[] = {
        {"1", 1},
        {"4096B", 4096},
        {"64KiB", 64 * MR_KIB},
        {"256m", 256 * MR_MIB},
        {"2 MB", 2 * MR_MIB},
        {"1.5G", 1536 * MR_MIB},
        {"1T", 1024 * MR_GIB},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        uint64_t bytes;
        assert_ok(mr_parse_size(rows[i].text, &bytes, &test_error));
        require(bytes == rows[i].bytes, "%s", rows[i].text);
    }
}

static void a_malformed_size_is_a_usage_error(void **state) {
    static const char *const rows[] = {"",   "0",   "-1",  "M",      "1.5", "1e3",   "0x10",
                                       "1X", "1Mi", "1MM", "1.2.3M", "inf", "99999P"};
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        uint64_t bytes;
        require(mr_parse_size(rows[i], &bytes, &test_error) == MR_USAGE, "%s", rows[i]);
    }
}

static void a_count_is_digits_within_its_bounds(void **state) {
    static const char *const refused[] = {"", "1", "11", "-5", "+5", " 5", "5x", "5.0"};
    uint64_t count;
    for (size_t i = 0; i < MR_COUNT(refused); i++)
        require(mr_parse_count(refused[i], 2, 10, &count, &test_error) == MR_USAGE, "%s",
                refused[i]);
    assert_int_equal(mr_parse_count("18446744073709551616", 0, UINT64_MAX, &count, &test_error),
                     MR_USAGE);
    assert_ok(mr_parse_count("10", 10, 10, &count, &test_error));
    assert_int_equal(count, 10);
}

static void sizes_print_in_the_largest_unit_that_fits(void **state) {
    static const struct {
        uint64_t bytes;
        const char *text;
    } rows[] = {
        {0, "0 B"},
        {1023, "1023 B"},
        {1024, "1.0 KiB"},
        {1536 * MR_MIB, "1.5 GiB"},
        {UINT64_MAX, "16384.0 PiB"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_short_text printed = mr_size_text(rows[i].bytes);
        assert_string_equal(printed.text, rows[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(size_suffixes_are_powers_of_1024),
        TEST(a_malformed_size_is_a_usage_error),
        TEST(a_count_is_digits_within_its_bounds),
        TEST(sizes_print_in_the_largest_unit_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
