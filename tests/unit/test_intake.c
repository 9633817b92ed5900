#include "runtime/intake.h"
#include "support.h"

/* A command that has been given 1000 bytes of text, for 500 of input. */
static mr_intake with_text(void) {
    mr_intake intake = {.given = 1000};
    mr_intake_hand_over(&intake, 500);
    return intake;
}

static void code_in_the_process_is_done_with_what_it_was_handed(void **state) {
    mr_intake intake = {0};
    mr_intake_hand_over(&intake, 70);
    assert_int_equal(mr_intake_done(&intake), 70);
}

static void a_command_is_done_with_a_read_when_it_comes_back_for_more(void **state) {
    mr_intake intake = with_text();
    for (uint64_t reads = 1; reads <= 10; reads++) {
        mr_intake_observe(&intake, 100 * reads, 1000 * reads);
        mr_intake_observe(&intake, 100 * reads, 1000 * reads + 999);
        assert_int_equal(mr_intake_done(&intake), 50 * (reads - 1));
    }
    mr_intake_end_run(&intake);
    assert_int_equal(mr_intake_done(&intake), 500);
}

static void one_that_reads_everything_and_then_works_has_done_nothing(void **state) {
    static const uint64_t ms_per_read[] = {1, 100, 1000};
    for (size_t i = 0; i < MR_COUNT(ms_per_read); i++) {
        mr_intake intake = with_text();
        for (uint64_t reads = 1; reads <= 10; reads++)
            mr_intake_observe(&intake, 100 * reads, ms_per_read[i] * reads);
        mr_intake_observe(&intake, 1000, 1000 + 15 * ms_per_read[i]);
        assert_int_equal(mr_intake_done(&intake), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_in_the_process_is_done_with_what_it_was_handed),
        cmocka_unit_test(a_command_is_done_with_a_read_when_it_comes_back_for_more),
        cmocka_unit_test(one_that_reads_everything_and_then_works_has_done_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
