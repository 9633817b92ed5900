#include "cluster/spark/submit.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"
#include "base/units.h"
#include "cluster/spark/bundle.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { TAIL_LINES = 15, TAIL_SIZE = 2500, PATIENCE_MS = 20000 };

#define ADD(words, ...) MR_PUSH((words)->items, (words)->count, mr_sprintf(__VA_ARGS__))

static mr_status add_program(mr_strings *words, mr_error *err) {
    const char *home = getenv("SPARK_HOME");
    bool has_home = home && *home;
    char *path =
        has_home ? mr_path_join(home, "bin/spark-submit") : mr_find_program("spark-submit");
    if (!path)
        return mr_error_set(err, MR_FAILED,
                            "--on spark needs spark-submit, which is not on PATH; add it, or set "
                            "SPARK_HOME");
    MR_PUSH(words->items, words->count, path);
    if (access(path, X_OK) == 0) return MR_OK;
    mr_error_errno(err, "--on spark cannot run %s", path);
    return mr_error_append(err, "; check SPARK_HOME");
}

static mr_status add_users_arguments(mr_strings *words, mr_error *err) {
    const char *text = getenv("MILLRACE_SPARK_ARGS");
    wordexp_t given;
    if (wordexp(text ? text : "", &given, WRDE_NOCMD) != 0)
        return mr_error_set(err, MR_USAGE,
                            "cannot cut MILLRACE_SPARK_ARGS into words; quote them as for a shell");
    for (size_t i = 0; i < given.we_wordc; i++) ADD(words, "%s", given.we_wordv[i]);
    wordfree(&given);
    return MR_OK;
}

/* The last of an option counts. So the user's come after the name, and before the deploy mode,
 * since the driver must run beside the coordinator. */
static mr_status add_submit_command(mr_strings *words, const char *on, const char *name,
                                    mr_error *err) {
    const char *master = strchr(on, ':');
    if (master && !master[1])
        return mr_error_set(err, MR_USAGE, "give a master, as in --on spark:yarn, or no colon");
    MR_TRY(add_program(words, err));
    ADD(words, "--name=millrace %s", name);
    MR_TRY(add_users_arguments(words, err));
    if (master) ADD(words, "--master=%s", master + 1);
    ADD(words, "--deploy-mode=client");
    return MR_OK;
}

mr_status mr_submission_check(const char *on, mr_error *err) {
    mr_strings words = {0};
    mr_status status = add_submit_command(&words, on, "", err);
    mr_strings_free(words.items, words.count);
    return status;
}

static mr_status spawn(mr_submission *submission, char **argv, mr_error *err) {
    mr_file log;
    MR_TRY(mr_file_open(&log, submission->log, MR_CREATE | O_APPEND, err));
    mr_adopt_orphans();
    pid_t pid;
    mr_status status = mr_fork(log.fd, SIGTERM, &pid, err);
    if (pid == 0) {
        setpgid(0, 0); /* Ctrl-C is for the coordinator, which then ends things in order. */
        dup2(log.fd, STDOUT_FILENO);
        dup2(log.fd, STDERR_FILENO);
        execv(argv[0], argv);
        mr_log("cannot run %s: %s", argv[0], strerror(errno));
        _exit(EXIT_FAILURE);
    }
    if (status == MR_OK) submission->pid = pid;
    mr_file_close(&log);
    return status;
}

mr_status mr_submission_start(mr_submission *submission, const mr_spark_job *job, mr_error *err) {
    submission->log = mr_path_join(job->state_folder, "spark.log");
    MR_TRY(mr_spark_bundle_make(job->working_folder, &submission->bundle, err));
    mr_strings words = {0};
    mr_status status = add_submit_command(&words, job->on, job->name, err);
    ADD(&words, "%s/" MR_SPARK_DRIVER, submission->bundle);
    ADD(&words, "%s", job->address);
    ADD(&words, "%" PRIu64, job->attempts);
    MR_PUSH(words.items, words.count, NULL);
    if (status == MR_OK) status = spawn(submission, words.items, err);
    if (status == MR_OK) mr_note("starting Spark, which logs to %s", submission->log);
    mr_strings_free(words.items, words.count);
    return status;
}

/* Java's stack frames are left out, or they would be all that there is to see. */
static void append_tail(const char *path, mr_error *err) {
    mr_buffer text = {0};
    mr_error ignored;
    mr_read_file(path, &text, &ignored);
    mr_bytes lines[TAIL_LINES];
    size_t count = 0, room = TAIL_SIZE;
    for (mr_bytes rest = mr_buffer_bytes(&text); rest.size > 0 && count < TAIL_LINES && room > 0;) {
        const char *newline = memrchr(rest.data, '\n', rest.size);
        mr_bytes line = mr_bytes_after(rest, newline ? (size_t)(newline + 1 - rest.data) : 0);
        rest.size -= line.size + (newline != NULL);
        if (line.size == 0 || *line.data == '\t') continue;
        line.size = MR_MIN(line.size, room);
        room -= line.size;
        lines[count++] = line;
    }
    while (count-- > 0)
        mr_error_append(err, "\n    %.*s", (int)lines[count].size, lines[count].data);
    mr_buffer_free(&text);
}

static bool has_ended(mr_submission *submission, int *wait_status) {
    if (submission->pid && waitpid(submission->pid, wait_status, WNOHANG) != 0) submission->pid = 0;
    return !submission->pid;
}

mr_status mr_submission_tend(mr_submission *submission, mr_error *err) {
    int wait_status = 0;
    if (!has_ended(submission, &wait_status)) return MR_OK;
    mr_error_set(err, MR_FAILED, "spark-submit %s before the job was done; %s ends:",
                 mr_describe_exit(wait_status).text, submission->log);
    append_tail(submission->log, err);
    return err->code;
}

/* A signal to the coordinator cuts the wait short. */
static void await_end(mr_submission *submission, mr_loop *loop) {
    int earlier_signal = loop->stop_signal;
    loop->stop_signal = 0;
    for (uint64_t deadline_ms = mr_now_ms() + PATIENCE_MS;
         !has_ended(submission, NULL) && !loop->stop_signal && mr_now_ms() < deadline_ms;)
        mr_loop_turn(loop, deadline_ms);
    loop->stop_signal = earlier_signal;
}

/* SIGTERM still lets Spark give its executors back to the cluster. */
void mr_submission_end(mr_submission *submission, mr_loop *loop, bool was_told) {
    if (was_told) await_end(submission, loop);
    if (submission->pid) kill(submission->pid, SIGTERM);
    await_end(submission, loop);
    mr_end_orphans(NULL, NULL);
    if (submission->bundle) mr_remove_tree(submission->bundle);
    free(submission->bundle);
    free(submission->log);
    *submission = (mr_submission){0};
}

void mr_submission_abandon(const mr_submission *submission) {
    enum { PAUSE_MS = 20 };
    if (submission->pid) kill(submission->pid, SIGTERM);
    for (int waited_ms = 0; submission->pid && waited_ms < PATIENCE_MS; waited_ms += PAUSE_MS) {
        if (waitpid(submission->pid, NULL, WNOHANG) != 0) break;
        poll(NULL, 0, PAUSE_MS);
    }
    if (submission->bundle) mr_remove_tree(submission->bundle);
}
