#include "plan/identity.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/entered.h"
#include "format/folder_names.h"
#include "format/layout.h"
#include "format/shape.h"
#include "format/snapshot.h"
#include "format/sniff.h"
#include "format/titles.h"

#include <stdlib.h>

static bool has_titles(const mr_shape *shape) {
    return shape && (shape->title_row.len > 0 || shape->n_titles > 0);
}

/* An app that lets the suffix choose may still have been given plain lines. */
static bool reads_tables(const mr_job *job) {
    bool is_table = job->format->header;
    for (size_t i = 0; i < job->format->n_named_titles; i++) {
        const char *name = job->format->named_titles[i]->name;
        is_table |= !mr_field_is_numbered(name);
    }
    for (size_t i = 0; i < job->n_input_shapes; i++)
        is_table |= job->input_shapes[i] && job->input_shapes[i]->format;
    return job->format->by_suffix && is_table;
}

/* Lines, and rows without titles, add nothing unless a suffix may have chosen their format. */
static void add_shapes(const mr_job *job, mr_phase phase, mr_job *relevant) {
    bool matter = reads_tables(job);
    for (size_t i = 0; i < job->n_input_shapes; i++) matter |= has_titles(job->input_shapes[i]);
    if (matter && job->alignment) {
        relevant->input_shapes = job->input_shapes;
        relevant->n_input_shapes = job->n_input_shapes;
    }
    if (matter || has_titles(job->shape) || mr_shape_is_typed(job->shape) || job->app_stage > 0)
        relevant->shape = job->shape;
    relevant->mapper_titles = job->mapper_titles;
    relevant->n_mapper_titles = job->n_mapper_titles;
    relevant->mapper_rule = job->mapper_rule;
    if (!mr_job_writes_parts(job, phase)) return;
    relevant->output_format = job->output_format;
    relevant->result_shape = job->result_shape;
    relevant->result_schema = job->result_schema;
    relevant->draft_schema = job->draft_schema;
}

static uint64_t phase_digest(const mr_job *job, const mr_code *code, mr_phase phase) {
    mr_job relevant = MR__JOB__INIT;
    const uint32_t gathered = phase == MR_MAP ? mr_job_gathered(job) : 1;
    relevant.partitions = job->partitions * gathered;
    relevant.partitioning = job->partitioning;
    relevant.buckets_per_partition = job->buckets_per_partition / gathered;
    relevant.boundaries = job->boundaries;
    relevant.n_boundaries = job->n_boundaries;
    relevant.spread_keys = job->spread_keys;
    relevant.n_spread_keys = job->n_spread_keys;
    relevant.partition_fields = job->partition_fields;
    relevant.order = job->order;
    relevant.headers = job->headers;
    relevant.n_headers = job->n_headers;
    relevant.named_outputs = job->named_outputs;
    relevant.n_named_outputs = job->n_named_outputs;
    relevant.side_is_large = job->side_is_large;
    relevant.unpacks_to_no_file = job->unpacks_to_no_file;
    relevant.cut_size = job->cut_size;
    relevant.cut_records = job->cut_records;
    relevant.window_size = job->window_size;
    relevant.window_spacing = job->window_spacing;
    relevant.widest_window = job->widest_window;
    relevant.sampled_keys = job->sampled_keys;
    mr_format_spec reading = MR__FORMAT__INIT;
    reading.by_suffix = reads_tables(job);
    reading.named_titles = job->format->named_titles;
    reading.n_named_titles = job->format->n_named_titles;
    if (phase == MR_MAP && reading.by_suffix) relevant.format = &reading;
    add_shapes(job, phase, &relevant);
    /* Piles will do for parts of any size. */
    mr_sharding sharding = job->sharding ? *job->sharding : (mr_sharding)MR__SHARDING__INIT;
    sharding.part_records = sharding.part_size = 0;
    if (job->sharding && mr_job_writes_parts(job, phase)) relevant.sharding = &sharding;
    if (mr_job_writes_parts(job, phase) || job->n_named_outputs > 0) {
        relevant.separator = job->separator;
        relevant.line_end = job->line_end;
        relevant.part_codec = job->part_codec;
    }
    return mr_hash_message(phase == MR_MAP ? 0 : code->digests[phase], &relevant);
}

uint64_t mr_code_identity(const mr_job *job, const mr_code *code) {
    const uint64_t digest =
        mr_hash_number(phase_digest(job, code, MR_REDUCE), code->digests[MR_MAP]);
    return job->format->by_suffix ? mr_hash_message(digest, job->format) : digest;
}

/* What a map made of a wrong guess must not pass for its range's output. */
static uint64_t add_guess(uint64_t digest, const mr_content_index *index,
                          const mr_split_plan *split) {
    const mr_content_index used = mr_index_of_range(index, split->offset, split->length);
    for (size_t i = 0; i < used.n_entries; i++)
        digest = mr_hash_number(mr_hash_number(digest, used.entries[i]->stored),
                                used.entries[i]->offset);
    return mr_hash_number(digest, index->size);
}

