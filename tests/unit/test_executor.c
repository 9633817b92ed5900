/* One executor runs job after job, and none of them can tell. */
#include "job_support.h"

#include "worker/executor.h"

#include <locale.h>
#include <signal.h>
#include <unistd.h>

static mr_progress progress;
static mr_executor executor;

static int start_executor(void **state) {
    executor = (mr_executor){.memory_size = MR_MIN_TASK_MEMORY, .progress = &progress};
    return test_set_up(state);
}

static int free_executor(void **state) {
    mr_executor_free(&executor);
    return test_tear_down(state);
}

static void give(test_job *job) {
    job->job.partitions = 0;
    assert_null(mr_executor_take(&executor, MR_REPLY(JOB, .job = &job->job)));
}

/* Runs a map of the job that was given last. */
static const char *map(const test_job *job, const char *text) {
    const mr_input_file file = input_with(mr_str(text));
    Mr__Run run = MR__RUN__INIT;
    run.assignment = job_map_assignment(&file);
    mr_request *report = mr_executor_take(&executor, MR_REPLY(RUN, .run = &run));
    require(report->complete_task->result, "%s", report->fail_task->failure->message);
    mr_message_free(report);
    return job_part(job, run.assignment);
}

/* Runs a job whose map is these statements, and then gives the job again. */
static void run_and_end(const char *statements) {
    test_job *job = job_new(job_in_c(temp_text("#include <fcntl.h>\n#include <locale.h>\n"
                                               "#include <pthread.h>\n#include <signal.h>\n"
                                               "#include <stdlib.h>\n#include <sys/stat.h>\n"
                                               "#include <unistd.h>\n"
                                               "static int map(mr_task *task, mr_bytes line) {\n"
                                               "    %s\n"
                                               "    return 0;\n"
                                               "}\n"
                                               "MR_APP(.map = map);\n",
                                               statements)),
                            NULL);
    give(job);
    map(job, "line\n");
    give(job);
    job_free(job);
}

static void a_plugins_variables_last_for_one_job(void **state) {
    test_job *job = job_new(job_in_c("static int seen;\n"
                                     "static int map(mr_task *task, mr_bytes line) {\n"
                                     "    return mr_emit_int(task, line, ++seen);\n"
                                     "}\n"
                                     "MR_APP(.map = map);\n"),
                            NULL);
    give(job);
    assert_string_equal(map(job, "a\n"), "a\t1\n");
    assert_string_equal(map(job, "a\n"), "a\t2\n");
    give(job);
    assert_string_equal(map(job, "a\n"), "a\t1\n");
    assert_false(executor.is_spent);
    job_free(job);
}

static void a_builtin_forgets_the_last_jobs_parameters(void **state) {
    static const char INPUT[] = "b\t2\na\t10\nc\t1\n";
    static const struct {
        const char *app, *param, *other;
    } rows[] = {
        {"grep", "pattern=[bc]", "pattern=a"},
        {"sort", NULL, "numeric=yes"},
        {"sort", "reverse=yes", "key=2"},
        {"top", NULL, "n=1"},
        {"dedup", NULL, "key=2"},
        {"shuffle", NULL, "seed=7"},
        {"join", NULL, "key=2"},
        {"uniq", NULL, "key=2"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        test_job *job = job_new((mr_code_options){.app = rows[i].app}, rows[i].param);
        test_job *other = job_new((mr_code_options){.app = rows[i].app}, rows[i].other);
        give(job);
        const char *before = map(job, INPUT);
        give(other);
        require(strcmp(map(other, INPUT), before) != 0, "%s has no effect", rows[i].other);
        give(job);
        assert_string_equal(map(job, INPUT), before);
        job_free(job);
        job_free(other);
    }
    assert_false(executor.is_spent);
}

static void what_a_job_changes_in_the_process_is_put_back(void **state) {
    char folder[4096], later_folder[sizeof folder];
    struct stat output, later_output;
    assert_non_null(getcwd(folder, sizeof folder));
    assert_int_equal(fstat(STDOUT_FILENO, &output), 0);
    setenv("KEPT", "yes", true);
    umask(022);
    run_and_end("static char variable[] = \"ADDED=yes\";"
                "sigset_t blocked; sigemptyset(&blocked); sigaddset(&blocked, SIGUSR2);"
                "putenv(variable); unsetenv(\"KEPT\"); umask(077); setlocale(LC_ALL, \"C.UTF-8\");"
                "signal(SIGUSR1, SIG_IGN); sigprocmask(SIG_BLOCK, &blocked, NULL); raise(SIGUSR2);"
                "alarm(1000); dup2(open(\"/dev/null\", O_WRONLY), 1);"
                "if (chdir(\"/\")) return 1;");
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    assert_false(sigismember(&mask, SIGUSR2));
    assert_true(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    assert_int_equal(alarm(0), 0);
    assert_null(getenv("ADDED"));
    assert_string_equal(getenv("KEPT"), "yes");
    assert_int_equal(umask(022), 022);
    assert_string_equal(setlocale(LC_ALL, NULL), "C");
    assert_string_equal(getcwd(later_folder, sizeof later_folder), folder);
    assert_int_equal(fstat(STDOUT_FILENO, &later_output), 0);
    assert_int_equal(later_output.st_ino, output.st_ino);
    assert_false(executor.is_spent);
}

static void a_plugin_that_will_not_unload_spends_the_executor(void **state) {
    setenv("CFLAGS", "-Wl,-z,nodelete", true);
    run_and_end("");
    unsetenv("CFLAGS");
    assert_true(executor.is_spent);
}

static void a_plugin_that_leaves_a_thread_spends_the_executor(void **state) {
    run_and_end("pthread_t thread; pthread_create(&thread, NULL, (void *)pause, NULL);");
    assert_true(executor.is_spent);
}

static void a_plugin_that_leaves_many_files_open_spends_the_executor(void **state) {
    run_and_end("for (int i = 0; i < 50; i++) open(\"/dev/null\", O_RDONLY);");
    assert_true(executor.is_spent);
}

#define EXECUTOR_TEST(name) cmocka_unit_test_setup_teardown(name, start_executor, free_executor)

int main(void) {
    const struct CMUnitTest tests[] = {
        EXECUTOR_TEST(a_plugins_variables_last_for_one_job),
        EXECUTOR_TEST(a_builtin_forgets_the_last_jobs_parameters),
        EXECUTOR_TEST(what_a_job_changes_in_the_process_is_put_back),
        EXECUTOR_TEST(a_plugin_that_will_not_unload_spends_the_executor),
        EXECUTOR_TEST(a_plugin_that_leaves_a_thread_spends_the_executor),
        EXECUTOR_TEST(a_plugin_that_leaves_many_files_open_spends_the_executor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
