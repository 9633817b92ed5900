#include "support.h"

#include "compat/streaming_rules.h"

static mr_job *upgraded(mr_bytes stored) {
    mr_job *job = mr_message_unpack(&mr__job__descriptor, stored);
    assert_non_null(job);
    mr_streaming_rules_upgrade(job);
    return job;
}

static void a_stored_job_id_becomes_the_rules_that_it_stood_for(void **state) {
    /* Job.commands, whose field 11 is the id. */
    mr_job *job = upgraded((mr_bytes)LITERAL("\x8a\x01\x0d\x5a\x0blocal7_0001"));
    assert_true(job->commands->combines_by_partition);
    assert_string_equal(job->commands->map_variables[0], "mapreduce_job_id=job_local7_0001");
    assert_string_equal(job->commands->reduce_variables[0], "mapreduce_job_id=job_local7_0001");
    mr_message_free(job);
}

static void other_commands_keep_their_own_rules(void **state) {
    mr_job *job = upgraded((mr_bytes)LITERAL("\x8a\x01\x00"));
    assert_false(job->commands->combines_by_partition);
    assert_int_equal(job->commands->n_map_variables, 0);
    mr_message_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_stored_job_id_becomes_the_rules_that_it_stood_for),
        TEST(other_commands_keep_their_own_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
