/* Runs a trial's tasks, each in a helper of its own. */
#include "tools/check/trial.h"

#include "base/folder.h"
#include "base/orphans.h"
#include "coordinator/blame.h"
#include "output/attempt_files.h"
#include "runtime/program.h"
#include "task/task.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

enum { TIME_LIMIT_MS = 20000, TASK_MEMORY = 64 * MR_MIB, MAX_SKIPPED = 100 };

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)mr_nanoseconds(now) / 1e9;
}

typedef struct {
    mr_helper_fn *function;
    void *argument;
} question;

/* A join of one hot key can fill a disk from a small sample. */
static mr_status answer_in_bounds(void *argument, mr_buffer *out, mr_error *err) {
    const question *asked = argument;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MR_GIB, MR_GIB});
    return asked->function(asked->argument, out, err);
}

mr_status mr_trial_ask(const mr_trial *trial, mr_helper_fn *function, void *argument,
                       mr_buffer *out, mr_error *err) {
    const uint64_t given_ms = trial->site->settings->task_timeout_ms;
    const uint64_t limit_ms = given_ms ? given_ms : TIME_LIMIT_MS;
    question asked = {function, argument};
    mr_status status = mr_helper_run_within(limit_ms, answer_in_bounds, &asked, out, err);
    mr_end_orphans(NULL, NULL);
    if (status != MR_TIMED_OUT) return status;
    return mr_error_set(err, MR_FAILED,
                        "a task was ended after %g s; to allow longer, give --task-timeout",
                        (double)limit_ms / 1000);
}

typedef struct {
    const mr_trial *trial;
    mr_variant variant;
    mr_assignment assignment;
    mr_map_outputs inputs; /* Of a reduce. */
    mr_progress *progress; /* Shared with the helper, so that it outlives a crash. */
} task_order;

static mr_code_variant code_for(mr_variant variant) {
    if (variant == MR_WITHOUT_COMBINER) return MR_NO_COMBINER;
    return variant == MR_WITHOUT_REDUCER ? MR_NO_REDUCER : MR_WHOLE_CODE;
}

static mr_status run_in_helper(void *argument, mr_buffer *out, mr_error *err) {
    const task_order *order = argument;
    mr_job job = order->trial->job;
    if (order->variant == MR_WITHOUT_SHUFFLE) job.partitions = 0;
    if (order->variant == MR_WITHOUT_REDUCER) job.line_end = mr_to_binary(mr_str("\n"));
    if (order->variant == MR_WITHOUT_SHUFFLE || order->variant == MR_WITHOUT_REDUCER)
        job.result_shape = NULL;
    mr_runtime *runtime;
    mr_arena memory;
    MR_TRY(mr_arena_map(TASK_MEMORY + mr_codec_memory(&job), &memory, err));
    MR_TRY(mr_runtime_open_variant(&job, code_for(order->variant), &runtime, err));

    mr_task_attempt attempt;
    mr_task_result result;
    mr_task_open(&attempt, runtime, &job, &order->assignment, order->progress);
    mr_source *source = mr_folder_source_open(&job, &order->inputs);
    mr_status status = mr_task_run(&attempt, source, memory, &result);
    if (status == MR_OK)
        mr_message_pack(&result, out);
    else
        *err = attempt.account.error;
    mr_source_close(source);
    mr_task_close(&attempt);
    mr_runtime_close(runtime);
    return status;
}

static mr_status say_where(const task_order *order, mr_split_plan piece, mr_error *err) {
    mr_plan plan = order->trial->plan;
    plan.splits = (mr_splits){&piece, 1};
    mr_place place = mr_progress_place(order->progress);
    char *where = mr_describe_place(&plan, order->assignment.phase == MR_REDUCE, &place);
    mr_wrap(err, "%s", where);
    free(where);
    return err->code;
}

