/* Takes each stage of a job through a trial, on what the trial of the one before it wrote. */
#include "tools/check/check.h"

#include "base/log.h"
#include "base/units.h"
#include "format/indexer.h"
#include "plan/planner.h"
#include "plan/step_graph.h"
#include "session/interrupt.h"
#include "session/program.h"
#include "session/resume.h"
#include "session/workspace.h"
#include "tools/check/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHOWN_RECORDS = 3, SHOWN_SIZE = 100, GLIMPSE_SIZE = 2 * MR_KIB };

typedef struct {
    mr_file standard_output;
    mr_steps steps;
    mr_workspace workspace;
    mr_rounds rounds; /* Each has its trial's counters, and the parts that it handed over. */
    double unsampled[MR_MAX_STEPS]; /* How much more each step would really have written. */
    mr_check_report report;
} checker;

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
    if (!mr_format_is_per_file(&trial->plan.format)) trial->start_seconds = map.seconds;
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
        mr_counters_merge(counters, result->counters, result->n_counters);
    }
}

/* The caller frees it with mr_message_free. */
static mr_round_record *record_trial(const mr_trial *trial, mr_round_id id,
                                     const mr_counters *counters) {
    const mr_pass *writers = trial->job.partitions > 0 ? &trial->result : &trial->maps;
    mr_round_record record = MR__ROUND_RECORD__INIT;
    for (size_t i = 0; i < writers->count && writers->results[i]->step_part; i++) {
        mr_step_part *part = writers->results[i]->step_part;
        part->name = mr_sprintf(MR_STEP_PREFIX "%u", id.step + 1);
        MR_PUSH(record.step_parts, record.n_step_parts, part);
    }
    mr_round *blank = mr_blank_round(), round = *blank;
    round.step = id.step;
    round.counters = counters->items;
    round.n_counters = counters->count;
    record.round = &round;
    mr_round_record *copy = mr_message_copy(&record);
    mr_message_free(blank);
    free(record.step_parts);
    return copy;
}

static void add_round(checker *self, const mr_trial *trial, mr_round_id id) {
    mr_counters counters = {0};
    count_pass(&counters, &trial->maps);
    count_pass(&counters, &trial->result);
    mr_counters_sort(&counters);
    for (size_t i = 0; i < counters.count; i++) {
        char name[4 * MR_MAX_COUNTER_NAME + 1];
        mr_escape(mr_str(counters.items[i]->name), "", name, sizeof name);
        mr_buffer_printf(&self->report.text, "  counter     %s=%" PRId64 "\n", name,
                         counters.items[i]->total);
    }
    mr_rounds_add(&self->rounds, id, record_trial(trial, id, &counters));
    mr_counters_free(&counters);
}

/* An earlier step's sample output stands for all that it would write. */
static void add_unsampled_input(const checker *self, mr_trial *trial, mr_round_id id) {
    mr_step_inputs inputs = mr_round_inputs(&self->steps.items[id.step], id);
    for (size_t i = 0; i < inputs.count; i++)
        if (!inputs.items[i].argument)
            trial->full_size += (uint64_t)MR_CLAMP(self->unsampled[inputs.items[i].step], 0, 1e17);
    free(inputs.items);
}

static mr_status run_trial(checker *self, mr_trial *trial, mr_round_id id, mr_error *err) {
    mr_check_report *report = &self->report;
    MR_TRY(mr_trial_map_sample(trial, err));
    add_unsampled_input(self, trial, id);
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
    add_round(self, trial, id);
    mr_trial_estimate(trial);
    mr_trial_examine_shuffle(trial);
    mr_trial_experiment(trial);
    self->unsampled[id.step] = report->output - (double)trial->result.bytes_out;
    return MR_OK;
}

/* As for a real round, but nothing is unpacked or sampled. Free *planner even on failure. */
static mr_status plan_round(checker *self, mr_round_id id, mr_planner **planner, mr_plan *out,
                            mr_error *err) {
    MR_TRY(mr_refresh_code(&self->steps, &self->rounds, id, false, err));
    mr_inputs inputs;
    const mr_plan *plan;
    mr_status status = mr_round_take_files(&self->steps, id, &inputs, err);
    if (status == MR_OK)
        status = mr_round_list_inputs(&self->steps, id, &self->rounds.latest, &inputs, err);
    if (status == MR_OK) status = mr_planner_new(&self->steps, id, &inputs, NULL, planner, err);
    if (status == MR_OK) status = mr_plan_tasks(*planner, &plan, err);
    if (status == MR_OK) *out = *plan;
    mr_inputs_free(&inputs);
    return status;
}

