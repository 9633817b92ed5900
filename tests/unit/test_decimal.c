#include "support.h"

#include "base/decimal.h"

static mr_wide wide(const char *text) {
    mr_wide number;
    assert_ok(mr_wide_parse(mr_str(text), &number, &test_error));
    return number;
}

static void numbers_print_in_plain_form_and_keep_their_decimals(void **state) {
    static const struct {
        const char *text, *printed;
        bool narrow;
    } rows[] = {
        {"0", "0", true},
        {"-0", "0", true},
        {"007", "7", true},
        {"-0.050", "-0.050", true},
        {".5", "0.5", true},
        {"999999999999999999", "999999999999999999", true},
        {"9999999999999999999", "9999999999999999999", false},
        {"5.", "5", false},
        {" +12\t", "12", false},
        {"1e9", "1000000000", false},
        {"-1.50E-3", "-0.00150", false},
        {"1.25e+1", "12.5", false},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_number_text room;
        mr_bytes printed = mr_str(rows[i].printed);
        mr_wide number = wide(rows[i].text);
        require(mr_bytes_equal(mr_wide_format(&number, &room), printed), "%s", rows[i].text);
        mr_decimal narrow;
        bool parsed = mr_decimal_parse(mr_str(rows[i].text), &narrow);
        require(parsed == rows[i].narrow, "%s", rows[i].text);
        if (parsed)
            require(mr_bytes_equal(mr_decimal_format(narrow, &room), printed), "%s", rows[i].text);
    }
}

static void text_that_is_no_number_in_range_is_refused(void **state) {
    static const mr_bytes rows[] = {
        {NULL, 0},      LITERAL(""),      LITERAL("-"),     LITERAL("."),
        LITERAL("+-1"), LITERAL("1.2.3"), LITERAL("1 2"),   LITERAL("1,5"),
        LITERAL("1e"),  LITERAL("e5"),    LITERAL("0x10"),  LITERAL("nan"),
        LITERAL("1\0"), LITERAL("1e72"),  LITERAL("1e-73"), LITERAL("1e999999999999999999"),
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_decimal narrow;
        mr_wide number;
        require(!mr_decimal_parse(rows[i], &narrow), "row %zu", i);
        require(mr_wide_parse(rows[i], &number, &test_error) == MR_APP_FAILED, "row %zu", i);
    }
}

static void wide_numbers_compare_by_value(void **state) {
    static const char *const rising[] = {"-9e71", "-1",  "-1e-72", "0",
                                         "1e-72", "1.5", "1e9",    "9e71"};
    for (size_t i = 0; i < MR_COUNT(rising); i++)
        for (size_t j = 0; j < MR_COUNT(rising); j++) {
            mr_wide a = wide(rising[i]), b = wide(rising[j]);
            require(mr_wide_compare(&a, &b) == (i > j) - (i < j), "%s, %s", rising[i], rising[j]);
        }
}

static void wide_sums_equal_integer_sums(void **state) {
    mr_wide total = wide("0");
    mr_decimal expected = {0, 0};
    for (int i = 0; i < 2000; i++) {
        long long units = (long long)random_below((size_t)1 << 50) - (1LL << 49);
        mr_wide number = wide(temp_text("%llde-11", units));
        mr_wide_add(&total, &number);
        expected = (mr_decimal){expected.units + units, 11};
        mr_number_text a, b;
        assert_true(mr_bytes_equal(mr_wide_format(&total, &a), mr_decimal_format(expected, &b)));
    }
}

static void a_padded_text_reads_as_any_other(void **state) {
    for (int i = 0; i < 200000; i++) {
        char text[12];
        for (size_t at = 0; at < sizeof text; at++)
            text[at] = (char)(random_below(8) ? '0' + random_below(10) : random_below(256));
        mr_bytes start = {text, random_below(sizeof text)};
        mr_decimal plain = {0}, padded = {0};
        assert_int_equal(mr_decimal_parse_padded(start, &padded), mr_decimal_parse(start, &plain));
        assert_true(padded.units == plain.units && padded.scale == plain.scale);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(numbers_print_in_plain_form_and_keep_their_decimals),
        TEST(text_that_is_no_number_in_range_is_refused),
        TEST(a_padded_text_reads_as_any_other),
        TEST(wide_numbers_compare_by_value),
        TEST(wide_sums_equal_integer_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
