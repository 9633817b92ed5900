#include "plan/planner.h"

#include "format/content.h"
#include "format/parquet/companion.h"
#include "format/shape.h"
#include "plan/estimate.h"
#include "plan/heads.h"
#include "plan/partitions.h"
#include "plan/parts.h"
#include "plan/sampling.h"
#include "plan/shapes.h"
#include "plan/side_inputs.h"
#include "plan/spreading.h"
#include "plan/stage_memory.h"
#include "plan/unpacking.h"
#include "runtime/task_memory.h"

#include <stdlib.h>

enum {
    INCREMENTAL_PACKS = 128,
    MAX_SHARES = 512 * 1024, /* Maps times partitions. The coordinator holds 8 bytes for each. */
};

struct mr_planner {
    const mr_steps *steps;
    mr_round_id id;
    const mr_choices *earlier;
    uint64_t input_size; /* Decoded, as first estimated. */
    mr_buffer remarks;

    mr_plan main;   /* It owns the inputs and its splits. */
    mr_plan before; /* Of a stage before that. */
    mr_unpacking unpacking;
    mr_sampling sampling;
    mr_splits matched; /* Those of the main splits that may hold a hot key's partners. */
    mr_job *preview;
    mr_split side;
};

static const mr_job_site *site_of(const mr_planner *self) {
    return self->steps->site;
}

static const mr_step_settings *step_of(const mr_planner *self) {
    return self->steps->items[self->id.step].settings;
}

static const mr_store *remote_store(const mr_job_site *site, const mr_inputs *inputs) {
    const mr_store *store = mr_store_for(site->destination.folder);
    return store->is_local ? mr_inputs_store(inputs) : store;
}

static mr_status plan_budget(const mr_planner *self, uint64_t held, mr_plan *plan, mr_error *err) {
    const uint64_t in_preview = self->preview ? self->preview->companion_overhead : 0;
    if (plan->job.companion_memory > 0)
        plan->job.companion_overhead = MR_MAX(in_preview, mr_companion_overhead());
    return mr_budget_stage(site_of(self), held, plan, err);
}

static mr_status examine_inputs(mr_planner *self, const mr_description *code, mr_error *err) {
    const mr_job_site *site = site_of(self);
    mr_plan *plan = &self->main;
    const mr_store *store = remote_store(site, &plan->inputs);
    if (!store->is_local) plan->job.store_name = (char *)store->name;
    plan->job.store_memory = store->client_memory;
    plan->job.store_library_memory = store->library_memory;
    plan->job.decoder_window = mr_inputs_estimate(&plan->inputs, &plan->format, plan->memory);
    const mr_format *typed = mr_inputs_schema_format(&plan->inputs, &plan->format);
    if (typed) MR_TRY(typed->check(err));
    MR_TRY(mr_inputs_read_heads(&plan->inputs, &plan->format, &self->remarks, err));
    MR_TRY(mr_plan_shapes(self->steps, self->id, &plan->inputs, &plan->job, &self->preview, err));
    assert(!typed || self->preview);
    /* A record that is skipped is kept whole. */
    if (typed)
        plan->job.companion_memory = MR_COMPANION_MEMORY + (site->settings->skip_bad_records
                                                                ? self->preview->whole_row_memory
                                                                : self->preview->companion_memory);
    return MR_OK;
}

/* An index costs a pass of decoding. One slot never wins that back, and two do not from bzip2,
 * which takes far longer to decode than most maps take. Returns the largest such file's weight. */
static uint64_t largest_streamed(const mr_plan *plan, uint32_t slots) {
    uint64_t largest = 0;
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const mr_input_file *file = &plan->inputs.files[i];
        const bool decoding_dominates = file->codec == MR__CODEC__BZIP2 && !plan->app->map_is_slow;
        if (file->codec && slots <= (decoding_dominates ? 2 : 1))
            largest = MR_MAX(largest, mr_input_weight(file));
    }
    return largest;
}

