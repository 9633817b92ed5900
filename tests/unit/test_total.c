#include "support.h"

#include "shuffle/total.h"

enum { MAX_NUMBERS = 3 };

static void a_total_is_exact_in_any_order(void **state) {
    static const struct {
        mr_fold fold;
        size_t repeats;
        const char *numbers[MAX_NUMBERS], *result;
    } rows[] = {
        {MR_FOLD_SUM, 1, {"0.1", "0.2", "0.4"}, "0.7"},
        {MR_FOLD_SUM, 1, {"1", "-2.50", "1e1"}, "8.50"},
        {MR_FOLD_SUM, 1, {"1e40", "0.001", "-1e40"}, "0.001"},
        {MR_FOLD_SUM, 1, {"-1.5", "1", "0.5"}, "0.0"},
        {MR_FOLD_SUM, 20, {"999999999999999999", "1", "0"}, "20000000000000000000"},
        {MR_FOLD_SUM, 20, {"-999999999999999999", "-1", "0"}, "-20000000000000000000"},
        {MR_FOLD_SUM, 1, {"", "2.5", ""}, "2.5"},
        {MR_FOLD_SUM, 1, {"", "", ""}, ""},
        {MR_FOLD_SUM, 1, {"1.7e308", "5e-3", "-1.7e308"}, "0.005"},
        {MR_FOLD_SUM, 1, {"inf", "1", "1e99"}, "Infinity"},
        {MR_FOLD_SUM, 1, {"inf", "1", "-Infinity"}, "NaN"},
        {MR_FOLD_MIN, 1, {"inf", "1", "1e99"}, "1"},
        {MR_FOLD_COUNT, 2, {"3", "4", "1"}, "16"},
        {MR_FOLD_MIN, 1, {"9", "-10", "2"}, "-10"},
        {MR_FOLD_MIN, 1, {"2", "2.25", "1e30"}, "2.00"},
        {MR_FOLD_MAX, 1, {"9", "10", "-20"}, "10"},
        {MR_FOLD_MAX, 1, {"-3", "-0.5", "-1e30"}, "-0.5"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++)
        for (size_t first = 0; first < MAX_NUMBERS; first++) {
            mr_total total;
            mr_number_text room;
            mr_total_start(&total, rows[i].fold);
            for (size_t n = 0; n < rows[i].repeats * MAX_NUMBERS; n++)
                assert_ok(mr_total_add(&total, mr_str(rows[i].numbers[(first + n) % MAX_NUMBERS]),
                                       &test_error));
            require(mr_bytes_equal(mr_total_format(&total, &room), mr_str(rows[i].result)),
                    "%s, starting at %zu", rows[i].result, first);
            mr_total_free(&total);
        }
}

static void a_bad_number_is_an_error_that_quotes_it(void **state) {
    mr_total total;
    mr_total_start(&total, MR_FOLD_SUM);
    assert_int_equal(mr_total_add(&total, mr_str("12 kg"), &test_error), MR_APP_FAILED);
    assert_non_null(strstr(test_error.message, "\"12 kg\""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_total_is_exact_in_any_order),
        TEST(a_bad_number_is_an_error_that_quotes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
