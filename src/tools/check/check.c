/* Takes each stage of a job through a trial, on what the trial of the one before it wrote. */
#include "tools/check/check.h"

#include "base/log.h"
#include "base/units.h"
#include "format/framing.h"
#include "plan/listing.h"
#include "session/chain.h"
#include "session/interrupt.h"
#include "session/program.h"
#include "task/task.h"
#include "tools/check/trial.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHOWN_RECORDS = 3, SHOWN_SIZE = 100, GLIMPSE_SIZE = 2 * MR_KIB };

typedef struct {
    mr_job_run whole; /* It holds the temporary folder. */
    mr_chain_plan plan;
    mr_rounds rounds; /* Only their counters are set. */
    char *handed;     /* The latest trial's result, which the next one reads. */
    uint64_t handed_size;
    mr_check_report report;
} checker;

void mr_check_warn(mr_check_report *report, const char *format, ...) {
    char message[2 * sizeof((mr_error *)0)->message], shown[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *before = "warning: ";
    for (mr_bytes rest = mr_str(message); rest.size > 0; before = "    ") {
        mr_escape(mr_take_raw_line(&rest), "\t", shown, sizeof shown);
        mr_buffer_printf(&report->text, "%s%s\n", before, shown);
    }
    report->findings++;
}

static void show_records(mr_trial *trial, const char *label, uint64_t count, uint64_t size,
                         mr_bytes text) {
    mr_buffer *out = &trial->report->text;
    mr_buffer_printf(out, "  %-11s %" PRIu64 " record%s%s%s\n", label, count, mr_plural(count),
                     size ? ", " : "", size ? mr_size_text(size).text : "");
    for (int i = 0; i < SHOWN_RECORDS && text.size > 0; i++) {
        char shown[SHOWN_SIZE];
        mr_escape(mr_take_raw_line(&text), "", shown, sizeof shown);
        mr_buffer_printf(out, "      %s\n", shown);
    }
}

/* What map makes of the very first records, before anything folds or sorts it. */
static void glimpse(mr_trial *trial, mr_split_plan piece, mr_pass *out) {
    piece.file_count = MR_MIN(piece.file_count, 1);
    piece.length = MR_MIN(piece.length, GLIMPSE_SIZE);
    mr_pass map = {0};
    mr_error ignored;
    if (mr_trial_map(trial, MR_WITHOUT_SHUFFLE, piece, &map, &ignored) == MR_OK)
        mr_trial_reduce(trial, MR_WITHOUT_SHUFFLE, &map, 1, out, &ignored);
    if (!mr_format_is_per_file(&trial->run.plan.format)) trial->start_seconds = map.seconds;
    mr_pass_free(&map);
}

static void show_map(mr_trial *trial) {
    const mr_pass *maps = &trial->maps;
    mr_buffer records = {0};
    mr_pass first = {0};
    mr_buffer_printf(&trial->report->text, "  sample      %s of %s, in %zu piece%s\n",
                     mr_size_text(trial->sample_size).text, mr_size_text(trial->full_size).text,
                     maps->count, mr_plural(maps->count));
    size_t at = 0;
    while (at + 1 < maps->count && maps->results[at]->records_in == 0) at++;
    mr_split_plan piece = trial->pieces.items[at];
    mr_error ignored;
    if (mr_trial_first_records(trial, piece, SHOWN_RECORDS, &records, &ignored) != MR_OK)
        records.size = 0;
    glimpse(trial, piece, &first);
    show_records(trial, "map in", maps->records_in, maps->bytes_in, mr_buffer_bytes(&records));
    /* What feeds a shuffle is measured only once it has been folded. */
    show_records(trial, "map out", maps->records_out, trial->job.partitions ? 0 : maps->bytes_out,
                 first.text.size > 0 ? first.text : trial->shuffled.text);
    mr_pass_free(&first);
    mr_buffer_free(&records);
}

static void count_pass(mr_counters *counters, const mr_pass *pass) {
    for (size_t at = 0; at < pass->count; at++) {
        const mr_task_result *result = pass->results[at];
        for (size_t i = 0; i < result->n_counters; i++)
            mr_counters_add(counters, result->counters[i]->name, result->counters[i]->total);
    }
}

static void add_round(checker *self, const mr_trial *trial) {
    mr_counters counters = {0};
    count_pass(&counters, &trial->maps);
    count_pass(&counters, &trial->result);
    for (size_t i = 0; i < counters.count; i++) {
        char name[4 * MR_MAX_COUNTER_NAME + 1];
        mr_escape(mr_str(counters.items[i]->name), "", name, sizeof name);
        mr_buffer_printf(&self->report.text, "  counter     %s=%" PRId64 "\n", name,
                         counters.items[i]->total);
    }
    mr_round round = MR__ROUND__INIT;
    round.counters = counters.items;
    round.n_counters = counters.count;
    MR_PUSH(self->rounds.items, self->rounds.count, mr_message_copy(&round));
    mr_counters_free(&counters);
}

static mr_status run_trial(checker *self, mr_trial *trial, mr_error *err) {
    mr_check_report *report = &self->report;
    MR_TRY(mr_trial_map_sample(trial, err));
    /* An earlier stage's sample output stands for all that it would write. */
    if (self->handed)
        trial->full_size += (uint64_t)MR_CLAMP(report->output - (double)self->handed_size, 0, 1e18);
    MR_TRY(mr_trial_reduce(trial, MR_WITHOUT_REDUCER, &trial->maps, 1, &trial->shuffled, err));
    show_map(trial);
    if (trial->job.partitions > 0)
        show_records(trial, "reduce in", trial->shuffled.records_in, trial->shuffled.bytes_in,
                     trial->shuffled.text);
    if (mr_trial_reduce(trial, MR_AS_GIVEN, &trial->maps, 1, &trial->result, err) != MR_OK) {
        mr_trial_examine_shuffle(trial); /* The cause may be there. */
        return err->code;
    }
    if (trial->job.partitions > 0)
        show_records(trial, "reduce out", trial->result.records_out, trial->result.bytes_out,
                     trial->result.text);
    uint64_t skipped = trial->maps.skipped + trial->result.skipped;
    if (skipped > 0)
        mr_buffer_printf(&report->text, "  skipped     %" PRIu64 " bad record%s\n", skipped,
                         mr_plural(skipped));
    add_round(self, trial);
    mr_trial_estimate(trial);
    mr_trial_examine_shuffle(trial);
    mr_trial_experiment(trial);
    free(self->handed);
    self->handed = mr_strdup(trial->result.path);
    self->handed_size = trial->result.bytes_out;
    return MR_OK;
}

/* As mr_run_begin and mr_run_plan, but with no journal, and nothing is unpacked. */
static mr_status plan_trial(mr_trial *trial, mr_error *err) {
    static const mr_pins none = MR__PINS__INIT;
    mr_job_run *run = &trial->run;
    const mr_settings *settings = run->settings;
    mr_plan *plan = &run->plan;
    MR_TRY(mr_inputs_list(settings->inputs.items, settings->inputs.count, settings->output,
                          &plan->inputs, err));
    MR_TRY(mr_run_meet_app(run, err));
    plan->job.shuffle_folder = run->folder.shuffle;
    MR_TRY(mr_run_examine_inputs(run, err));
    MR_TRY(mr_budget_plan(settings->slots, settings->memory, 0, mr_codec_memory(&plan->job),
                          &run->budget, err));
    mr_plan_sizes(plan, settings, &none, run->budget.slots);
    MR_TRY(mr_plan_tasks(plan, settings, &none, err));
    if (plan->job.stage > 0 && plan->app->flags & MR_KEEPS_FORMAT)
        plan->job.line_end = mr_to_binary(run->place->line_end);
    for (size_t i = 0; i < plan->inputs.count && !mr_format_is_per_file(&plan->format); i++)
        if (plan->inputs.files[i].decoded_size > plan->unpack_size)
            trial->unpacked_size += (double)plan->inputs.files[i].decoded_size;

    mr_job *job = &trial->job;
    *job = plan->job;
    job->partitions = MR_MIN(job->partitions, 1);
    job->buckets_per_partition = 1;
    job->keyed_parts = job->sync = job->digests_shares = false;
    job->part_codec = MR__CODEC__PLAIN;
    return MR_OK;
}

/* A task that fails is a finding, and leaves the later stages nothing to read: MR_FINISHED. */
static mr_status check_stage(checker *self, const mr_stage_plan *stage, mr_error *err) {
    mr_settings settings = mr_stage_settings(stage, self->handed, &self->rounds);
    mr_chain_place place = {.settings = self->whole.settings,
                            .folder = &self->whole.folder,
                            .rounds = &self->rounds,
                            .stage = stage->stage,
                            .compiled = stage->compiled,
                            .line_end = stage->line_end};
    mr_trial trial = {{&settings, self->whole.session, &place, .folder = self->whole.folder,
                       .working_folder = mr_strdup(self->whole.working_folder)},
                      &self->report};
    mr_status status = plan_trial(&trial, err);
    if (status == MR_OK && run_trial(self, &trial, err) != MR_OK) {
        mr_check_warn(&self->report, "the job fails on the sample\n%s", err->message);
        status = MR_FINISHED;
    }
    mr_pass_free(&trial.maps);
    mr_pass_free(&trial.shuffled);
    mr_pass_free(&trial.result);
    free(trial.pieces.items);
    trial.run.folder = (mr_job_folder){0};
    mr_run_free(&trial.run);
    mr_stage_settings_free(&settings);
    return status;
}

static mr_status print_report(checker *self, mr_error *err) {
    mr_buffer *text = &self->report.text;
    mr_status status =
        mr_file_write(&self->whole.session->standard_output, mr_buffer_bytes(text), err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    text->size = 0;
    return status;
}

static mr_status check_stages(checker *self, mr_error *err) {
    mr_check_report *report = &self->report;
    MR_TRY(mr_chain_plan_make(&self->whole, &self->plan, err));
    mr_status status = MR_OK;
    for (size_t i = 0; i < self->plan.count && status == MR_OK; i++) {
        const mr_stage_plan *stage = &self->plan.items[i];
        if (i > 0 && stage->stage == 0 && stage->step == stage[-1].step) break; /* A mere copy. */
        if (self->plan.steps > 1) mr_buffer_printf(&report->text, "step %u, ", stage->step + 1);
        mr_buffer_printf(&report->text, "%s", stage->name);
        if (stage->stage > 0) mr_buffer_printf(&report->text, ", stage %u", stage->stage + 1);
        mr_buffer_printf(&report->text, "\n");
        status = check_stage(self, stage, err);
        if (status != MR_OK && status != MR_FINISHED)
            return self->plan.steps > 1 ? mr_wrap(err, "step %u", stage->step + 1) : status;
        mr_buffer_printf(&report->text, "\n");
        MR_TRY(print_report(self, err));
    }
    if (status == MR_OK) mr_check_estimate_job(report, self->whole.settings);
    if (report->findings == 0) mr_buffer_printf(&report->text, "no mistakes found\n");
    MR_TRY(print_report(self, err));
    if (report->findings == 0) return MR_OK;
    return mr_error_set(err, MR_FAILED, "the check has %u finding%s", report->findings,
                        mr_plural(report->findings));
}

static mr_status set_up(mr_job_run *whole, mr_error *err) {
    MR_TRY(mr_reserve_standard_output(&whole->session->standard_output, err));
    if (!(whole->working_folder = getcwd(NULL, 0)))
        return mr_error_errno(err, "find the current folder");
    sigset_t deferred = mr_interrupt_defer();
    mr_status status = mr_job_folder_open(NULL, MR_STATE_FOLDER, false, &whole->folder, err);
    if (status == MR_OK) mr_interrupt_set_folder(&whole->folder);
    mr_interrupt_resume(&deferred);
    return status == MR_OK ? mr_job_folder_furnish(&whole->folder, "", err) : status;
}

mr_status mr_check_job(const mr_settings *settings, mr_error *err) {
    mr_session session = {settings->name, mr_now_ms(), .traits = mr_pool_traits_for(settings),
                          .is_check = true};
    session.traits.runs_in_process = false;
    checker self = {{settings, &session}};
    mr_interrupt_install();
    mr_status status = set_up(&self.whole, err);
    if (status == MR_OK) status = check_stages(&self, err);
    mr_run_end(&self.whole);
    mr_chain_plan_free(&self.plan);
    mr_messages_free(self.rounds.items, self.rounds.count);
    mr_buffer_free(&self.report.text);
    free(self.handed);
    mr_file_close(&session.standard_output);
    return status;
}
