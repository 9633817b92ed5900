/* Takes one run from its plan to its result. */
#include "session/job_run.h"

#include "base/folder.h"
#include "base/footer.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "coordinator/resume.h"
#include "session/interrupt.h"
#include "tools/kept.h"

#include <stdlib.h>
#include <unistd.h>

static void remove_earlier_scratch(const mr_job_run *run) {
    if (!run->earlier) return;
    char *earlier = mr_job_folder_shuffle_in(&run->folder, run->earlier->scratch);
    struct stat old, new;
    if (stat(earlier, &old) == 0 && stat(run->folder.shuffle, &new) == 0 &&
        (old.st_dev != new.st_dev || old.st_ino != new.st_ino))
        mr_remove_tree(earlier);
    free(earlier);
}

static unsigned muted_warnings(const mr_job_run *run) {
    /* Where the logs are kept, the summary points to them instead. */
    return (unsigned)run->warned_of_encoding << MR__WARNING__KIND__NOT_UTF8 |
           (unsigned)!mr_run_is_temporary(run) << MR__WARNING__KIND__COMMAND_LOG;
}

static bool is_resuming(const mr_job_run *run) {
    return run->settings->resume && run->earlier;
}

static mr_status recall_tasks(mr_job_run *run, mr_error *err) {
    run->ledger = mr_ledger_new(&run->plan, run->journal);
    if (!is_resuming(run)) return MR_OK;
    MR_TRY(mr_resume_tasks(&run->ledger, &run->folder, err));
    mr_restage_moved_parts(&run->ledger, &run->folder, run->settings->dry_run);
    mr_resume_named_parts(&run->ledger, &run->folder, run->settings->dry_run);
    return MR_OK;
}

static mr_status rehearse(mr_job_run *run, mr_error *err) {
    mr_buffer text = {0};
    mr_run_explain(run, &text);
    mr_buffer_printf(&text, "\n");
    mr_status status = mr_file_write(&run->session->standard_output, mr_buffer_bytes(&text), err);
    mr_buffer_free(&text);
    rmdir(run->folder.staging); /* These were made for nothing, if they are empty. */
    rmdir(run->folder.shuffle);
    return status;
}

/* A run that finds nothing to do leaves the history of the one that did it. */
static void start_timeline(mr_job_run *run) {
    mr_session *session = run->session;
    if (!session->has_history && !run->dispatcher.over) {
        mr_history_start(&session->history, mr_run_whole_folder(run)->state);
        mr_page_server_show(&session->page, mr_run_whole_folder(run)->state);
        session->has_history = true;
    }
    mr_timeline_start(&run->tally.timeline, run->place ? run->place->name : run->tally.status.name,
                      run->place ? run->place->step : 0);
}

/* From here on the folder is this run's. */
static mr_status take_over(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    bool resuming = is_resuming(run);
    if (!run->session->has_worked && !(run->place ? run->place->settings : settings)->resume)
        mr_job_folder_forget_runs(mr_run_whole_folder(run));
    run->session->has_worked = true;
    if (!run->place) mr_discard_steps(run->folder.state);
    mr_pins pins = mr_plan_pins(&run->plan);
    pins.scratch = run->scratch;
    MR_TRY(mr_forget_other_tasks(&run->ledger, &run->folder, &pins, err));
    remove_earlier_scratch(run);

    /* Random, so that it is new even if the journal was lost while an old executor lived on. */
    run->epoch = (uint32_t)(mr_random() % UINT32_MAX) + 1;

    mr_tally_start(&run->tally, &run->plan,
                   run->session->name ? run->session->name : run->plan.app->name,
                   &run->session->history, run->session->started_ms);
    const char *control_address = mr_pool_control_address(run->session->pool);
    if (control_address) run->tally.status.control_address = (char *)control_address;
    run->dispatcher = (mr_dispatcher){&run->ledger, &run->tally, settings, muted_warnings(run)};
    mr_sched_options scheduling = mr_pool_scheduling(run->session->pool);
    scheduling.epoch = run->epoch;
    mr_dispatcher_start(&run->dispatcher, scheduling);
    start_timeline(run);
    mr_tally_sum_up(&run->tally, &run->ledger, run->epoch);
    mr_run_print_plan(run);
    if (resuming) mr_run_print_resumption(run);
    if (run->journal) mr_run_save_plan(run);
    return mr_inputs_park(&run->plan.inputs, run->folder.state, err);
}

/* A command that was cut short would run on only some of the inputs. */
static void say_how_to_resume(const char *command, mr_error *outcome) {
    mr_error_append(outcome, "\n  finished tasks are kept; to go on: ");
    bool fits = strlen(outcome->message) + strlen(command) < sizeof outcome->message;
    mr_error_append(outcome, "%s", fits ? command : "give the same command, with --resume");
}

void mr_run_say_what_is_kept(const mr_job_run *run, mr_error *failure) {
    if (run->folder.temporary)
        mr_error_append(failure, "\n  the job's folder is kept: %s", run->folder.output);
    else
        say_how_to_resume(run->settings->resume_command, failure);
}

