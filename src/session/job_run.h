/* One run of one step, and what it is taken through.
 * Call order: begin, perform, end. The rest serve those, or a chain, or `millrace check`. */
#pragma once

#include "cluster/pool.h"
#include "coordinator/dispatcher.h"
#include "coordinator/job_folder.h"
#include "coordinator/reclaim.h"
#include "plan/budget.h"
#include "session/rounds.h"
#include "watch/display.h"
#include "watch/page_server.h"

/* What lasts from the first step of a job to the last. */
typedef struct {
    const char *name; /* NULL for the app's. */
    uint64_t started_ms;
    mr_file standard_output;
    mr_pool *pool; /* NULL for a check. */
    mr_pool_traits traits;
    mr_history history;
    mr_display display;
    mr_page_server page;
    uint64_t accepted; /* Tasks, by the steps that have ended. */
    bool has_worked;   /* The job's folder holds more than this run found there. */
    bool has_history;
    bool is_check; /* Nothing will be published. */
} mr_session;

/* Where a run stands in a chain: see chain.h. */
typedef struct {
    const mr_settings *settings; /* The user's, of the first step. */
    const mr_job_folder *folder; /* The whole job's. */
    mr_rounds *rounds;           /* The earlier ones. A run that succeeds adds its own. */
    const char *name;
    uint32_t step, steps, stage;
    const char *compiled; /* The app, if it is a job.c. */
    mr_bytes line_end;    /* For a later stage that keeps the format. */
    bool is_last;
    const char *own_folder; /* Within the whole job's. The last round uses DIR, if there is one. */
} mr_chain_place;

typedef struct {
    const mr_settings *settings;
    mr_session *session;
    const mr_chain_place *place; /* NULL for a job of one step. */

    uint64_t begun_ms;
    bool keeps_folder; /* It has work to show, so its end leaves even a folder that it made. */
    uint64_t memory;   /* All of it, the coordinator's share included. */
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
    mr_reclaimer reclaimer;

    char *farewell;
    bool warned_of_encoding;

    /* What the plan's job borrows. */
    char *working_folder, *scratch;
    mr_format_spec format;
    mr_job *sample, *preview;
} mr_job_run;

/* Whether the result goes to standard output, so that the job cannot be resumed. */
static inline bool mr_run_is_temporary(const mr_job_run *run) {
    return !(run->place ? run->place->settings : run->settings)->output;
}

/* The one that has the status, the history and the logs. */
static inline const mr_job_folder *mr_run_whole_folder(const mr_job_run *run) {
    return run->place ? run->place->folder : &run->folder;
}

/* prepare.c. Takes a run with only its first three fields set. Lists the inputs, claims the folder
 * and meets the app. End the run even on failure. */
mr_status mr_run_begin(mr_job_run *run, mr_error *err);
/* run.c. Plans, takes over from any earlier run, runs the tasks and delivers the result. */
mr_status mr_run_perform(mr_job_run *run, mr_error *err);
void mr_run_end(mr_job_run *run);
/* In place of that, for a run that only borrows its folder and has zeroed it again. */
void mr_run_free(mr_job_run *run);
void mr_run_prepare_farewell(mr_job_run *run);
void mr_run_say_what_is_kept(const mr_job_run *run, mr_error *failure);

/* prepare.c: the steps up to a complete plan. A failure among them has done no work. */
/* Makes and locks the folder, and refuses one that holds an earlier run's work unless it may be
 * used. */
mr_status mr_run_claim_folder(mr_job_run *run, mr_error *err);
/* Describes the job, and lets the app check its parameters. */
mr_status mr_run_meet_app(mr_job_run *run, mr_error *err);
/* Numbers the files, copies pipes to disk, and checks that the inputs suit the format and the app.
 */
mr_status mr_run_examine_inputs(mr_job_run *run, mr_error *err);
/* Checks the fields that parameters name, by the format and whatever inputs there are. */
mr_status mr_run_check_fields(mr_job_run *run, mr_error *err);
/* All that is left to do once it has begun. */
mr_status mr_run_plan(mr_job_run *run, mr_error *err);

/* describe.c, declare_outputs.c and unpacking.c: three more of those steps. */
mr_status mr_run_describe(mr_job_run *run, mr_error *err);
mr_status mr_run_declare_outputs(mr_job_run *run, mr_error *err);
mr_status mr_run_unpack(mr_job_run *run, mr_error *err);
/* describe.c, once the app is known. The first refuses a `count` of INPUT arguments that does not
 * suit it. The second does so too, and gives each file the `input` and `index` that it asks for. */
mr_status mr_run_check_input_count(const mr_job_run *run, bool follows_a_step, size_t count,
                                   mr_error *err);
mr_status mr_run_number_files(mr_job_run *run, mr_error *err);

/* checkpoint.c. The first commits the journal, and writes the status if that is due. The second
 * writes the last status, for a job that ended with `outcome`. */
mr_status mr_run_checkpoint(mr_job_run *run, mr_error *err);
void mr_run_conclude(mr_job_run *run, const mr_error *outcome);
/* For a chain that ended outside a round: it failed between two, or had none to run. */
void mr_chain_conclude(const mr_job_run *whole, const mr_rounds *rounds, const mr_error *outcome);
/* For `millrace task`. */
void mr_run_save_plan(const mr_job_run *run);

/* summary.c: what the user is told at the start of a job and at its end. */
void mr_run_print_plan(const mr_job_run *run);
void mr_run_print_resumption(const mr_job_run *run);
void mr_run_print_summary(const mr_job_run *run);
void mr_print_chain_summary(const mr_job_run *whole, const mr_rounds *rounds);
/* explain.c. Appends a line for each input of the earlier run that is gone, after, in a dry run,
 * what would run and why. */
void mr_run_explain(const mr_job_run *run, mr_buffer *text);

/* deliver.c. The first publishes to DIR, if there is one. The second prints to standard output, if
 * there is not, and takes the tasks' memory for it. */
mr_status mr_run_publish(mr_job_run *run, mr_error *err);
mr_status mr_run_print(mr_job_run *run, mr_error *err);
/* Aborts the uploads to S3 that a job with this outcome has no more use for. */
void mr_run_settle_uploads(const mr_job_run *run, mr_status outcome);
/* The file that lists the skipped records. The caller frees it. */
char *mr_run_skipped_path(const mr_job_run *run);
