#include "support.h"

#include "job/counters.h"

static void amounts_add_up_under_names_in_byte_order(void **state) {
    int64_t expected[100] = {0};
    mr_counters counters = {0};
    for (int i = 0; i < 5000; i++) {
        size_t which = random_below(MR_COUNT(expected));
        int64_t amount = (int64_t)random_below(200) - 100;
        char name[24];
        snprintf(name, sizeof name, "%02zu", which);
        mr_counters_add(&counters, name, amount);
        expected[which] += amount;
    }
    mr_counters_sort(&counters);
    assert_int_equal(counters.count, MR_COUNT(expected));
    for (size_t i = 0; i < MR_COUNT(expected); i++) {
        assert_string_equal(counters.items[i]->name, temp_text("%02zu", i));
        assert_int_equal(counters.items[i]->total, expected[i]);
    }
    mr_counters_free(&counters);
}

static void a_total_is_exact_or_refused(void **state) {
    mr_counters counters = {0};
    mr_counters_add(&counters, "n", INT64_MAX);
    mr_counters_add(&counters, "n", 1);
    mr_error err;
    assert_int_equal(counters.items[0]->total, INT64_MAX);
    assert_int_equal(mr_counters_check(counters.items, 1, &err), MR_BAD_INPUT);

    mr_counters others = {0};
    for (int i = 0; i < 2; i++) mr_counters_add(&others, "n", INT64_MIN);
    mr_counters_merge(&others, counters.items, 1);
    assert_int_equal(others.items[0]->total, INT64_MIN);
    assert_int_equal(mr_counters_check(others.items, 1, &err), MR_OK);
    mr_counters_free(&others);
    mr_counters_free(&counters);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(amounts_add_up_under_names_in_byte_order),
        TEST(a_total_is_exact_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