/* Copies of the input are made again by every run. */
static void keep_only_map_output(const mr_job_run *run) {
    for (size_t i = 0; i < run->plan.inputs.count; i++)
        if (*run->plan.inputs.files[i].copy) unlink(run->plan.inputs.files[i].copy);
    mr_remove_tree(run->folder.staging);
}

static void tidy_up(mr_job_run *run, mr_error *outcome) {
    if (outcome->code == MR_OK && run->settings->incremental)
        keep_only_map_output(run);
    else if (outcome->code == MR_OK)
        mr_job_folder_clean(&run->folder);
    if (run->settings->lab_program)
        mr_remove_tree(run->folder.state);
    else if (outcome->code == MR_OK && run->folder.temporary &&
             !mr_phases_skipped(run->tally.phase_list))
        mr_job_folder_abandon(&run->folder);
    else if (outcome->code != MR_OK && !run->place &&
             (run->folder.temporary || run->dispatcher.accepted > 0))
        mr_run_say_what_is_kept(run, outcome);
}

static void add_round(const mr_job_run *run) {
    mr_round round = MR__ROUND__INIT;
    round.name = (char *)run->place->name;
    round.step = run->place->step;
    round.stage = run->place->stage;
    round.phases = run->tally.status.phases;
    round.n_phases = run->tally.status.n_phases;
    round.counters = run->tally.counters.items;
    round.n_counters = run->tally.counters.count;
    round.elapsed_ms = mr_now_ms() - run->begun_ms;
    MR_PUSH(run->place->rounds->items, run->place->rounds->count, mr_message_copy(&round));
}

void mr_run_prepare_farewell(mr_job_run *run) {
    run->farewell = mr_format("millrace: stopped, and finished tasks are kept; to go on:\n  %s\n",
                              run->settings->resume_command);
    mr_interrupt_set_farewell(run->farewell);
}

static mr_status checkpoint(void *owner, uint64_t *wake_at_ms, mr_error *err) {
    mr_job_run *run = owner;
    MR_TRY(mr_run_checkpoint(run, err));
    *wake_at_ms = MR_MIN(*wake_at_ms, run->status_due_ms);
    return MR_OK;
}

static mr_status run_tasks_and_publish(mr_job_run *run, mr_error *err) {
    mr_pool *pool = run->session->pool;
    mr_job_folder folder = run->folder; /* Workers know every round by the whole job's name. */
    folder.output = mr_run_whole_folder(run)->output;
    folder.state = mr_run_whole_folder(run)->state;
    folder.temporary = mr_run_whole_folder(run)->temporary;
    mr_pool_work work = {.dispatcher = &run->dispatcher,
                         .folder = &folder,
                         .name = run->tally.status.name,
                         .budget = run->budget,
                         .checkpoint = checkpoint,
                         .owner = run};
    mr_status status = mr_pool_serve(pool, &work, err);
    run->session->accepted += run->dispatcher.accepted;
    sigset_t deferred = mr_interrupt_defer(); /* So that workers hear of a job that is done. */
    if (status == MR_OK) status = mr_run_publish(run, err);
    if (status != MR_OK || !run->place || run->place->is_last) mr_pool_dismiss(pool, status);
    if (status == MR_STOPPED) {
        mr_run_conclude(run, err);
        mr_interrupt_exit(mr_pool_stop_signal(pool));
    }
    mr_interrupt_resume(&deferred);
    return status;
}

static mr_status execute(mr_job_run *run, mr_error *err) {
    if (run->journal && !mr_run_is_temporary(run)) {
        mr_interrupt_set_folder(NULL);
        if (!run->place) mr_run_prepare_farewell(run);
    }
    mr_status status = run_tasks_and_publish(run, err);
    if (!run->place || run->place->is_last) mr_footer_erase();
    if (status == MR_OK) status = mr_run_print(run, err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    err->code = status;
    mr_run_conclude(run, err);
    tidy_up(run, err);
    if (status == MR_OK) mr_run_print_summary(run);
    return status;
}

void mr_run_free(mr_job_run *run) {
    mr_dispatcher_free(&run->dispatcher);
    mr_tally_free(&run->tally);
    mr_ledger_free(&run->ledger);
    mr_plan_free(&run->plan);
    mr_job_folder_close(&run->folder);

    mr_message_free(run->sample);
    mr_message_free(run->preview);
    mr_message_free(run->earlier);
    free(run->scratch);
    free(run->working_folder);
    if (run->farewell) mr_interrupt_set_farewell(NULL);
    free(run->farewell);
}

mr_status mr_run_perform(mr_job_run *run, mr_error *err) {
    bool dry = run->settings->dry_run;
    MR_TRY(mr_run_plan(run, err));
    /* Before anything of an earlier run is given up. */
    if (!dry) MR_TRY(mr_pool_listen(run->session->pool, err));
    MR_TRY(recall_tasks(run, err));
    if (dry) return rehearse(run, err);
    MR_TRY(take_over(run, err));
    run->keeps_folder = true;
    MR_TRY(execute(run, err));
    if (run->place) add_round(run);
    return MR_OK;
}

void mr_run_end(mr_job_run *run) {
    mr_journal_close(run->journal);
    if (!run->keeps_folder) mr_job_folder_abandon(&run->folder);
    mr_interrupt_set_folder(NULL);
    mr_run_free(run);
}
