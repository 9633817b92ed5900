#include "worker/executor.h"

#include "base/machine_fault.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "format/locate.h"
#include "task/task.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_LEAKED_BYTES = 2 * MR_MIB, MAX_LEAKED_DESCRIPTORS = 16 };

mr_report mr_report_on(const Mr__Run *run) {
    mr_report report = MR__REPORT__INIT;
    report.slot = run->slot;
    report.attempt = run->assignment->attempt;
    report.phase = run->assignment->phase;
    report.task = run->assignment->task;
    return report;
}

/* Staying put needs no right to search the folder's parents. */
static mr_status enter_folder(const char *path, mr_error *err) {
    char current[PATH_MAX];
    if ((getcwd(current, sizeof current) && strcmp(current, path) == 0) || chdir(path) == 0)
        return MR_OK;
    return mr_error_errno(err, "cannot enter the job's working folder %s", path);
}

static mr_status get_ready(mr_executor *executor, mr_error *err) {
    if (!executor->memory.data) {
        /* Else malloc would learn to keep the room of a large record after it is freed. */
        mallopt(M_MMAP_THRESHOLD, MR_MIB);
        MR_TRY(mr_arena_map(executor->memory_size, &executor->memory, err));
    }
    if (!executor->before) {
        executor->before = mr_process_state_save();
        if (executor->unused.descriptors == 0) executor->unused = mr_process_usage_now();
    }
    MR_TRY(enter_folder(executor->job->working_folder, err));
    if (!executor->observer) MR_TRY(mr_observer_open(executor->job, &executor->observer, err));
    mr_observer_begin(executor->observer);
    if (executor->runtime) return MR_OK;
    executor->progress->callback = MR_IN_LOADER;
    /* It loaded when the job was planned, so another worker may well succeed. */
    if (mr_runtime_open(executor->job, &executor->runtime, err) != MR_OK)
        return err->code = MR_APP_FAILED;
    executor->progress->callback = MR_IN_ENGINE;
    return MR_OK;
}

/* Code that keeps memory or files for later tasks has no call in which to let go of them. */
static bool has_leaked(const mr_executor *executor) {
    const mr_process_usage now = mr_process_usage_now();
    return now.heap_bytes > executor->unused.heap_bytes + MAX_LEAKED_BYTES ||
           now.descriptors > executor->unused.descriptors + MAX_LEAKED_DESCRIPTORS;
}

/* The state is restored first, since handlers and variables may point into the code. */
void mr_executor_end_job(mr_executor *executor) {
    const bool has_run = executor->before;
    mr_band_drop(&executor->band);
    mr_fetched_band_drop(&executor->fetched);
    if (has_run && !mr_process_state_restore(executor->before)) executor->is_spent = true;
    if (!mr_runtime_close(executor->runtime)) executor->is_spent = true;
    mr_side_input_forget(&executor->side);
    mr_observer_close(executor->observer);
    mr_message_free(executor->job);
    mr_message_free(executor->map_outputs);
    executor->before = NULL;
    executor->runtime = NULL;
    executor->observer = NULL;
    executor->job = NULL;
    executor->map_outputs = NULL;
    executor->fold_sizes = (mr_fold_sizes){0};
    if (has_run && has_leaked(executor)) executor->is_spent = true;
    mr_trim_heap();
}

/* Counting lines takes a pass over the file, so it waits for the last try. A decoder is user code,
 * which only an executor may run for that. */
static char *locate_failure(const mr_task_attempt *attempt) {
    const mr_assignment *assignment = attempt->account.assignment;
    const mr_progress *progress = attempt->account.progress;
    if (progress->callback != MR_IN_MAP || !assignment->last_try || !assignment->split ||
        progress->file >= assignment->split->n_files)
        return NULL;
    const mr_format_spec format =
        mr_format_spec_for(attempt->account.job->format, attempt->runtime->traits.input);
    return mr_input_locate(&(mr_line_counter){0}, assignment->split->files[progress->file], &format,
                           progress->offset);
}

static mr_request *report_failure(const Mr__Run *run, mr_task_failure *failure) {
    mr_report report = mr_report_on(run);
    report.failure = failure;
    return mr_message_copy(MR_REQUEST(FAIL_TASK, .fail_task = &report));
}

static mr_request *explain_failure(const Mr__Run *run, mr_task_attempt *attempt,
                                   const mr_source *source) {
    mr_place place = mr_progress_place(attempt->account.progress);
    char *where = locate_failure(attempt);
    if (where) place.where = where;
    mr_task_failure failure = mr_failure_at(&place, &attempt->account.error);
    failure.lost = source->lost;
    failure.n_lost = source->lost_count;
    failure.unreachable = source->unreachable;
    mr_skips_fill_failure(&attempt->account.skips, &failure);
    mr_request *request = report_failure(run, &failure);
    free(where);
    return request;
}

