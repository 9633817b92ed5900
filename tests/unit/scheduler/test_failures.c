/* What the scheduler does when attempts fail and workers go away. */
#include "script.h"

static void a_retry_goes_to_another_worker_where_there_is_one(void **state) {
    static const script rows[] = {
        {"an idle one, though it asked later",
         {.maps = 1},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {5, FAILS(1, 1), "give up m0 #1 (failed)"},
             {5, ASKS(1), ""},
             {9, ASKS(2), "run m0 #2 on w2"},
         }},
        {"a busy one is waited for, but not for ever",
         {.maps = 2},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {5, FAILS(1, 1), "give up m0 #1 (failed)"},
             {5, ASKS(1), ""},
             {10005, TIMER, "run m0 #3 on w1"},
         }},
        {"the last chance waits as long as it takes",
         {.maps = 2, .max_failures = 2},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {5, FAILS(1, 1), "give up m0 #1 (failed)"},
             {5, ASKS(1), ""},
             {90000, DID(2, 1, 2), "accept m1 #2"},
             {90000, ASKS(2), "run m0 #3 on w2"},
         }},
        {"unless the other worker goes",
         {.maps = 1, .max_failures = 2},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {5, FAILS(1, 1), "give up m0 #1 (failed)"},
             {5, ASKS(1), ""},
             {9, LEAVES(2), "run m0 #2 on w1"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void retries_after_the_first_back_off(void **state) {
    static const script rows[] = {
        {"doubling each time",
         {.maps = 1, .backoff_ms = 50},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m0 #2 on w1"},
             {0, FAILS(1, 2), "give up m0 #2 (failed)"},
             {0, ASKS(1), ""},
             {50, TIMER, "run m0 #3 on w1"},
             {50, FAILS(1, 3), "give up m0 #3 (failed)"},
             {50, ASKS(1), ""},
             {150, TIMER, "run m0 #4 on w1"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_worker_that_fails_everything_is_set_aside_unless_it_is_the_last(void **state) {
    static const script rows[] = {
        {"for a while, and again at its next failure",
         {.maps = 5, .set_aside_ms = 60000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m1 #2 on w1"},
             {0, FAILS(1, 2), "give up m1 #2 (failed)"},
             {0, ASKS(1), "run m2 #3 on w1"},
             {0, FAILS(1, 3), "give up m2 #3 (failed); set aside w1"},
             {0, ASKS(1), ""},
             {60000, TIMER, "run m0 #4 on w1"},
             {60000, FAILS(1, 4), "give up m0 #4 (failed); set aside w1"},
         }},
        {"until the others have gone",
         {.maps = 5, .set_aside_ms = 60000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m1 #2 on w1"},
             {0, FAILS(1, 2), "give up m1 #2 (failed)"},
             {0, ASKS(1), "run m2 #3 on w1"},
             {0, FAILS(1, 3), "give up m2 #3 (failed); set aside w1"},
             {0, ASKS(1), ""},
             {9, HANGS_UP(2), "run m0 #4 on w1"},
         }},
        {"not if it is alone",
         {.maps = 5, .set_aside_ms = 60000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m1 #2 on w1"},
             {0, FAILS(1, 2), "give up m1 #2 (failed)"},
             {0, ASKS(1), "run m2 #3 on w1"},
             {0, LEAVES(2), ""},
             {0, FAILS(1, 3), "give up m2 #3 (failed)"},
         }},
        {"not if it succeeds in between",
         {.maps = 5, .set_aside_ms = 60000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m1 #2 on w1"},
             {0, FAILS(1, 2), "give up m1 #2 (failed)"},
             {0, ASKS(1), "run m2 #3 on w1"},
             {0, DID(1, 2, 3), "accept m2 #3"},
             {0, ASKS(1), "run m3 #4 on w1"},
             {0, FAILS(1, 4), "give up m3 #4 (failed)"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_silent_worker_loses_its_lease_and_its_tasks(void **state) {
    static const script rows[] = {
        {"while heartbeats keep another",
         {.maps = 1, .lease_ms = 10000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {500, BEATS(1), ""},
             {9000, BEATS(2), ""},
             {10500, TIMER, "drop w1; give up m0 #1 (worker lost); run m0 #2 on w2"},
             {11000, DID(1, 0, 1), "discard m0 #1"},
             {11000, ASKS(1), ""},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_long_poll_ends_with_wait(void **state) {
    static const script rows[] = {
        {"at the first heartbeat after its time",
         {.maps = 1, .poll_ms = 10000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {9999, BEATS(2), ""},
             {10000, BEATS(2), "wait w2"},
             {10500, BEATS(2), ""},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void an_attempt_that_times_out_is_cancelled_and_has_failed(void **state) {
    static const script rows[] = {
        {"progress or not",
         {.maps = 1, .max_failures = 2, .timeout_ms = 3000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {2500, REPORTS(1, 1, .pulse = 1), ""},
             {3000, TIMER, "cancel m0 #1 on w1; give up m0 #1 (timeout); run m0 #2 on w2"},
             {3001, DID(1, 0, 1), "discard m0 #1"},
             {6000, TIMER, "cancel m0 #2 on w2; give up m0 #2 (timeout); fail m0 (timeout, 2)"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_job_that_cannot_succeed_stops_early(void **state) {
    static const script rows[] = {
        {"a task fails too often",
         {.maps = 9, .max_failures = 2},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1), "give up m0 #1 (failed)"},
             {0, ASKS(1), "run m0 #2 on w1"},
             {0, FAILS(1, 2), "give up m0 #2 (failed); fail m0 (failed, 2)"},
             {0, ASKS(1), ""},
         }},
        {"its input is bad",
         {.maps = 9},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, FAILS(1, 1, .blame = MR_BLAME_JOB), "give up m0 #1 (failed); fail m0 (failed, 1)"},
         }},
        {"it kills its workers",
         {.maps = 1, .max_losses = 2},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, HANGS_UP(1), "give up m0 #1 (worker lost)"},
             {0, ASKS(2), "run m0 #2 on w2"},
             {0, HANGS_UP(2), "give up m0 #2 (worker lost); fail m0 (worker lost, 2)"},
         }},
        {"its output never lasts",
         {.maps = 1, .reduces = 1, .max_losses = 1},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, DID(1, 0, 1), "accept m0 #1"},
             {0, UNREADABLE(0, 1), "reopen m0 #1"},
             {0, ASKS(1), "run m0 #2 on w1"},
             {0, DID(1, 0, 2), "accept m0 #2"},
             {0, UNREADABLE(0, 2), "reopen m0 #2; fail m0 (output lost, 2)"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_task_is_not_charged_for_what_is_no_fault_of_its_own(void **state) {
    static const script rows[] = {
        {"even with no attempt to spare",
         {.maps = 1, .max_failures = 1, .max_losses = 1},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, LEAVES(1), "give up m0 #1 (handed back)"},
             {0, ASKS(2), "run m0 #2 on w2"},
             {0, ASKS(2), "give up m0 #2 (handed back); run m0 #3 on w2"},
             {0, FAILS(2, 3, .blame = MR_BLAME_NOBODY), "give up m0 #3 (failed)"},
             {0, ASKS(2), "run m0 #4 on w2"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_retry_goes_to_another_worker_where_there_is_one),
        cmocka_unit_test(retries_after_the_first_back_off),
        cmocka_unit_test(a_worker_that_fails_everything_is_set_aside_unless_it_is_the_last),
        cmocka_unit_test(a_silent_worker_loses_its_lease_and_its_tasks),
        cmocka_unit_test(a_long_poll_ends_with_wait),
        cmocka_unit_test(an_attempt_that_times_out_is_cancelled_and_has_failed),
        cmocka_unit_test(a_job_that_cannot_succeed_stops_early),
        cmocka_unit_test(a_task_is_not_charged_for_what_is_no_fault_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
