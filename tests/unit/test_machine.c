#include "support.h"

#include "base/machine.h"

static void the_tightest_cgroup_limit_binds(void **state) {
    static const struct {
        const char *name, *membership;
        struct {
            const char *path, *text;
        } files[4];
        mr_machine expected;
    } rows[] = {
        {"v2",
         "0::/a/b\n",
         {{"a/b/memory.max", "500\n"}, {"a/b/cpu.max", "200000 100000\n"}},
         {2, 500}},
        {"v2, unlimited",
         "0::/a\n",
         {{"a/memory.max", "max\n"}, {"a/cpu.max", "max 100000\n"}},
         {8, 1000}},
        {"v2, tighter parent",
         "0::/a/b\n",
         {{"a/b/memory.max", "500\n"}, {"a/memory.max", "300\n"}},
         {8, 300}},
        {"v2, throttled",
         "0::/a\n",
         {{"a/memory.max", "500\n"}, {"a/memory.high", "200\n"}},
         {8, 200}},
        {"v2, only the top is visible", "0::/a/b\n", {{"memory.max", "400\n"}}, {8, 400}},
        {"v2, a sibling's limit", "0::/a\n", {{"b/memory.max", "400\n"}}, {8, 1000}},
        {"v2, part of a CPU rounds up", "0::/\n", {{"cpu.max", "250000 100000\n"}}, {3, 1000}},
        {"v2, more than the machine has",
         "0::/\n",
         {{"memory.max", "2000\n"}, {"cpu.max", "99 1\n"}},
         {8, 1000}},
        {"v1",
         "5:pids:/a\n4:memory:/a\n3:cpu,cpuacct:/b\n",
         {{"memory/a/memory.limit_in_bytes", "600\n"},
          {"cpu,cpuacct/b/cpu.cfs_quota_us", "50000\n"},
          {"cpu,cpuacct/b/cpu.cfs_period_us", "100000\n"}},
         {1, 600}},
        {"v1, unlimited",
         "4:memory:/\n3:cpu:/\n",
         {{"memory/memory.limit_in_bytes", "9223372036854771712\n"},
          {"cpu/cpu.cfs_quota_us", "-1\n"},
          {"cpu/cpu.cfs_period_us", "100000\n"}},
         {8, 1000}},
        {"malformed", "junk\n\n0::/\n", {{"memory.max", ""}, {"cpu.max", "5 0\n"}}, {8, 1000}},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        for (size_t f = 0; rows[i].files[f].path; f++)
            temp_file(temp_text("%zu/%s", i, rows[i].files[f].path), mr_str(rows[i].files[f].text));
        mr_machine machine = {8, 1000};
        mr_machine_apply_cgroups(&machine, temp_file("membership", mr_str(rows[i].membership)),
                                 temp_path(temp_text("%zu", i)));
        require(machine.cpus == rows[i].expected.cpus &&
                    machine.memory_bytes == rows[i].expected.memory_bytes,
                "%s", rows[i].name);
    }
}

static void a_machine_without_cgroups_keeps_its_limits(void **state) {
    mr_machine machine = {8, 1000};
    mr_machine_apply_cgroups(&machine, temp_path("absent"), temp_folder());
    assert_int_equal(machine.cpus, 8);
    assert_int_equal(machine.memory_bytes, 1000);
}

static void spare_descriptors_leave_a_reserve_but_allow_a_merge(void **state) {
    limit_open_files(64);
    assert_in_range(mr_spare_descriptors(), 16, 48);
    limit_open_files(16);
    assert_int_equal(mr_spare_descriptors(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_tightest_cgroup_limit_binds),
        TEST(a_machine_without_cgroups_keeps_its_limits),
        TEST(spare_descriptors_leave_a_reserve_but_allow_a_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
