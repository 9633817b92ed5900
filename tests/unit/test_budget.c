#include "support.h"

#include "base/machine.h"
#include "base/units.h"
#include "job/settings.h"
#include "plan/budget.h"
#include "task/task.h"

static void slots_get_workable_arenas_within_the_memory(void **state) {
    for (int round = 0; round < 5000; round++) {
        uint64_t slots = 1 + random_below(64), reserved = random_below(100 * MR_MIB);
        uint64_t memory = MR_MIN_MEMORY + random_below(MR_MIB << random_below(20));
        mr_budget budget;
        assert_ok(mr_budget_plan(slots, memory + reserved, reserved, 0, &budget, &test_error));
        assert_in_range(budget.slots, 1, slots);
        assert_in_range(budget.task_memory, MR_MIN_TASK_MEMORY, 4 * MR_GIB);
        assert_in_range(budget.memory, budget.slots * budget.task_memory, memory);
    }
}

static void slots_are_cut_only_for_lack_of_memory_or_descriptors(void **state) {
    static const struct {
        uint64_t slots, memory, least, most;
    } rows[] = {
        {2, 128 * MR_MIB, 2, 2},
        {16, MR_GIB, 16, 16},
        {16, MR_MIN_MEMORY, 1, 3},
        {1000, 1000 * MR_GIB, 16, 63},
    };
    limit_open_files(64);
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_budget budget;
        assert_ok(mr_budget_plan(rows[i].slots, rows[i].memory, 0, 0, &budget, &test_error));
        assert_in_range(budget.slots, rows[i].least, rows[i].most);
    }
}

static void too_little_memory_is_refused_with_a_size_that_works(void **state) {
    mr_budget budget;
    uint64_t advised, reserved = 100 * MR_MIB;
    assert_int_equal(mr_budget_plan(1, 64 * MR_MIB, reserved, 0, &budget, &test_error), MR_USAGE);
    const char *advice = strpbrk(test_error.message, "123456789");
    require(advice, "%s", test_error.message);
    assert_ok(mr_parse_size(temp_text("%s", advice), &advised, &test_error));
    assert_ok(mr_budget_plan(1, advised, reserved, 0, &budget, &test_error));
}

static void zeros_take_the_defaults_of_the_machine(void **state) {
    mr_budget budget;
    assert_ok(mr_budget_plan(0, 0, 0, 0, &budget, &test_error));
    assert_in_range(budget.slots, 1, mr_machine_limits().cpus);
    assert_int_equal(budget.memory, mr_default_memory());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(slots_get_workable_arenas_within_the_memory),
        TEST(slots_are_cut_only_for_lack_of_memory_or_descriptors),
        TEST(too_little_memory_is_refused_with_a_size_that_works),
        TEST(zeros_take_the_defaults_of_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
