/* What only a cluster brings: inputs near a worker, ports that stall, and output that is away. */
#include "script.h"

#define JOINS_NEAR(w, maps)                                                                        \
    { MR_EVENT_JOIN, w, .slots = 1, .near = (maps), .near_count = MR_COUNT(maps) }

static void a_map_goes_first_to_a_worker_that_is_near_its_input(void **state) {
    static const uint32_t first[] = {0}, last[] = {2};
    static const script rows[] = {
        {"which then takes any other",
         {.maps = 3},
         .workers = 0,
         {
             {0, JOINS_NEAR(1, last), ""},
             {0, ASKS(1), "run m2 #1 on w1"},
             {1, DID(1, 2, 1), "accept m2 #1"},
             {1, ASKS(1), "run m0 #2 on w1"},
         }},
        {"and others take it last, but do not wait",
         {.maps = 2},
         .workers = 1,
         {
             {0, JOINS_NEAR(2, first), ""},
             {0, ASKS(1), "run m1 #1 on w1"},
             {1, DID(1, 1, 1), "accept m1 #1"},
             {1, ASKS(1), "run m0 #2 on w1"},
             {1, ASKS(2), ""},
         }},
        {"unless it has started",
         {.maps = 2},
         .workers = 1,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, JOINS_NEAR(2, first), ""},
             {0, ASKS(2), "run m1 #2 on w2"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void an_unreachable_worker_is_set_aside(void **state) {
    static const script rows[] = {
        {"so its map runs elsewhere, at no cost to the reduce",
         {.maps = 1, .reduces = 1, .max_failures = 1, .set_aside_ms = 100},
         .workers = 2,
         {
             {0, ASKS(1), "run m0 #1 on w1"},
             {0, ASKS(2), ""},
             {1, DID(1, 0, 1), "accept m0 #1; run r0 #2 on w2"},
             {1, ASKS(1), ""},
             {2, UNREACHABLE(1), "set aside w1"},
             {2, UNREACHABLE(1), ""},
             {2, UNREADABLE(0, 1), "reopen m0 #1"},
             {2, FAILS(2, 2, .blame = MR_BLAME_NOBODY, .cause = MR_CAUSE_OUTPUT_LOST),
              "give up r0 #2 (output lost)"},
             {2, ASKS(2), "run m0 #3 on w2"},
         }},
        {"for a while",
         {.maps = 1, .set_aside_ms = 100},
         .workers = 2,
         {
             {0, UNREACHABLE(1), "set aside w1"},
             {0, ASKS(1), ""},
             {100, TIMER, "run m0 #1 on w1"},
         }},
        {"unless it is the last, or has gone",
         {.maps = 1, .set_aside_ms = 100},
         .workers = 2,
         {
             {0, LEAVES(2), ""},
             {0, UNREACHABLE(2), ""},
             {0, UNREACHABLE(1), ""},
             {0, ASKS(1), "run m0 #1 on w1"},
         }},
        {"and its lease runs on, since it may be dead",
         {.maps = 1, .lease_ms = 10, .set_aside_ms = 100},
         .workers = 2,
         {
             {9, BEATS(2), ""},
             {9, UNREACHABLE(1), "set aside w1"},
             {10, TIMER, "drop w1"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

static void a_hold_delays_reduces_but_not_maps(void **state) {
    static const script rows[] = {
        {"until it runs out",
         {.maps = 1, .reduces = 1},
         .workers = 1,
         {
             {0, HOLD(50), ""},
             {0, ASKS(1), "run m0 #1 on w1"},
             {1, DID(1, 0, 1), "accept m0 #1"},
             {1, ASKS(1), ""},
             {50, TIMER, "run r0 #2 on w1"},
         }},
        {"or is lifted",
         {.maps = 1, .reduces = 1},
         .workers = 1,
         {
             {0, HOLD(50), ""},
             {0, ASKS(1), "run m0 #1 on w1"},
             {1, DID(1, 0, 1), "accept m0 #1"},
             {1, ASKS(1), ""},
             {2, HOLD(0), "run r0 #2 on w1"},
         }},
    };
    script_play(rows, MR_COUNT(rows));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_goes_first_to_a_worker_that_is_near_its_input),
        cmocka_unit_test(an_unreachable_worker_is_set_aside),
        cmocka_unit_test(a_hold_delays_reduces_but_not_maps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
