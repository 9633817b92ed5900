/* Which results count: late ones, lost ones, and those of an earlier coordinator. */
#include "script.h"

#define REDID_M0(sum)                                                                              \
    { MR_EVENT_DONE, 1, .attempt = (uint64_t)2 << 32 | 1, .checksum = (sum) }

static void reduces_start_when_every_map_is_accepted(void **state) {
    static const script rows[] = {
        {"and the last one finishes the job",
         {.maps = 2, .reduces = 1},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), "run m1 #2 on w2"},
             {1, DID(1, 0, 1), "accept m0 #1"},
             {1, ASKS(1), ""},
             {2, DID(2, 1, 2), "accept m1 #2; run r0 #3 on w1"},
             {3, DID(1, 2, 3), "accept r0 #3; finish"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void late_and_repeated_reports_change_nothing(void **state) {
    static const script rows[] = {
        {"of the accepted attempt",
         {.maps = 2},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {1, DID(1, 0, 1), "accept m0 #1"},
             {1, DID(1, 0, 1), ""},
             {1, ASKS(1), "run m1 #2 on w1"},
             {2, DID(1, 0, 1), ""},
             {2, FAILS(1, 1), ""},
             {3, DID(1, 1, 2), "accept m1 #2; finish"},
         }},
        {"of an attempt that was given up",
         {.maps = 1, .max_failures = 2},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {1, FAILS(1, 1), "give up m0 #1 (failed)"},
             {1, ASKS(1), "run m0 #2 on w1"},
             {2, FAILS(1, 1), ""},
             {2, DID(1, 0, 1), "discard m0 #1"},
             {3, DID(1, 0, 2), "accept m0 #2; finish"},
         }},
        {"of a loss",
         {.maps = 1, .reduces = 1},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, DID(1, 0, 1), "accept m0 #1"},
             {1, UNREADABLE(0, 1), "reopen m0 #1"},
             {1, UNREADABLE(0, 1), ""},
             {1, ASKS(1), "run m0 #2 on w1"},
             {2, DID(1, 0, 2), "accept m0 #2"},
             {3, UNREADABLE(0, 1), ""},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_rerun_map_reopens_its_readers_only_if_it_differs(void **state) {
    static const script rows[] = {
        {"equal",
         {.maps = 1, .reduces = 3},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, DID(1, 0, 1, .checksum = 7), "accept m0 #1"},
             {0, ASKS(1), "run r0 #2 on w1"},
             {0, DID(1, 1, 2), "accept r0 #2"},
             {0, ASKS(1), "run r1 #3 on w1"},
             {0, ASKS(2), "run r2 #4 on w2"},
             {5, UNREADABLE(0, 1), "reopen m0 #1"},
             {5, FAILS(2, 4, .blame = MR_BLAME_NOBODY), "give up r2 #4 (failed)"},
             {5, ASKS(2), "run m0 #5 on w2"},
             {9, DID(2, 0, 5, .checksum = 7), "accept m0 #5"},
             {9, DID(1, 2, 3), "accept r1 #3"},
             {9, ASKS(1), "run r2 #6 on w1"},
             {9, DID(1, 3, 6), "accept r2 #6; finish"},
         }},
        {"different",
         {.maps = 1, .reduces = 3},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, DID(1, 0, 1, .checksum = 7), "accept m0 #1"},
             {0, ASKS(1), "run r0 #2 on w1"},
             {0, DID(1, 1, 2), "accept r0 #2"},
             {0, ASKS(1), "run r1 #3 on w1"},
             {0, ASKS(2), "run r2 #4 on w2"},
             {5, UNREADABLE(0, 1), "reopen m0 #1"},
             {5, FAILS(2, 4, .blame = MR_BLAME_NOBODY), "give up r2 #4 (failed)"},
             {5, ASKS(2), "run m0 #5 on w2"},
             {9, DID(2, 0, 5, .checksum = 8), "accept m0 #5; reopen r0 #2; cancel r1 #3 on w1"},
             {9, DID(1, 2, 3), "discard r1 #3"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

/* What a coordinator records for a reduce that read one map with this checksum. */
static uint64_t digest_of_reader(uint64_t checksum) {
    mr_sched *sched = mr_sched_new(&(mr_sched_options){.maps = 1, .reduces = 1, .epoch = 1});
    mr_sched_restore(sched, 0, 1, checksum, true);
    mr_sched_step(sched, &(mr_event)JOINS(1), 0);
    mr_sched_step(sched, &(mr_event)ASKS(1), 0);
    mr_actions actions = mr_sched_step(sched, &(mr_event)DID(1, 1, 1), 0);
    assert_int_equal(actions.items[0].kind, MR_ACTION_ACCEPT);
    uint64_t digest = actions.items[0].digest;
    mr_sched_free(sched);
    return digest;
}

static void a_restored_job_redoes_only_what_is_gone_or_stale(void **state) {
    typedef enum { ABSENT, GONE, KEPT } entry;
    /* The journal has m0 with checksum 7, and r0, which read an m0 with the checksum `read`. */
    static const struct {
        entry map, reduce;
        uint64_t read;
        script script;
    } rows[] = {
        {KEPT,
         KEPT,
         7,
         {"all is there",
          {.maps = 1, .reduces = 1, .epoch = 2},
          .workers = 0,
          {
              {0, TIMER, "finish"},
          }}},
        {GONE,
         KEPT,
         7,
         {"a map is gone that nobody needs",
          {.maps = 1, .reduces = 1, .epoch = 2},
          .workers = 0,
          {
              {0, TIMER, "finish"},
          }}},
        {KEPT,
         GONE,
         7,
         {"a part is gone",
          {.maps = 1, .reduces = 1, .epoch = 2},
          .workers = 0,
          {
              {0, JOINS(1), ""},
              {0, ASKS(1), "run r0 #2.1 on w1"},
          }}},
        {KEPT,
         KEPT,
         8,
         {"a part is stale",
          {.maps = 1, .reduces = 1, .epoch = 2},
          .workers = 0,
          {
              {0, TIMER, "reopen r0 #2"},
          }}},
        {GONE,
         KEPT,
         7,
         {"a map is gone, and comes out the same",
          {.maps = 1, .reduces = 2, .epoch = 2},
          .workers = 0,
          {
              {0, JOINS(1), ""},
              {0, ASKS(1), "run m0 #2.1 on w1"},
              {0, REDID_M0(7), "accept m0 #2.1"},
              {0, ASKS(1), "run r1 #2.2 on w1"},
          }}},
        {ABSENT,
         KEPT,
         7,
         {"a map is unknown, and comes out otherwise",
          {.maps = 1, .reduces = 1, .epoch = 2},
          .workers = 0,
          {
              {0, JOINS(1), ""},
              {0, ASKS(1), "run m0 #2.1 on w1"},
              {0, REDID_M0(8), "accept m0 #2.1; reopen r0 #2"},
          }}},
        {KEPT,
         KEPT,
         7,
         {"workers report on the last epoch",
          {.maps = 1, .reduces = 2, .epoch = 2},
          .workers = 0,
          {
              {0, JOINS(1), ""},
              {0, ASKS(1), "run r1 #2.1 on w1"},
              {0, DID(1, 0, 1), ""},
              {0, DID(1, 2, 3), "discard r1 #3"},
          }}},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_sched *sched = script_scheduler(&rows[i].script);
        if (rows[i].map != ABSENT) mr_sched_restore(sched, 0, ID(1), 7, rows[i].map == KEPT);
        mr_sched_restore(sched, 1, ID(2), digest_of_reader(rows[i].read), rows[i].reduce == KEPT);
        script_play_on(&rows[i].script, sched);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reduces_start_when_every_map_is_accepted),
        cmocka_unit_test(late_and_repeated_reports_change_nothing),
        cmocka_unit_test(a_rerun_map_reopens_its_readers_only_if_it_differs),
        cmocka_unit_test(a_restored_job_redoes_only_what_is_gone_or_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
