#include "engine/run.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "engine/interrupt.h"
#include "engine/job_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BACKOFF_MS = 50 };

/* Whatever user code prints then goes to standard error, and never into the result. */
static mr_status reserve_standard_output(mr_job_run *run, mr_error *err) {
    MR_TRY(mr_file_duplicate(&run->standard_output, STDOUT_FILENO, "standard output", err));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return MR_OK;
}

static mr_sched_options scheduling(const mr_settings *settings) {
    mr_sched_options options = {.epoch = 1,
                                .max_failures = (uint32_t)settings->attempts,
                                .max_losses = (uint32_t)settings->attempts};
    if (settings->sequential) return options;
    options.backoff_ms = BACKOFF_MS;
    options.lease_ms = options.poll_ms = MR_LEASE_MS;
    return options;
}

static void print_summary(const mr_job_run *run, uint64_t elapsed_ms) {
    const mr_plan *plan = &run->plan;
    mr_counters counters = {0};
    mr_task_result maps = mr_ledger_total(&run->ledger, MR_MAP, &counters);
    mr_task_result last =
        plan->job.partitions ? mr_ledger_total(&run->ledger, MR_REDUCE, &counters) : maps;
    char *text;
    size_t size;
    FILE *out = mr_allocated(open_memstream(&text, &size));
    fprintf(out, "%s: done in %.2f s", plan->app->name, (double)elapsed_ms / 1000);
    fprintf(out, "\n  in:  %" PRIu64 " records, %s", maps.records_in,
            mr_size_text(maps.bytes_in).text);
    fprintf(out, "\n  out: %" PRIu64 " records, %s", last.records_out,
            mr_size_text(last.bytes_out).text);
    fprintf(out, "\n  ran: %u maps, %u reduces, %u slots, %s of memory", mr_plan_maps(plan),
            plan->job.partitions, run->budget.slots, mr_size_text(run->memory).text);
    if (run->dispatcher.retried)
        fprintf(out, "\n  retried: %" PRIu64 " attempts", run->dispatcher.retried);
    for (size_t i = 0; i < counters.count; i++)
        fprintf(out, "\n  %s=%" PRId64, counters.items[i]->name, counters.items[i]->total);
    fclose(out);
    mr_log("%s", text);
    free(text);
    mr_counters_free(&counters);
}

static mr_status execute(mr_job_run *run, mr_error *err) {
    run->ledger = mr_ledger_new(&run->plan);
    mr_dispatcher_start(&run->dispatcher, &run->ledger, scheduling(run->settings));
    mr_status status =
        run->settings->sequential ? mr_run_sequentially(run, err) : mr_run_on_workers(run, err);
    if (status == MR_OK) status = mr_run_print(run, err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    if (status == MR_OK)
        mr_job_folder_clean(&run->folder);
    else if (run->folder.temporary)
        mr_error_append(err, "\n  the job's folder is kept: %s", run->folder.output);
    return status;
}

static void release(mr_job_run *run) {
    mr_interrupt_set_folder(NULL);
    mr_dispatcher_free(&run->dispatcher);
    mr_ledger_free(&run->ledger);
    mr_plan_free(&run->plan);
    mr_job_folder_close(&run->folder);
    mr_file_close(&run->standard_output);
    mr_message_free(run->sample);
    free(run->compiled_plugin);
    free(run->working_folder);
}

mr_status mr_run_job(const mr_settings *settings, mr_error *err) {
    uint64_t started_ms = mr_now_ms();
    mr_job_run run = {.settings = settings};
    mr_interrupt_install();
    mr_status status = reserve_standard_output(&run, err);
    if (status == MR_OK) status = mr_run_prepare(&run, err);
    if (status == MR_OK)
        status = execute(&run, err);
    else
        mr_job_folder_abandon(&run.folder);
    if (status == MR_OK) print_summary(&run, mr_now_ms() - started_ms);
    release(&run);
    return status;
}
