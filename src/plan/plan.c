#include "plan/plan.h"

#include "base/log.h"
#include "format/framing.h"

#include <stdlib.h>

enum {
    MAX_DEFAULT_PARTITIONS = 8192,
    MIN_PARTITION_INPUT = 2 * MR_MIB,
    MAX_PARTITION_INPUT = 256 * MR_MIB,
    BUCKET_INPUT = 4 * MR_MIB, /* What sorts within the cache. */
    MAX_INNER_BUCKETS = 1024,  /* In all. More would make a map's blocks too small. */
    MIN_BLOCK_INPUT = 16 * MR_KIB,
    INCREMENTAL_PACKS = 128,
    MAX_SHARES =
        512 * 1024, /* Maps times partitions. The coordinator holds eight bytes for each. */
};

/* About four times the square root of the size in MiB: a partition of a gigabyte's keys still folds
 * within the cache, and a terabyte does not make too many parts. It does not follow the slots, or
 * the parts would differ between machines. */
static uint32_t default_partitions(uint64_t input_size) {
    uint64_t partitions = 1;
    for (; partitions < MAX_DEFAULT_PARTITIONS; partitions *= 2) {
        uint64_t share =
            MR_CLAMP(partitions * MR_MIB / 16, MIN_PARTITION_INPUT, MAX_PARTITION_INPUT);
        if (partitions * share >= input_size) break;
    }
    return (uint32_t)partitions;
}

static uint32_t inner_buckets(const mr_plan *plan, uint64_t input_size) {
    uint64_t all = MR_MIN(input_size / BUCKET_INPUT, MAX_INNER_BUCKETS);
    all = MR_MIN(all, input_size / plan->splits.count / MIN_BLOCK_INPUT);
    return (uint32_t)MR_MAX(all / plan->job.partitions, 1);
}

bool mr_plan_has_same_code(const mr_plan *plan, const mr_pins *pins, mr_phase phase) {
    return pins->n_code_digests > phase && pins->code_digests[phase] == plan->code.digests[phase];
}

static mr_status plan_partitions(mr_plan *plan, const mr_settings *settings, const mr_pins *pins,
                                 mr_error *err) {
    mr_job *job = &plan->job;
    const mr_app_info *app = plan->app;
    bool sorted = settings->sorted || app->flags & MR_SORTED;
    uint64_t input_size = plan->input_size;
    if (app->flags & MR_MAP_ONLY) {
        if (settings->sorted || settings->reducers.value > 0)
            mr_log("%s is map-only, so %s has no effect", app->name, sorted ? "--sorted" : "-r");
        return MR_OK;
    }
    job->partitions = settings->reducers.given ? (uint32_t)settings->reducers.value
                      : pins->partitions       ? pins->partitions
                                               : default_partitions(input_size);
    job->buckets_per_partition = 1;
    if (job->partitions == 0 && *app->needs_reducers)
        return mr_error_set(err, MR_USAGE, "%s", app->needs_reducers);
    if (app->flags & MR_ONE_PARTITION) job->partitions = 1;
    if (!sorted) return MR_OK;
    if (job->partitions == 0)
        return mr_error_set(err, MR_USAGE, MR_NEEDS_REDUCERS,
                            settings->sorted ? "--sorted" : app->name);
    if (app->has_partitioner)
        return mr_error_set(err, MR_USAGE, "%s has its own partitioner, so it cannot be --sorted",
                            app->name);
    job->partitioning = MR__PARTITIONING__BY_RANGE;
    job->buckets_per_partition = inner_buckets(plan, input_size);
    if (pins->n_boundaries > 0 && pins->partitions == job->partitions &&
        mr_plan_has_same_code(plan, pins, MR_MAP)) {
        job->buckets_per_partition = pins->buckets_per_partition;
        job->boundaries = pins->boundaries;
        job->n_boundaries = pins->n_boundaries;
    }
    return MR_OK;
}

static uint64_t piped_size(const mr_inputs *inputs, uint64_t if_not_piped) {
    for (size_t i = 0; i < inputs->stream_count; i++) {
        const mr_input_file *stream = &inputs->files[inputs->streams[i]];
        if (strcmp(stream->name, "-") == 0) return stream->size;
    }
    return if_not_piped;
}