static void add_task(mr_pass *pass, uint64_t attempt, mr_task_result *result) {
    size_t count = pass->count;
    MR_PUSH(pass->attempts, count, attempt);
    MR_PUSH(pass->results, pass->count, result);
    pass->records_in += result->records_in;
    pass->bytes_in += result->bytes_in;
    pass->records_out += result->records_out;
    pass->bytes_out += result->bytes_out;
    pass->skipped += result->skip_count;
}

static mr_status attempt_task(task_order *order, mr_pass *pass, mr_error *err) {
    *order->progress = (mr_progress){0};
    order->assignment.attempt = ++order->trial->report->attempts;
    mr_buffer answer = {0};
    void *result;
    double started = now_seconds();
    mr_status status = mr_trial_ask(order->trial, run_in_helper, order, &answer, err);
    if (status == MR_OK)
        status =
            mr_frame_unpack(&mr__task_result__descriptor, mr_buffer_bytes(&answer), &result, err);
    if (status == MR_OK) {
        add_task(pass, order->assignment.attempt, result);
        pass->seconds += now_seconds() - started;
    }
    mr_buffer_free(&answer);
    return status;
}

/* Has the next attempt leave out what this one failed on, if the user allows that. */
static bool skip_culprit(task_order *order, mr_bad_set *known, const mr_pass *pass,
                         mr_error *failure) {
    const mr_settings *settings = order->trial->site->settings;
    mr_assignment *task = &order->assignment;
    mr_place place = mr_progress_place(order->progress);
    mr_bad_file bad = {PROTOBUF_C_MESSAGE_INIT(&mr__bad_file__descriptor), &place,
                       failure->message};
    if (failure->code == MR_BAD_FILE && settings->skip_bad_files && task->split &&
        task->n_bad_files < task->split->n_files) {
        MR_PUSH(task->bad_files, task->n_bad_files, mr_message_copy(&bad));
        return true;
    }
    if (failure->code != MR_APP_FAILED || place.blames_machine ||
        (place.callback != MR_IN_MAP && place.callback != MR_IN_REDUCE) ||
        pass->skipped + mr_bad_set_count(known) >= MR_MIN(settings->skip_bad_records, MAX_SKIPPED))
        return false;
    if (!place.in_chunk || task->line_by_line) {
        if (mr_bad_records_find(task->bad_records, place.file, place.offset)) return false;
        mr_bad_set_add(known, place.file, place.offset, failure->message);
        mr_bad_set_sort(known);
        task->bad_records = mr_bad_set_records(known);
    }
    task->line_by_line = true;
    task->may_skip = MR_MAX(task->may_skip, (uint32_t)mr_bad_set_count(known));
    return true;
}

