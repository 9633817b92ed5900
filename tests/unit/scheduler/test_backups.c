/* When a task that is still running gets a second attempt. */
#include "script.h"

static void a_straggler_gets_one_backup_and_the_first_to_finish_wins(void **state) {
    static const script rows[] = {
        {"the backup wins",
         {.maps = 2, .backup_ms = 1000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {3000, TIMER, "back up m0 #3 on w2"},
             {4000, DID(2, 0, 3), "accept m0 #3; cancel m0 #1 on w1; finish"},
         }},
        {"the straggler wins",
         {.maps = 2, .backup_ms = 1000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {3000, TIMER, "back up m0 #3 on w2"},
             {3000, JOINS(3), ""},
             {3000, ASKS(3), ""},
             {90000, DID(1, 0, 1), "accept m0 #1; cancel m0 #3 on w2; finish"},
         }},
        {"under a time limit, it counts as an attempt",
         {.maps = 2, .backup_ms = 1000, .max_failures = 2, .timeout_ms = 5000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {3000, TIMER, "back up m0 #3 on w2"},
             {5000, TIMER, "cancel m0 #1 on w1; give up m0 #1 (timeout)"},
             {5000, ASKS(1), ""},
             {6000, TIMER, ""},
             {8000, TIMER, "cancel m0 #3 on w2; give up m0 #3 (timeout); fail m0 (timeout, 2)"},
         }},
        {"the straggler fails, and the backup is its retry",
         {.maps = 2, .backup_ms = 1000, .max_failures = 1},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {3000, TIMER, "back up m0 #3 on w2"},
             {3500, FAILS(1, 1), "give up m0 #1 (failed)"},
             {3500, ASKS(1), ""},
             {4000, DID(2, 0, 3), "accept m0 #3; finish"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void no_backup_runs_without_good_reason(void **state) {
    static const script rows[] = {
        {"they are turned off",
         {.maps = 2},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {90000, BEATS(1), ""},
         }},
        {"the attempt is young",
         {.maps = 2, .backup_ms = 5000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {1000, ASKS(2), ""},
             {5000, TIMER, "back up m0 #3 on w2"},
         }},
        {"no peer has finished",
         {.maps = 1, .backup_ms = 1000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {90000, BEATS(1), ""},
         }},
        {"other tasks have yet to start",
         {.maps = 3, .backup_ms = 1000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1000, DID(2, 1, 2), "accept m1 #2"},
             {9000, ASKS(2), "run m2 #3 on w2"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void on_a_lone_worker_only_a_stuck_attempt_is_backed_up(void **state) {
    static const script rows[] = {
        {"counting from its last pulse",
         {.maps = 2, .backup_ms = 1000},
         .workers = 0,
         {
             {0, {MR_EVENT_JOIN, 1, .slots = 2}, ""},
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, {MR_EVENT_GET_TASK, 1, .slot = 1}, "run m1 #2 on w1.1"},
             {1000, DID(1, 1, 2, .slot = 1), "accept m1 #2"},
             {1000, {MR_EVENT_GET_TASK, 1, .slot = 1}, ""},
             {3500, REPORTS(1, 1, .pulse = 1), ""},
             {7000, REPORTS(1, 1, .pulse = 1), ""},
             {7500, TIMER, "back up m0 #3 on w1.1"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_large_split_is_allowed_time_in_proportion(void **state) {
    static const struct {
        uint64_t bytes[2];
        script script;
    } rows[] = {
        {{1000, 100},
         {"ten times the size",
          {.maps = 2, .backup_ms = 1000},
          .workers = 2,
          {
              {0, ASKS(1), "run m0 #1 on w1"},
              {0, ASKS(2), "run m1 #2 on w2"},
              {1000, DID(2, 1, 2, .bytes = 100), "accept m1 #2"},
              {1000, ASKS(2), ""},
              {30000, TIMER, "back up m0 #3 on w2"},
          }}},
        {{1, 100},
         {"a small one gets no less than its peers",
          {.maps = 2, .backup_ms = 1000},
          .workers = 2,
          {
              {0, ASKS(1), "run m0 #1 on w1"},
              {0, ASKS(2), "run m1 #2 on w2"},
              {1000, DID(2, 1, 2, .bytes = 100), "accept m1 #2"},
              {1000, ASKS(2), ""},
              {3000, TIMER, "back up m0 #3 on w2"},
          }}},
        {{1000000, 100},
         {"its peer was too quick to time",
          {.maps = 2, .backup_ms = 1000},
          .workers = 2,
          {
              {0, ASKS(1), "run m0 #1 on w1"},
              {0, ASKS(2), "run m1 #2 on w2"},
              {0, DID(2, 1, 2, .bytes = 100), "accept m1 #2"},
              {0, ASKS(2), ""},
              {30000, TIMER, "back up m0 #3 on w2"},
          }}},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_sched *sched = script_scheduler(&rows[i].script);
        for (uint32_t map = 0; map < 2; map++) mr_sched_describe(sched, map, rows[i].bytes[map]);
        script_play_on(&rows[i].script, sched);
    }
}

static void a_skewed_partition_is_allowed_time_for_the_bytes_that_it_reports(void **state) {
    static const script rows[] = {
        {"ten times those of its peer",
         {.maps = 1, .reduces = 2, .backup_ms = 1000},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, DID(1, 0, 1), "accept m0 #1"},
             {0, ASKS(1), "run r0 #2 on w1"},
             {0, ASKS(2), "run r1 #3 on w2"},
             {1000, DID(2, 2, 3, .bytes = 100), "accept r1 #3"},
             {1000, ASKS(2), ""},
             {2500, REPORTS(1, 2, .bytes = 250), ""},
             {7000, REPORTS(1, 2, .bytes = 1000), ""},
             {30000, TIMER, "back up r0 #4 on w2"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

/* Splits are uneven and partitions skewed, by up to eight times. */
static void a_healthy_job_runs_each_task_once(void **state) {
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        sim_scenario scenario = sim_healthy_scenario(seed);
        sim_outcome outcome = sim_run(&scenario, false);
        if (*outcome.violation.text ||
            outcome.attempts != scenario.options.maps + scenario.options.reduces)
            fail_msg("seed %ju: %ju backups. %s", (uintmax_t)seed, (uintmax_t)outcome.backups,
                     outcome.violation.text);
    }
}

static void in_the_lab_a_task_is_reissued_every_ten_seconds_and_losers_run_on(void **state) {
    static const script rows[] = {
        {"the first attempt may still win",
         {.maps = 1, .reduces = 1, .reissue_ms = 10000, .losers_run_on = true},
         .workers = 3,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {0, ASKS(3), ""},
             {10000, TIMER, "back up m0 #2 on w2"},
             {20000, TIMER, "back up m0 #3 on w3"},
             {21000, DID(1, 0, 1), "accept m0 #1"},
             {22000, DID(2, 0, 2), "discard m0 #2"},
             {22000, ASKS(2), "run r0 #4 on w2"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_straggler_gets_one_backup_and_the_first_to_finish_wins),
        cmocka_unit_test(no_backup_runs_without_good_reason),
        cmocka_unit_test(on_a_lone_worker_only_a_stuck_attempt_is_backed_up),
        cmocka_unit_test(a_large_split_is_allowed_time_in_proportion),
        cmocka_unit_test(a_skewed_partition_is_allowed_time_for_the_bytes_that_it_reports),
        cmocka_unit_test(a_healthy_job_runs_each_task_once),
        cmocka_unit_test(in_the_lab_a_task_is_reissued_every_ten_seconds_and_losers_run_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