static void choose_sizes(mr_planner *self, uint32_t slots) {
    const mr_plan *plan = &self->main;
    const mr_choices *earlier = self->earlier;
    mr_choices *choices = &self->main.choices;
    assert(slots > 0);
    enum { USUAL_SLOTS = 32 }; /* So that the result is the same on any machine. */
    if (plan->app->map_sees_splits) slots = USUAL_SLOTS;
    self->input_size = mr_inputs_size(&plan->inputs);
    choices->never_guesses = earlier->never_guesses;
    choices->cuts_late = earlier->cuts_late || !earlier->split_size;
    choices->split_size = step_of(self)->split_size;
    if (!choices->split_size) choices->split_size = earlier->split_size;
    if (!choices->split_size)
        choices->split_size = mr_default_split_size(&plan->inputs, slots, plan->app->map_is_slow);
    if (choices->split_size == earlier->split_size) {
        choices->pack_size = earlier->pack_size;
        choices->unpack_size = earlier->unpack_size;
    }
    /* A file that changes takes its whole pack with it, and now and then the next. */
    if (!choices->pack_size && site_of(self)->settings->incremental)
        choices->pack_size =
            MR_CLAMP(mr_inputs_work(&plan->inputs) / INCREMENTAL_PACKS, 1, choices->split_size);
    /* A larger file would hold the job up if it were one task. */
    if (choices->unpack_size) return;
    choices->unpack_size = MR_MAX(choices->split_size, self->input_size / slots / 2);
    if (!step_of(self)->split_size)
        choices->unpack_size = MR_MAX(choices->unpack_size, largest_streamed(plan, slots));
}

mr_status mr_planner_new(const mr_steps *steps, mr_round_id id, mr_inputs *inputs,
                         const mr_choices *earlier, mr_planner **out, mr_error *err) {
    static const mr_choices none = MR__CHOICES__INIT;
    const mr_description *code = mr_round_description(steps, id);
    const mr_job_site *site = steps->site;
    mr_planner *self = *out = MR_NEW(mr_planner);
    *self = (mr_planner){.steps = steps, .id = id, .earlier = earlier ? earlier : &none};
    mr_plan *plan = &self->main;
    *plan = (mr_plan){.job = code->job,
                      .app = code->app,
                      .code = code->code,
                      .format = code->format,
                      .inputs = *inputs,
                      .choices = MR__CHOICES__INIT,
                      .omits_empty_parts = site->settings->dialect.omits_empty_parts};
    *inputs = (mr_inputs){0};
    plan->memory = site->settings->memory ? site->settings->memory : mr_default_memory();
    MR_TRY(examine_inputs(self, code, err));
    /* The splits follow the slots, and what is left for the slots follows the number of tasks. */
    MR_TRY(plan_budget(self, mr_resident_listing(plan), plan, err));
    MR_TRY(mr_check_room_to_list(plan, err));
    choose_sizes(self, site->slots ? site->slots : plan->budget.slots);
    return MR_OK;
}

void mr_planner_never_guess(mr_planner *planner) {
    planner->main.choices.never_guesses = true;
}

bool mr_planner_has_failed_guess(const mr_planner *planner) {
    return planner->unpacking.has_failed_guess;
}

mr_bytes mr_planner_remarks(const mr_planner *planner) {
    return mr_buffer_bytes(&planner->remarks);
}

/* Starts the plan of a stage that has only maps, and leaves nothing in DIR. */
static mr_plan *begin_stage_before(mr_planner *self, mr_work work) {
    mr_plan *plan = &self->before;
    *plan = self->main;
    plan->job.work = work;
    plan->job.side = NULL;
    plan->job.network_shuffle = plan->job.digests_shares = false;
    plan->job.writes_result = false;
    plan->job.sharding = NULL;
    plan->job.handover = MR_NOT_HANDED_OVER;
    plan->job.part_codec = MR__CODEC__PLAIN;
    return plan;
}