void mr_plan_sizes(mr_plan *plan, const mr_settings *settings, const mr_pins *pins,
                   uint32_t slots) {
    plan->input_size = mr_inputs_size(&plan->inputs);
    plan->split_size = settings->split_size ? settings->split_size
                       : pins->split_size
                           ? pins->split_size
                           : mr_default_split_size(&plan->inputs, slots, plan->app->map_is_slow);
    /* A file that changes takes its whole pack with it, and now and then the next. */
    uint64_t small =
        MR_CLAMP(mr_inputs_work(&plan->inputs) / INCREMENTAL_PACKS, 1, plan->split_size);
    plan->pack_size = pins->pack_size && pins->split_size == plan->split_size ? pins->pack_size
                      : settings->incremental                                 ? small
                                                                              : 0;
    plan->unpack_size = pins->unpack_size && pins->split_size == plan->split_size
                            ? pins->unpack_size
                            : MR_MAX(plan->split_size, plan->input_size / slots / 2);
}

/* A map-only command that reads records of another kind than lines prints what it likes. */
static bool passes_records_on(const mr_plan *plan) {
    return plan->job.partitions == 0 && plan->app->map_keeps_format;
}

static void plan_parts(mr_plan *plan, const mr_settings *settings) {
    mr_job *job = &plan->job;
    job->separator = settings->dialect.separator ? (char *)settings->dialect.separator : "\t";
    job->line_end = mr_to_binary(plan->app->flags & MR_KEEPS_FORMAT || passes_records_on(plan)
                                     ? mr_record_ending(&plan->format)
                                     : mr_str("\n"));
    job->sync = settings->output && !settings->no_sync && !*job->output_url;
    job->last_part = mr_plan_task_count(plan) - 1 - mr_plan_first_part(plan);
    job->keyed_parts = !settings->output && job->partitions > 1 &&
                       job->partitioning != MR__PARTITIONING__BY_RANGE &&
                       !plan->app->reduce_prints_text;
    if (!job->keyed_parts) job->part_codec = settings->compress;
    plan->omits_empty_parts = settings->dialect.omits_empty_parts;
}

mr_status mr_plan_tasks(mr_plan *plan, const mr_settings *settings, const mr_pins *pins,
                        mr_error *err) {
    if (pins->piped_size > 0 && piped_size(&plan->inputs, pins->piped_size) == 0)
        return mr_error_set(err, MR_FAILED,
                            "standard input is empty, but the earlier run read from it; pipe the "
                            "same data in again, or give --overwrite to start afresh");
    const mr_dialect *dialect = &settings->dialect;
    mr_split_rules rules = {plan->split_size,
                            settings->lab_program || dialect->lines_per_split ||
                                mr_format_is_per_file(&plan->format),
                            dialect->lone_files ? 1 : plan->pack_size, &plan->format};
    MR_TRY(mr_splits_plan(&plan->inputs, rules, &plan->splits, err));
    plan->job.partitioning = dialect->partitioning;
    MR_TRY(plan_partitions(plan, settings, pins, err));
    plan->job.digests_shares =
        settings->incremental && plan->splits.count * plan->job.partitions <= MAX_SHARES;
    plan_parts(plan, settings);
    return MR_OK;
}

mr_pins mr_plan_pins(const mr_plan *plan) {
    mr_pins pins = MR__PINS__INIT;
    pins.split_size = plan->split_size;
    pins.partitions = plan->job.partitions;
    pins.buckets_per_partition = plan->job.buckets_per_partition;
    pins.boundaries = plan->job.boundaries;
    pins.n_boundaries = plan->job.n_boundaries;
    pins.unpack_size = plan->unpack_size;
    pins.pack_size = plan->pack_size;
    pins.code_digests = (uint64_t *)plan->code.digests;
    pins.n_code_digests = MR_COUNT(plan->code.digests);
    pins.piped_size = piped_size(&plan->inputs, 0);
    return pins;
}

void mr_plan_free(mr_plan *plan) {
    mr_message_free(plan->app);
    mr_code_free(&plan->code);
    mr_inputs_free(&plan->inputs);
    free(plan->splits.items);
}
