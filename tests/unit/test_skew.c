#include "support.h"

#include "coordinator/skew.h"

static void an_app_that_aggregates_is_not_told_to_combine(void **state) {
    mr_app_info app = MR__APP_INFO__INIT;
    const mr_plan plan = {.app = &app};
    mr_skew skew = MR__SKEW__INIT;
    skew.n_hot_keys = 1;
    assert_non_null(strstr(mr_skew_advice(&skew, &plan), "combiner"));
    app.flags = MR_AGGREGATES;
    assert_null(strstr(mr_skew_advice(&skew, &plan), "combiner"));
    assert_non_null(strstr(mr_skew_advice(&skew, &plan), "quantile"));
}

static void a_spread_key_is_blamed_though_its_bundles_are_few(void **state) {
    mr_app_info app = MR__APP_INFO__INIT;
    app.spreads = true;
    mr_plan plan = {.app = &app};
    mr_skew skew = MR__SKEW__INIT;
    skew.bytes = 10;
    skew.usual_bytes = 1;
    assert_non_null(strstr(mr_skew_advice(&skew, &plan), "larger -r"));
    plan.job.n_spread_keys = 1;
    assert_non_null(strstr(mr_skew_advice(&skew, &plan), "hot key's rows"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_app_that_aggregates_is_not_told_to_combine),
        TEST(a_spread_key_is_blamed_though_its_bundles_are_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