mr_status mr_plan_unpacking(mr_planner *planner, const mr_plan **out, mr_error *err) {
    *out = NULL;
    mr_unpacking_plan(&planner->unpacking, site_of(planner), step_of(planner), &planner->main);
    if (planner->unpacking.splits.count == 0) return MR_OK;
    mr_plan *plan = begin_stage_before(planner, MR_UNPACK);
    plan->splits = planner->unpacking.splits;
    plan->job.unpacks_to_no_file = site_of(planner)->hides_shuffle_folder;
    plan->job.cut_size = plan->choices.split_size;
    plan->job.cut_records = site_of(planner)->settings->dialect.lines_per_split;
    *out = plan;
    return plan_budget(planner, mr_inputs_footprint(&plan->inputs), plan, err);
}

mr_status mr_planner_take_unpacked(mr_planner *planner, uint32_t task, uint64_t attempt,
                                   const mr_task_result *result, mr_error *err) {
    char *path = mr_job_output_path(&planner->before.job, attempt);
    const mr_status status = mr_unpacking_take(&planner->unpacking, task, path, result, err);
    free(path);
    return status;
}

void mr_planner_assume_unpacked(mr_planner *planner, uint32_t task, const mr_task_result *result) {
    mr_unpacking_assume(&planner->unpacking, task, result);
}

/* Every map depends on the partners, so a change to one would void all that --incremental keeps.
 * And what is skipped for a failure must not depend on which task meets it. */
static bool may_spread(const mr_planner *self) {
    const mr_settings *settings = site_of(self)->settings;
    return self->main.app->spreads && self->main.job.partitions > 1 &&
           self->input_size >= MR_LEAST_SPREAD_INPUT && !settings->incremental &&
           !settings->skip_bad_records && !settings->skip_bad_files;
}

/* Whether the earlier run's maps may stand, so that its hot keys should too. */
static bool is_as_before(const mr_planner *self) {
    return self->earlier->partitions == self->main.job.partitions &&
           mr_plan_has_same_code(&self->main, self->earlier, MR_MAP);
}

/* Decides all but the boundaries. It does nothing the second time. */
static mr_status divide_work(mr_planner *self, mr_error *err) {
    mr_plan *plan = &self->main;
    if (plan->splits.count > 0) return MR_OK;
    const mr_job_site *site = site_of(self);
    const mr_dialect *dialect = &site->settings->dialect;
    mr_split_rules rules = {.size = plan->choices.split_size,
                            .whole_files = dialect->whole_files || dialect->lines_per_split ||
                                           mr_format_is_per_file(&plan->format),
                            .whole_blocks = site->settings->skip_bad_files,
                            .pack_size = dialect->lone_files ? 1 : plan->choices.pack_size,
                            .format = &plan->format};
    MR_TRY(mr_splits_plan(&plan->inputs, rules, &plan->splits, err));
    MR_TRY(mr_plan_side_input(plan, site->settings, &self->side, err));
    mr_job *job = &plan->job;
    job->partitioning = dialect->partitioning;
    mr_choose_partitions(plan, step_of(self), self->earlier, self->input_size,
                         site->settings->incremental);
    if (may_spread(self) && is_as_before(self)) mr_spreading_recall(job, self->earlier);
    job->network_shuffle = site->shuffles_by_network && job->partitions > 0;
    job->digests_shares =
        site->settings->incremental && plan->splits.count * job->partitions <= MAX_SHARES;
    mr_describe_parts(self->steps, self->id, mr_plan_maps(plan), job);
    MR_TRY(plan_budget(self, mr_resident_listing(plan), plan, err));
    if (site->is_trial) return MR_OK; /* It puts small files in the place of large ones. */
    if (!mr_listing_must_move(plan)) return MR_OK;
    return mr_inputs_move_to_disk(&plan->inputs, site->destination.state, err);
}

