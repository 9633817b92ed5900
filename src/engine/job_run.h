/* One run of one job, and the steps that run.c takes it through. */
#pragma once

#include "coordinator/dispatcher.h"
#include "coordinator/job_folder.h"
#include "engine/launch_plan.h"
#include "rpc/secret.h"
#include "worker/budget.h"

typedef struct {
    const mr_settings *settings;
    uint64_t memory; /* All of it, the coordinator's share included. */
    mr_budget budget;
    mr_job_folder folder;
    mr_journal *journal; /* NULL if the job cannot be resumed. */
    mr_pins *earlier;    /* From the last run in this folder, or NULL. */
    mr_plan plan;
    mr_ledger ledger;
    uint32_t epoch;
    mr_tally tally;
    uint64_t status_due_ms; /* When the status file should next be written. */
    mr_dispatcher dispatcher;
    mr_file standard_output;
    char *control_address; /* Where the local worker and `millrace stop` find this process. */
    char *farewell;
    bool warned_of_encoding;
    int listeners[2];
    size_t listener_count;

    /* For workers that come over TCP. The secret is NULL if none do. */
    mr_secret *secret;
    int tcp_listener;
    char *tcp_address; /* With the port that was chosen. NULL until it listens. */
    mr_briefing *briefing;
    mr_launch_plan launch;

    /* What the plan's job borrows. */
    char *working_folder, *scratch, *compiled_plugin;
    mr_format_spec format;
    mr_commands *commands;
    mr_job *sample;
} mr_job_run;

/* prepare.c: everything up to a complete plan. A failure here has done no work. */
mr_status mr_run_prepare(mr_job_run *run, mr_error *err);
/* Two of its steps: describe.c and unpacking.c. */
mr_status mr_run_describe(mr_job_run *run, mr_error *err);
mr_status mr_run_unpack(mr_job_run *run, mr_error *err);

/* checkpoint.c. The first commits the journal, and writes the status if that is due. The second
 * writes the last status, for a job that ended with `outcome`. */
mr_status mr_run_checkpoint(mr_job_run *run, mr_error *err);
void mr_run_conclude(mr_job_run *run, const mr_error *outcome);
/* For `millrace task`. */
void mr_run_save_plan(const mr_job_run *run);

/* summary.c: what the user is told at the start of a resumed job, and at the end of any. */
void mr_run_print_resumption(const mr_job_run *run);
void mr_run_print_summary(const mr_job_run *run);

/* sequential.c and serve.c: either runs the tasks until the dispatcher is over, and delivers
 * the result. */
mr_status mr_run_sequentially(mr_job_run *run, mr_error *err);
mr_status mr_run_on_workers(mr_job_run *run, mr_error *err);

/* serve.c. Listening starts before anything of an earlier run is given up. */
mr_status mr_run_listen(mr_job_run *run, mr_error *err);
mr_status mr_run_brief(mr_job_run *run, mr_error *err);
void mr_run_stop_listening(mr_job_run *run);

/* deliver.c. The first publishes to DIR, if there is one. The second prints to standard output, if
 * there is not, and takes the tasks' memory for it. */
mr_status mr_run_publish(mr_job_run *run, mr_error *err);
mr_status mr_run_print(mr_job_run *run, mr_error *err);
/* The file that lists the skipped records. The caller frees it. */
char *mr_run_skipped_path(const mr_job_run *run);
bool mr_run_skipped_nothing(const mr_job_run *run);