static mr_status run_task(task_order *order, mr_split_plan piece, mr_pass *pass, mr_error *err) {
    order->progress = mmap(NULL, sizeof *order->progress, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (order->progress == MAP_FAILED) mr_out_of_memory();
    order->assignment.last_try = true;
    mr_bad_set known = {0};
    mr_status status;
    do status = attempt_task(order, pass, err);
    while (status != MR_OK && skip_culprit(order, &known, pass, err));
    if (status == MR_APP_FAILED) say_where(order, piece, err);
    mr_bad_set_free(&known);
    mr_messages_free(order->assignment.bad_files, order->assignment.n_bad_files);
    munmap(order->progress, sizeof *order->progress);
    return status;
}

mr_status mr_trial_map(mr_trial *trial, mr_variant variant, mr_split_plan piece, mr_pass *pass,
                       mr_error *err) {
    mr_split split = mr_split_expand(&trial->plan.inputs, &piece);
    task_order order = {trial, variant, MR__ASSIGNMENT__INIT, MR__MAP_OUTPUTS__INIT};
    order.assignment.task = (uint32_t)pass->count;
    order.assignment.split = &split;
    mr_status status = run_task(&order, piece, pass, err);
    free(split.files);
    return status;
}

/* The caller frees it. */
static char *part_path(const mr_trial *trial, mr_phase phase, uint64_t attempt) {
    char *name = mr_attempt_file(phase, attempt, "");
    char *path = mr_path_join(trial->job.staging_folder, name);
    free(name);
    return path;
}

static mr_status reduce_maps(mr_trial *trial, mr_variant variant, const mr_pass *maps,
                             size_t stride, mr_pass *pass, mr_error *err) {
    task_order order = {trial, variant, MR__ASSIGNMENT__INIT, MR__MAP_OUTPUTS__INIT};
    mr_map_outputs *inputs = &order.inputs;
    order.assignment.phase = MR_REDUCE;
    order.assignment.may_skip =
        trial->site->settings->skip_bad_records > 0; /* So it notes its key. */
    for (size_t i = 0; i < maps->count; i += stride) {
        MR_PUSH(inputs->attempts, inputs->n_attempts, maps->attempts[i]);
        MR_PUSH(inputs->checksums, inputs->n_checksums, maps->results[i]->checksum);
    }
    mr_status status = run_task(&order, (mr_split_plan){0}, pass, err);
    pass->path = part_path(trial, MR_REDUCE, order.assignment.attempt);
    free(inputs->attempts);
    free(inputs->checksums);
    return status;
}

static mr_status join_parts(mr_trial *trial, const mr_pass *maps, size_t stride, mr_pass *pass,
                            mr_error *err) {
    pass->path = part_path(trial, MR_REDUCE, ++trial->report->attempts);
    mr_file joined, part = {0};
    mr_status status = mr_file_open(&joined, pass->path, MR_CREATE, err);
    for (size_t i = 0; i < maps->count && status == MR_OK; i += stride) {
        char *path = part_path(trial, MR_MAP, maps->attempts[i]);
        status = mr_file_open(&part, path, O_RDONLY, err);
        if (status == MR_OK) status = mr_file_copy(&part, &joined, err);
        pass->records_out += maps->results[i]->records_out;
        pass->bytes_out += maps->results[i]->bytes_out;
        mr_file_close(&part);
        free(path);
    }
    mr_file_close(&joined);
    return status;
}

static mr_status map_text(mr_pass *pass, mr_error *err) {
    mr_file file;
    struct stat info;
    MR_TRY(mr_file_open(&file, pass->path, O_RDONLY, err));
    mr_status status = mr_file_stat(&file, &info, err);
    if (status == MR_OK && info.st_size > 0) {
        void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, file.fd, 0);
        if (data == MAP_FAILED)
            status = mr_error_errno(err, "read %s", pass->path);
        else
            pass->text = (mr_bytes){data, (size_t)info.st_size};
    }
    mr_file_close(&file);
    return status;
}

mr_status mr_trial_reduce(mr_trial *trial, mr_variant variant, const mr_pass *maps, size_t stride,
                          mr_pass *pass, mr_error *err) {
    pass->text = mr_str("");
    MR_TRY(trial->job.partitions == 0 || variant == MR_WITHOUT_SHUFFLE
               ? join_parts(trial, maps, stride, pass, err)
               : reduce_maps(trial, variant, maps, stride, pass, err));
    return map_text(pass, err);
}

typedef struct {
    const mr_job *job;
    mr_bytes input;
} pipe_order;

static mr_status pipe_in_helper(void *argument, mr_buffer *out, mr_error *err) {
    const pipe_order *order = argument;
    return mr_reduce_program_run(order->job, order->input, out, err);
}

mr_status mr_trial_pipe(mr_trial *trial, mr_bytes input, mr_buffer *out, mr_error *err) {
    pipe_order order = {.job = &trial->job, .input = input};
    out->size = 0;
    return mr_trial_ask(trial, pipe_in_helper, &order, out, err);
}

void mr_pass_free(mr_pass *pass) {
    if (pass->text.size > 0) munmap((void *)pass->text.data, pass->text.size);
    mr_messages_free(pass->results, pass->count);
    free(pass->attempts);
    free(pass->path);
    *pass = (mr_pass){0};
}
