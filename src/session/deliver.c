/* Hands a finished job's parts to the user: published in DIR, or printed. */
#include "session/job_run.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "coordinator/publish.h"
#include "coordinator/s3_leftovers.h"
#include "session/interrupt.h"
#include "shuffle/run_set.h"

#include <stdlib.h>

enum { PRINT_BUFFER_SIZE = 256 * MR_KIB, MAX_MERGE_MEMORY = 128 * MR_MIB };

char *mr_run_skipped_path(const mr_job_run *run) {
    return mr_path_join(run->folder.state, MR_SKIPPED_FILE);
}

static void append_field(mr_buffer *out, const char *text) {
    char shown[4 * MR_KIB];
    mr_escape(mr_str(text), "", shown, sizeof shown);
    mr_buffer_printf(out, "%s\t", shown);
}

static void append_entries(mr_buffer *out, mr_skipped *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        append_field(out, entries[i]->where);
        append_field(out, entries[i]->reason);
        mr_bytes record = mr_from_binary(entries[i]->record);
        for (size_t at = 0; at < record.size; at++)
            mr_buffer_append(out, record.data[at] == '\n' ? mr_str("\\n")
                                                          : (mr_bytes){record.data + at, 1});
        mr_buffer_append(out, mr_str("\n"));
    }
}

static mr_status save_skipped(const mr_job_run *run, mr_error *err) {
    mr_buffer text = {0};
    for (uint32_t task = 0; task < mr_plan_task_count(&run->plan); task++) {
        const mr_task_result *result = run->ledger.results[task];
        append_entries(&text, result->skipped_files, result->n_skipped_files);
        append_entries(&text, result->skipped, result->n_skipped);
    }
    char *path = mr_run_skipped_path(run);
    mr_status status = text.size > 0
                           ? mr_replace_file(path, mr_buffer_bytes(&text), run->plan.job.sync, err)
                           : mr_remove_file(path, err);
    free(path);
    mr_buffer_free(&text);
    return status;
}

/* The lab has no _SUCCESS: its parts are final when its coordinator exits. */
static mr_status publish_for_lab(const mr_job_run *run, mr_error *err) {
    mr_status status = MR_OK;
    for (uint32_t i = 0; i < run->plan.job.partitions && status == MR_OK; i++) {
        uint32_t task = mr_plan_first_part(&run->plan) + i;
        char *staged = mr_ledger_path(&run->ledger, task, run->ledger.attempts[task]);
        char *path = mr_format("%s/mr-out-%u", run->folder.output, i);
        status = mr_rename(staged, path, err);
        free(path);
        free(staged);
    }
    return status;
}

mr_status mr_run_publish(mr_job_run *run, mr_error *err) {
    MR_TRY(mr_dispatcher_outcome(&run->dispatcher, run->folder.output, err));
    MR_TRY(save_skipped(run, err));
    if (run->folder.temporary) return MR_OK;
    sigset_t deferred = mr_interrupt_defer();
    mr_status status = run->settings->lab_program ? publish_for_lab(run, err)
                                                  : mr_publish(&run->folder, &run->ledger, err);
    mr_interrupt_resume(&deferred);
    return status;
}

/* A job that was stopped, or that failed only to publish, is likely to be resumed. Any other may
 * never be, and must leave nothing to be paid for. */
void mr_run_settle_uploads(const mr_job_run *run, mr_status outcome) {
    bool unpublished = outcome != MR_OK && run->dispatcher.verdict.kind == MR_ACTION_FINISH;
    bool spares_parts = outcome == MR_STOPPED || unpublished;
    mr_s3_leftovers_abort(&run->folder, &run->ledger, spares_parts);
    uint32_t lost = 0;
    for (uint32_t task = mr_plan_first_part(&run->plan); task < mr_plan_task_count(&run->plan);
         task++)
        lost += run->ledger.outputs[task] == MR_OUTPUT_STAGED;
    if (outcome != MR_OK && !spares_parts && lost > 0)
        mr_log("dropped %u finished part%s from S3, which --resume will make again", lost,
               mr_plural(lost));
}

static mr_status print_joined(mr_job_run *run, mr_error *err) {
    mr_status status = MR_OK;
    for (uint32_t task = mr_plan_first_part(&run->plan);
         task < mr_plan_task_count(&run->plan) && status == MR_OK; task++) {
        char *path = mr_ledger_path(&run->ledger, task, run->ledger.attempts[task]);
        mr_file part;
        status = mr_file_open(&part, path, O_RDONLY, err);
        if (status == MR_OK) status = mr_file_copy(&part, &run->session->standard_output, err);
        mr_file_close(&part);
        free(path);
    }
    return status;
}

typedef struct {
    mr_sink sink;
    mr_writer out;
} printer;

static mr_status print_value(mr_sink *sink, mr_bytes key, mr_bytes text, mr_error *err) {
    return mr_writer_put(&((printer *)sink)->out, text, err);
}

static mr_status print_merged(mr_job_run *run, mr_arena memory, mr_error *err) {
    mr_run_set parts = {.folder = run->folder.shuffle};
    for (uint32_t task = mr_plan_first_part(&run->plan); task < mr_plan_task_count(&run->plan);
         task++) {
        char *path = mr_ledger_path(&run->ledger, task, run->ledger.attempts[task]);
        uint64_t size = run->ledger.results[task]->size;
        if (size > 0) mr_run_set_add_file(&parts, path, size);
        free(path);
    }
    printer print = {
        {print_value},
        mr_writer_start(&run->session->standard_output, mr_arena_take(&memory, PRINT_BUFFER_SIZE))};
    if (run->settings->compress)
        print.out.compressor = mr_compressor_new((mr_compression)run->settings->compress);
    mr_iter *merged = NULL;
    mr_status status = mr_run_set_merge(&parts, memory, &merged, err);
    if (status == MR_OK) status = mr_iter_drain(merged, &print.sink, err);
    if (status == MR_OK) status = mr_writer_finish(&print.out, err);
    mr_iter_close(merged);
    mr_compressor_free(print.out.compressor);
    mr_run_set_free(&parts);
    return status;
}

mr_status mr_run_print(mr_job_run *run, mr_error *err) {
    if (!run->folder.temporary) return MR_OK;
    if (run->plan.job.keyed_parts) {
        mr_arena memory;
        MR_TRY(mr_arena_map(MR_MIN(run->budget.task_memory, MAX_MERGE_MEMORY), &memory, err));
        mr_status status = print_merged(run, memory, err);
        mr_arena_unmap(memory);
        MR_TRY(status);
    } else {
        MR_TRY(print_joined(run, err));
    }
    return mr_file_finish(&run->session->standard_output, false, err);
}
