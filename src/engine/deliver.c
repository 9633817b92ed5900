/* Hands a finished job's parts to the user: published in DIR, or printed. */
#include "engine/job_run.h"

#include "coordinator/publish.h"
#include "engine/interrupt.h"
#include "shuffle/run_set.h"

#include <stdlib.h>

enum { PRINT_BUFFER_SIZE = 256 * MR_KIB, MAX_MERGE_MEMORY = 128 * MR_MIB };

mr_status mr_run_publish(mr_job_run *run, mr_error *err) {
    MR_TRY(mr_dispatcher_outcome(&run->dispatcher, err));
    if (run->folder.temporary) return MR_OK;
    sigset_t deferred = mr_interrupt_defer();
    mr_status status = mr_publish(&run->folder, &run->ledger, err);
    mr_interrupt_resume(&deferred);
    return status;
}

static mr_status print_joined(mr_job_run *run, mr_error *err) {
    mr_status status = MR_OK;
    for (uint32_t task = mr_plan_first_part(&run->plan);
         task < mr_plan_task_count(&run->plan) && status == MR_OK; task++) {
        char *path = mr_ledger_path(&run->ledger, task, run->ledger.attempts[task]);
        mr_file part;
        status = mr_file_open(&part, path, O_RDONLY, err);
        if (status == MR_OK) status = mr_file_copy(&part, &run->standard_output, err);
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
        mr_writer_start(&run->standard_output, mr_arena_take(&memory, PRINT_BUFFER_SIZE))};
    mr_iter *merged = NULL;
    mr_status status = mr_run_set_merge(&parts, memory, &merged, err);
    if (status == MR_OK) status = mr_iter_drain(merged, &print.sink, err);
    if (status == MR_OK) status = mr_writer_flush(&print.out, err);
    mr_iter_close(merged);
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
    return mr_file_finish(&run->standard_output, false, err);
}