static void set_up_trial(const mr_steps *steps, mr_round_id id, mr_trial *trial) {
    const mr_plan *plan = &trial->plan;
    for (size_t i = 0; i < plan->inputs.count && !mr_format_is_per_file(&plan->format); i++)
        if (plan->inputs.files[i].decoded_size > plan->choices.unpack_size &&
            !mr_input_is_only_compressed(&plan->inputs.files[i], &plan->format))
            trial->unpacked_size += (double)plan->inputs.files[i].decoded_size;
    mr_job *job = &trial->job;
    *job = plan->job;
    job->partitions = MR_MIN(job->partitions, 1);
    job->buckets_per_partition = 1;
    job->writes_result = true;
    id.turn = mr_step_most_turns(trial->step) - 1;
    job->handover = mr_round_handover(steps, id);
    job->keyed_parts = job->digests_shares = job->heads_parts = false;
    job->part_codec = MR__CODEC__PLAIN;
}

/* A task that fails is a finding, and leaves the later rounds nothing to read: MR_FINISHED. */
static mr_status check_round(checker *self, mr_round_id id, mr_error *err) {
    mr_trial trial = {.site = &self->workspace.site,
                      .step = self->steps.items[id.step].settings,
                      .report = &self->report};
    mr_planner *planner = NULL;
    mr_status status = plan_round(self, id, &planner, &trial.plan, err);
    if (status == MR_OK) set_up_trial(&self->steps, id, &trial);
    if (status == MR_OK && run_trial(self, &trial, id, err) != MR_OK) {
        mr_check_warn(&self->report, "the job fails on the sample\n%s", err->message);
        status = MR_FINISHED;
    }
    mr_pass_free(&trial.maps);
    mr_pass_free(&trial.shuffled);
    mr_pass_free(&trial.result);
    free(trial.pieces.items);
    mr_planner_free(planner);
    return status;
}

static mr_status print_report(checker *self, mr_error *err) {
    mr_buffer *text = &self->report.text;
    mr_status status = mr_file_write(&self->standard_output, mr_buffer_bytes(text), err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    text->size = 0;
    return status;
}

/* A step that repeats is tried for one turn. */
static mr_status check_step(checker *self, const mr_step *step, mr_error *err) {
    mr_buffer *text = &self->report.text;
    for (mr_round_id id = {.step = step->number}; id.app_stage < step->app_stage_count;
         id.app_stage++) {
        if (self->steps.count > 1) mr_buffer_printf(text, "step %u, ", id.step + 1);
        mr_buffer_printf(text, "%s", step->app_stages[id.app_stage]->app->name);
        if (id.app_stage > 0) mr_buffer_printf(text, ", stage %u", id.app_stage + 1);
        mr_buffer_printf(text, "\n");
        const mr_status status = check_round(self, id, err);
        if (status != MR_OK && status != MR_FINISHED)
            return mr_steps_blame(&self->steps, id.step, err);
        mr_buffer_printf(text, "\n");
        MR_TRY(print_report(self, err));
        MR_TRY(status);
    }
    return MR_OK;
}

static mr_status check_steps(checker *self, mr_error *err) {
    mr_check_report *report = &self->report;
    mr_status status = MR_OK;
    for (uint32_t i = 0; i < self->steps.count && status == MR_OK; i++)
        status = check_step(self, &self->steps.items[i], err);
    if (status != MR_OK && status != MR_FINISHED) return status;
    if (status == MR_OK) mr_check_estimate_job(report, self->workspace.site.settings);
    if (report->findings == 0) mr_buffer_printf(&report->text, "no mistakes found\n");
    MR_TRY(print_report(self, err));
    if (report->findings == 0) return MR_OK;
    return mr_error_set(err, MR_FAILED, "the check has %u finding%s", report->findings,
                        mr_plural(report->findings));
}

static mr_status check(checker *self, const mr_settings *settings, mr_error *err) {
    /* Trials run here, each in a process of its own, wherever the job would. */
    const mr_pool_traits traits = {.is_remote = mr_pool_traits_for(settings).is_remote};
    MR_TRY(mr_reserve_standard_output(&self->standard_output, err));
    MR_TRY(mr_steps_link(settings, &self->steps, err));
    MR_TRY(mr_workspace_open(&self->workspace, settings, &traits, true, err));
    MR_TRY(mr_steps_check(&self->steps, &self->workspace.site, err));
    return check_steps(self, err);
}

mr_status mr_check_job(const mr_settings *settings, mr_error *err) {
    checker self = {0};
    mr_interrupt_install();
    mr_status status = check(&self, settings, err);
    mr_rounds_free(&self.rounds);
    mr_steps_free(&self.steps);
    mr_workspace_close(&self.workspace);
    mr_buffer_free(&self.report.text);
    mr_file_close(&self.standard_output);
    return status;
}