mr_status mr_plan_sampling(mr_planner *planner, const mr_plan **out, mr_error *err) {
    const mr_plan *main = &planner->main;
    *out = NULL;
    MR_TRY(divide_work(planner, err));
    const bool needs_boundaries = main->job.partitioning == MR__PARTITIONING__BY_RANGE &&
                                  mr_job_buckets(&main->job) > 1 && main->job.n_boundaries == 0;
    if (!needs_boundaries && (!may_spread(planner) || is_as_before(planner))) return MR_OK;
    mr_sampling *sampling = &planner->sampling;
    mr_sampling_plan(sampling, main);
    if (sampling->splits.count == 0) return MR_OK;
    mr_plan *plan = begin_stage_before(planner, MR_SAMPLE);
    plan->inputs = sampling->files;
    plan->splits = sampling->splits;
    plan->windows = sampling->windows;
    plan->job.window_size = sampling->window_size;
    plan->job.window_spacing = sampling->window_spacing;
    plan->job.widest_window = sampling->widest_window;
    plan->job.window_records = sampling->window_records;
    plan->job.sampled_keys = sampling->keys_per_task;
    *out = plan;
    uint64_t listing = mr_resident_listing(main) + sampling->files.count * sizeof(mr_input_file);
    return plan_budget(planner, listing, plan, err);
}

void mr_planner_take_samples(mr_planner *planner, mr_task_result *const *results) {
    mr_plan *plan = &planner->main;
    if (may_spread(planner)) mr_spreading_choose(plan, &planner->sampling, results);
    if (plan->job.partitioning == MR__PARTITIONING__BY_RANGE) {
        mr_sampling_merge(&planner->sampling, results);
        plan->job.boundaries = planner->sampling.boundaries;
        plan->job.n_boundaries = planner->sampling.boundary_count;
    }
    mr_sampling_free_tasks(&planner->sampling);
}

mr_status mr_plan_matching(mr_planner *planner, const mr_plan **out, mr_error *err) {
    *out = NULL;
    MR_TRY(divide_work(planner, err));
    planner->matched = mr_spreading_start_search(&planner->main);
    if (planner->matched.count == 0) return MR_OK;
    mr_plan *plan = begin_stage_before(planner, MR_MATCH);
    plan->splits = planner->matched;
    *out = plan;
    return plan_budget(planner, mr_resident_listing(plan), plan, err);
}

void mr_planner_take_matches(mr_planner *planner, mr_task_result *const *results) {
    mr_spreading_end_search(&planner->main.job, results, planner->matched.count);
}

mr_status mr_plan_tasks(mr_planner *planner, const mr_plan **out, mr_error *err) {
    mr_plan *plan = &planner->main;
    MR_TRY(divide_work(planner, err));
    plan->choices.partitions = plan->job.partitions;
    plan->choices.buckets_per_partition = plan->job.buckets_per_partition;
    plan->choices.boundaries = plan->job.boundaries;
    plan->choices.n_boundaries = plan->job.n_boundaries;
    plan->choices.spread_keys = plan->job.spread_keys;
    plan->choices.n_spread_keys = plan->job.n_spread_keys;
    plan->choices.code_digests = plan->code.digests;
    plan->choices.n_code_digests = MR_COUNT(plan->code.digests);
    plan->choices.code_parts = plan->app->code_parts;
    plan->choices.n_code_parts = plan->app->n_code_parts;
    mr_job_gather(&plan->job, mr_least_gathering(plan, planner->input_size));
    *out = plan;
    return MR_OK;
}

void mr_planner_take_maps(mr_planner *planner, mr_task_result *const *results) {
    mr_plan *plan = &planner->main;
    assert(plan->job.measures_shuffle);
    plan->choices.gathered = mr_choose_gathering(plan, results, planner->input_size);
    mr_job_gather(&plan->job, plan->choices.gathered);
}

mr_status mr_planner_budget_shards(const mr_planner *planner, mr_plan *plan, mr_error *err) {
    const uint64_t held = mr_held_for_shards(&planner->main, plan->shard_count);
    if (plan_budget(planner, held, plan, err) == MR_OK) return MR_OK;
    return mr_wrap(err, "for %zu parts", plan->shard_count);
}

void mr_planner_free(mr_planner *planner) {
    if (!planner) return;
    mr_inputs_free(&planner->main.inputs);
    free(planner->main.splits.items);
    mr_unpacking_free(&planner->unpacking);
    free(planner->side.files);
    mr_sampling_free(&planner->sampling);
    free(planner->matched.items);
    mr_spreading_clear(&planner->main.job);
    mr_message_free(planner->preview);
    mr_buffer_free(&planner->remarks);
    free(planner);
}
