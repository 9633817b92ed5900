#include "session/shards.h"

#include "format/parquet/schemas.h"
#include "format/parquet/writer.h"
#include "output/attempt_files.h"
#include "plan/parquet_result.h"
#include "plan/shard_cuts.h"

#include <stdlib.h>

typedef struct {
    const mr_stage *main;
    const mr_planner *planner;
    mr_sharding sharding;
    mr_plan plan;
    mr_shard_cuts cuts;
    mr_schema *schema;     /* Of a result in Parquet. */
    mr_shape *table;       /* Of one whose titles were surveyed. */
    mr_staged_files files; /* They are owned. */
} cutting;

static mr_status expect_files(const cutting *self, mr_error *err) {
    const mr_destination *to = &self->main->session->workspace.site.destination;
    if (self->plan.job.work != MR_SHARD || !mr_staging_has_leftovers(to)) return MR_OK;
    mr_strings names = {0};
    for (size_t i = 0; i < self->cuts.shard_count; i++)
        MR_PUSH(names.items, names.count, mr_shard_name(&self->plan.job, &self->cuts.shards[i]));
    mr_status status = mr_staging_expect(to, &names, err);
    mr_strings_free(names.items, names.count);
    return status;
}

static void take_files(cutting *self, const mr_ledger *ledger) {
    for (size_t task = 0; task < self->cuts.splits.count; task++) {
        mr_task_result *result = ledger->results[task];
        for (size_t i = 0; i < result->n_files; i++)
            MR_PUSH(self->files.items, self->files.count, result->files[i]);
        result->n_files = 0;
    }
}

static mr_status run_stage(cutting *self, mr_work work, mr_error *err) {
    mr_plan *plan = &self->plan;
    if (self->cuts.splits.count == 0) return MR_OK;
    plan->job.work = work;
    plan->splits = self->cuts.splits;
    plan->shards = self->cuts.shards;
    plan->shard_count = self->cuts.shard_count;
    MR_TRY(mr_planner_budget_shards(self->planner, plan, err));
    mr_stage stage;
    mr_status status = mr_stage_open(&stage, self->main->session, self->main->round, plan, err);
    if (status == MR_OK) status = mr_stage_start(&stage, UINT32_MAX, err);
    if (status == MR_OK) status = expect_files(self, err);
    if (status == MR_OK) status = mr_stage_run(&stage, err);
    if (status == MR_OK) status = mr_stage_outcome(&stage, err);
    if (status == MR_OK && work == MR_MEASURE)
        mr_shard_cuts_take_measures(&self->cuts, stage.ledger.results);
    if (status == MR_OK && work == MR_SHARD) take_files(self, &stage.ledger);
    mr_stage_close(&stage);
    return status;
}

/* The tasks write as the round's own would have, but nothing besides the result. */
static void begin_plan(cutting *self, const mr_round_record *record) {
    const mr_ledger *ledger = &self->main->ledger;
    mr_job *job = &self->plan.job;
    self->plan = *ledger->plan;
    self->plan.inputs = (mr_inputs){0};
    self->sharding = *job->sharding;
    for (size_t i = 0; i < record->n_result_parts; i++)
        MR_PUSH(self->sharding.piles, self->sharding.n_piles, record->result_parts[i]->file);
    self->sharding.has_titles = !job->titles_are_tentative || mr_ledger_has_titles(ledger);
    job->sharding = &self->sharding;
    job->network_shuffle = job->digests_shares = false;
    job->handover = MR_NOT_HANDED_OVER;
    job->n_named_outputs = job->n_boundaries = job->decoder_window = 0;
}

static mr_status settle_titles(cutting *self, mr_error *err) {
    const mr_ledger *ledger = &self->main->ledger;
    mr_job *job = &self->plan.job;
    MR_TRY(mr_settle_result_titles(job, ledger->results, mr_plan_task_count(ledger->plan),
                                   &self->table, err));
    job->result_shape = self->table;
    job->draft_schema = NULL;
    return MR_OK;
}

static mr_status settle_schema(cutting *self, mr_error *err) {
    const mr_ledger *ledger = &self->main->ledger;
    mr_job *job = &self->plan.job;
    if (!job->result_schema && !job->draft_schema) return MR_OK;
    MR_TRY(mr_settle_result_schema(job, ledger->results, mr_plan_task_count(ledger->plan),
                                   &self->schema, err));
    job->result_schema = self->schema;
    job->draft_schema = NULL;
    job->companion_memory = mr_parquet_writer_memory(self->schema);
    return MR_OK;
}

static mr_status cut(cutting *self, mr_error *err) {
    MR_TRY(mr_shard_cuts_survey(&self->cuts, &self->plan.job, err));
    self->sharding.cuts_names = self->cuts.cuts_names;
    MR_TRY(mr_job_surveys_titles(&self->plan.job) ? settle_titles(self, err)
                                                  : settle_schema(self, err));
    mr_shard_cuts_to_measure(&self->cuts);
    MR_TRY(run_stage(self, MR_MEASURE, err));
    MR_TRY(mr_shard_cuts_to_write(&self->cuts, err));
    return run_stage(self, MR_SHARD, err);
}

mr_status mr_cut_into_shards(mr_stage *main, const mr_planner *planner, mr_round_record *record,
                             mr_error *err) {
    const mr_session *session = main->session;
    const mr_round_id next =
        mr_round_after(&session->rounds, &session->steps, main->round, record->round);
    record->has_result = next.step == session->steps.count;
    if (!record->has_result) return MR_OK;
    cutting self = {.main = main, .planner = planner};
    begin_plan(&self, record);
    const mr_status status = cut(&self, err);
    mr_stage_hold(main);
    mr_messages_free(record->result_parts, record->n_result_parts);
    record->result_parts = self.files.items;
    record->n_result_parts = self.files.count;
    mr_shard_cuts_free(&self.cuts);
    mr_message_free(self.schema);
    if (self.table) {
        mr_message_free(record->result_shape);
        mr_shape stored = *self.table;
        stored.line_end = mr_to_binary(mr_str("\n"));
        record->result_shape = mr_message_copy(&stored);
        mr_message_free(self.table);
    }
    free(self.sharding.piles);
    return status;
}