static mr_source *open_source(mr_executor *executor, const mr_assignment *assignment) {
    if (!executor->job->network_shuffle || assignment->phase != MR_REDUCE)
        return mr_folder_source_open(executor->job, executor->map_outputs);
    const mr_network network = {.job = executor->job,
                                .outputs = executor->map_outputs,
                                .secret = executor->secret,
                                .pulse = &executor->progress->keys_done};
    return mr_fetched_band_lend(&executor->fetched, &network, assignment);
}

static void close_source(mr_executor *executor, mr_source *source, mr_status status) {
    if (source == executor->fetched.current.source)
        mr_fetched_band_take_back(&executor->fetched, status);
    else
        mr_source_close(source);
}

typedef struct {
    mr_link *worker;
    const Mr__Run *run;
} announcer;

/* If the worker has gone, the task's last report finds that out. */
static void announce_cut(void *owner, const mr_late_cut *cut) {
    const announcer *self = owner;
    mr_report report = mr_report_on(self->run);
    report.cut = (mr_late_cut *)cut;
    mr_error ignored;
    if (self->worker)
        mr_frame_send(self->worker, MR_REQUEST(FOUND_CUT, .found_cut = &report), &ignored);
}

static mr_request *run_task(mr_executor *executor, const Mr__Run *run) {
    mr_error err;
    *executor->progress = (mr_progress){0};
    if (get_ready(executor, &err) != MR_OK) {
        mr_place place = mr_progress_place(executor->progress);
        mr_task_failure failure = mr_failure_at(&place, &err);
        return report_failure(run, &failure);
    }
    mr_job_gather(executor->job, run->assignment->gathered);
    mr_task_attempt attempt;
    mr_task_open(&attempt, executor->runtime, executor->job, run->assignment, executor->progress);
    attempt.account.slot = run->slot;
    attempt.side = &executor->side;
    attempt.late_split.announce = announce_cut;
    attempt.late_split.owner = &(announcer){executor->worker, run};
    if (!executor->job->network_shuffle) attempt.band = &executor->band;
    attempt.fold_sizes = executor->fold_sizes;
    mr_source *source = open_source(executor, run->assignment);
    mr_task_result result;
    mr_report report = mr_report_on(run);
    report.result = &result;
    mr_stopwatch_reset();

    mr_status status = mr_task_run(&attempt, source, executor->memory, &result);
    fflush(stdout); /* What the app printed, before this process can be killed. */
    result.dependencies = mr_observer_end(executor->observer, run->assignment);
    uint64_t spent_us[MR_ACTIVITIES];
    mr_stopwatch_read(spent_us);
    result.spent_us = spent_us;
    result.n_spent_us = MR_ACTIVITIES;
    mr_request *request = status == MR_OK
                              ? mr_message_copy(MR_REQUEST(COMPLETE_TASK, .complete_task = &report))
                              : explain_failure(run, &attempt, source);
    close_source(executor, source, status);
    executor->fold_sizes = attempt.fold_sizes;
    mr_task_close(&attempt);
    return request;
}

mr_request *mr_executor_take(mr_executor *executor, const mr_reply *order) {
    if (order->answer_case == MR__REPLY__ANSWER_JOB) {
        mr_executor_end_job(executor);
        executor->job = mr_message_copy(order->job);
    } else if (order->answer_case == MR__REPLY__ANSWER_MAP_OUTPUTS) {
        mr_band_drop(&executor->band);
        mr_fetched_band_drop(&executor->fetched);
        mr_message_free(executor->map_outputs);
        executor->map_outputs = mr_message_copy(order->map_outputs);
    } else if (order->answer_case == MR__REPLY__ANSWER_TASK_MEMORY) {
        mr_side_input_forget(&executor->side);
        executor->memory_size = order->task_memory;
        if (executor->memory.data) mr_arena_resize(&executor->memory, executor->memory_size);
    }
    return order->answer_case == MR__REPLY__ANSWER_RUN ? run_task(executor, order->run) : NULL;
}

void mr_executor_free(mr_executor *executor) {
    mr_executor_end_job(executor);
    mr_arena_unmap(executor->memory);
}

void mr_executor_serve(mr_executor *executor, int socket) {
    mr_link worker = {socket};
    executor->worker = &worker;
    mr_watch_for_machine_fault(&executor->progress->blames_machine);
    mr_error err;
    for (void *order; mr_frame_receive(&worker, &mr__reply__descriptor, &order, &err) == MR_OK;) {
        mr_request *report = mr_executor_take(executor, order);
        if (report && mr_frame_send(&worker, report, &err) != MR_OK) break;
        mr_message_free(report);
        mr_message_free(order);
        if (executor->is_spent) break;
    }
    executor->progress->is_spent = executor->is_spent;
    mr_child_exit(EXIT_SUCCESS);
}
