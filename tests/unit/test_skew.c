#include "support.h"

#include "coordinator/skew.h"

static void an_app_that_aggregates_is_not_told_to_combine(void **state) {
    mr_skew skew = MR__SKEW__INIT;
    skew.n_hot_keys = 1;
    assert_non_null(strstr(mr_skew_advice(&skew), "combiner"));
    skew.is_aggregated = true;
    assert_null(strstr(mr_skew_advice(&skew), "combiner"));
    assert_non_null(strstr(mr_skew_advice(&skew), "quantile"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_app_that_aggregates_is_not_told_to_combine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