static uint64_t add_split(uint64_t digest, const mr_plan *plan, const mr_split_plan *split) {
    const mr_input_file *files = plan->inputs.files;
    bool has_own_mapper = plan->code.mapper_digests && split->file_count > 0;
    digest = mr_hash_number(digest, has_own_mapper
                                        ? plan->code.mapper_digests[files[split->first_file].input]
                                        : plan->code.digests[MR_MAP]);
    for (uint32_t i = 0; i < split->file_count; i++) {
        const mr_input_file *file = &files[split->first_file + i];
        digest = mr_hash_number(mr_hash_number(digest, file->input), file->index);
        digest = mr_hash_number(mr_hash_text(digest, file->from_step ? "" : file->name),
                                mr_input_identity(file));
        if (plan->format.by_content && mr_input_is_converted(file))
            digest = mr_hash_number(digest, file->content);
        const Mr__Framing framing = mr_layout_by_name(&plan->format, file).framing;
        if (framing != plan->format.framing) digest = mr_hash_number(digest, framing);
        if (plan->format.reads_fields ||
            mr_format_of(&(mr_format_spec){.framing = framing})->has_schema)
            digest = mr_hash_named_folders(digest, file);
        if (file->content_index && file->content_index->is_guessed)
            digest = add_guess(digest, file->content_index, split);
        if (file->late_splits)
            digest = mr_hash_number(mr_hash_text(digest, "late"), file->late_splits);
        if (file->base_offset) digest = mr_hash_number(digest, file->base_offset);
        if (plan->windows) digest = mr_hash_message(digest, plan->windows[split->first_file + i]);
    }
    return mr_hash_number(mr_hash_number(digest, split->offset), split->length);
}

/* A map that looks up keys depends on all of the side input. */
static uint64_t add_side(uint64_t digest, const mr_plan *plan) {
    const mr_inputs side = mr_inputs_numbered(&plan->inputs, plan->job.side_input);
    const mr_split_plan whole = {
        .first_file = side.count > 0 ? (uint32_t)(side.files - plan->inputs.files) : 0,
        .file_count = (uint32_t)side.count};
    return add_split(digest, plan, &whole);
}

static bool reads_side_itself(const mr_plan *plan, const mr_split_plan *split) {
    return split->file_count > 0 &&
           plan->inputs.files[split->first_file].input == plan->job.side_input;
}

static int compare_tasks(const void *left, const void *right, void *identities) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint64_t *identity = identities;
    if (identity[a] != identity[b]) return identity[a] < identity[b] ? -1 : 1;
    return a < b ? -1 : 1;
}

/* A file that is named twice makes two equal splits, and each needs an output of its own. */
static void tell_twins_apart(uint64_t *identities, uint32_t count) {
    uint32_t *order = mr_alloc(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++) order[i] = i;
    qsort_r(order, count, sizeof *order, compare_tasks, identities);
    for (uint32_t first = 0, i = 1; i < count; i++) {
        if (identities[order[i]] == identities[order[first]])
            identities[order[i]] = mr_hash_number(identities[order[i]], i - first);
        else
            first = i;
    }
    free(order);
}

/* A shard depends on its folder's records and on how they are written, and not on what made them.
 */
static uint64_t *shard_identities(const mr_plan *plan) {
    const mr_job *job = &plan->job;
    mr_sharding sharding = *job->sharding;
    sharding.n_piles = 0;
    mr_job relevant = MR__JOB__INIT;
    relevant.sharding = &sharding;
    relevant.separator = job->separator;
    relevant.line_end = job->line_end;
    relevant.part_codec = job->part_codec;
    relevant.output_format = job->output_format;
    relevant.shape = job->shape;
    relevant.converted_shape = job->converted_shape;
    relevant.result_shape = job->result_shape;
    relevant.result_schema = job->result_schema;
    relevant.passes_lines = job->passes_lines;
    relevant.prints_totals = job->prints_totals;
    relevant.quotes_keys = job->quotes_keys;
    const uint64_t common = mr_hash_message(0, &relevant);
    uint64_t *identities = mr_alloc(mr_plan_maps(plan), sizeof *identities);
    for (uint32_t task = 0; task < mr_plan_maps(plan); task++) {
        identities[task] = common;
        for (size_t i = plan->splits.items[task].offset; i < mr_plan_shards_end(plan, task); i++)
            identities[task] = mr_hash_message(identities[task], &plan->shards[i]);
    }
    return identities;
}

void mr_reduce_identities(const mr_plan *plan, uint64_t *out) {
    /* Until the maps settle the reduces, the only ones worth finding are the last run's. */
    mr_job expected = plan->job;
    mr_job_gather(&expected, plan->choices.gathered);
    const uint64_t digest = phase_digest(&expected, &plan->code, MR_REDUCE);
    for (uint32_t i = 0; i < mr_job_reduces(&plan->job); i++) out[i] = mr_hash_number(digest, i);
}

uint64_t *mr_task_identities(const mr_plan *plan) {
    if (plan->shards) return shard_identities(plan);
    uint64_t *identities = mr_alloc(mr_plan_task_count(plan), sizeof *identities);
    const uint64_t map = phase_digest(&plan->job, &plan->code, MR_MAP);
    const uint64_t map_with_side = plan->job.side ? add_side(map, plan) : map;
    for (uint32_t task = 0; task < mr_plan_maps(plan); task++) {
        const mr_split_plan *split = &plan->splits.items[task];
        identities[task] =
            add_split(reads_side_itself(plan, split) ? map : map_with_side, plan, split);
        mr_inputs_release_pages(&plan->inputs); /* The slots may be using their memory. */
    }
    mr_reduce_identities(plan, identities + mr_plan_maps(plan));
    tell_twins_apart(identities, mr_plan_maps(plan));
    return identities;
}
