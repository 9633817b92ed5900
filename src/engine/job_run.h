/* One run of one job, and the steps that run.c takes it through. */
#pragma once

#include "coordinator/dispatcher.h"
#include "coordinator/job_folder.h"
#include "worker/budget.h"

typedef struct {
    const mr_settings *settings;
    uint64_t memory; /* All of it, the coordinator's share included. */
    mr_budget budget;
    mr_job_folder folder;
    mr_plan plan;
    mr_ledger ledger;
    mr_dispatcher dispatcher;
    mr_file standard_output;

    /* What the plan's job borrows. */
    char *working_folder, *compiled_plugin;
    mr_job *sample;
} mr_job_run;

/* prepare.c: everything up to a complete plan. A failure here has done no work. */
mr_status mr_run_prepare(mr_job_run *run, mr_error *err);

/* sequential.c and serve.c: either runs the tasks until the dispatcher is over, and delivers
 * the result. */
mr_status mr_run_sequentially(mr_job_run *run, mr_error *err);
mr_status mr_run_on_workers(mr_job_run *run, mr_error *err);

/* deliver.c. The first publishes to DIR, if there is one. The second prints to standard output, if
 * there is not, and takes the tasks' memory for it. */
mr_status mr_run_publish(mr_job_run *run, mr_error *err);
mr_status mr_run_print(mr_job_run *run, mr_error *err);
