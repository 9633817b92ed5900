#include "plan/partitions.h"

#include "base/log.h"
#include "shuffle/key_sketch.h"

enum {
    MAX_DEFAULT_PARTITIONS = 8192,
    MIN_PARTITION_INPUT = 2 * MR_MIB,
    MAX_PARTITION_INPUT = 256 * MR_MIB,
    BUCKET_INPUT = 4 * MR_MIB, /* What sorts within the cache. */
    MAX_INNER_BUCKETS = 1024,  /* In all. More would make a map's blocks too small. */
    MIN_BLOCK_INPUT = 16 * MR_KIB,
    BYTES_PER_FOLDED_KEY = 128, /* As much work as that, since many maps may send each. */
    MAX_GATHERED_READS = 2048,  /* Of a reduce, if each map had MAX_PARTITION_INPUT. */
    EXPECTED_GROWTH = 4,        /* Of an incremental job's input. */
    MIN_EXPECTED_INPUT = 64 * MR_MIB,
};

static bool is_sorted(const mr_app_info *app, const mr_step_settings *step) {
    return step->sorted || app->flags & MR_SORTED;
}

bool mr_partitions_are_ranges(const mr_app_info *app, const mr_step_settings *step) {
    return !(app->flags & MR_MAP_ONLY) && is_sorted(app, step);
}

mr_status mr_check_partitions(const mr_app_info *app, const mr_step_settings *step, mr_error *err) {
    if (app->flags & MR_MAP_ONLY) return MR_OK;
    bool has_none = step->reducers.given && step->reducers.value == 0;
    if (has_none && *app->needs_reducers)
        return mr_error_set(err, MR_USAGE, "%s", app->needs_reducers);
    if (!is_sorted(app, step)) return MR_OK;
    if (has_none)
        return mr_error_set(err, MR_USAGE, MR_NEEDS_REDUCERS,
                            step->sorted ? "--sorted" : app->name);
    if (app->has_partitioner)
        return mr_error_set(err, MR_USAGE, "%s has its own partitioner, so it cannot be --sorted",
                            app->name);
    return MR_OK;
}

void mr_warn_of_unused_partitions(const mr_app_info *app, const mr_step_settings *step) {
    if (app->flags & MR_MAP_ONLY && (step->sorted || step->reducers.value > 0))
        mr_log("%s is map-only, so %s has no effect", app->name, step->sorted ? "--sorted" : "-r");
}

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

/* Whether adjacent partitions together are just what a smaller -r would give. */
static bool can_gather(const mr_plan *plan) {
    const mr_job *job = &plan->job;
    return job->partitioning == MR__PARTITIONING__BY_HASH && !plan->app->has_partitioner &&
           !(plan->app->flags & MR_ONE_PARTITION) &&
           !(job->commands && job->commands->combines_by_partition);
}

/* How many partitions the maps write. Any more than the input calls for are gathered before the
 * round starts, so they do not show in its result. Fewer are kept too, since another number would
 * make every finished map useless. */
static uint32_t count_partitions(const mr_plan *plan, const mr_step_settings *step,
                                 const mr_choices *earlier, uint64_t input_size, bool may_grow) {
    if (plan->app->flags & MR_ONE_PARTITION) return 1;
    if (step->reducers.given) return (uint32_t)step->reducers.value;
    if (!plan->choices.has_default_partitions) return earlier->partitions;
    if (earlier->partitions && mr_plan_has_same_code(plan, earlier, MR_MAP))
        return earlier->partitions;
    if (!may_grow || !can_gather(plan)) return default_partitions(input_size);
    return default_partitions(MR_MAX(input_size * EXPECTED_GROWTH, MIN_EXPECTED_INPUT));
}

static uint32_t inner_buckets(const mr_plan *plan, uint64_t input_size) {
    uint64_t all = MR_MIN(input_size / BUCKET_INPUT, MAX_INNER_BUCKETS);
    all = MR_MIN(all, input_size / plan->splits.count / MIN_BLOCK_INPUT);
    assert(plan->job.partitions > 0);
    return (uint32_t)MR_MAX(all / plan->job.partitions, 1);
}

void mr_choose_partitions(mr_plan *plan, const mr_step_settings *step, const mr_choices *earlier,
                          uint64_t input_size, bool may_grow) {
    mr_job *job = &plan->job;
    mr_choices *choices = &plan->choices;
    if (plan->app->flags & MR_MAP_ONLY) return;
    choices->has_default_partitions =
        !step->reducers.given && (!earlier->partitions || earlier->has_default_partitions);
    job->partitions = count_partitions(plan, step, earlier, input_size, may_grow);
    job->buckets_per_partition = 1;
    job->measures_shuffle =
        choices->has_default_partitions && job->partitions > 1 && can_gather(plan);
    if (job->measures_shuffle && job->partitions == earlier->partitions)
        choices->gathered = earlier->gathered;
    if (!is_sorted(plan->app, step)) return;
    job->partitioning = MR__PARTITIONING__BY_RANGE;
    job->buckets_per_partition = inner_buckets(plan, input_size);
    if (earlier->n_boundaries > 0 && earlier->partitions == job->partitions &&
        mr_plan_has_same_code(plan, earlier, MR_MAP)) {
        job->buckets_per_partition = earlier->buckets_per_partition;
        job->boundaries = earlier->boundaries;
        job->n_boundaries = earlier->n_boundaries;
    }
}

uint32_t mr_least_gathering(const mr_plan *plan, uint64_t input_size) {
    if (!plan->job.measures_shuffle) return 1;
    return MR_MAX(plan->choices.partitions / default_partitions(input_size), 1);
}

/* Whether the app shuffles more or less as a side input fits in memory, or as a key is spread. The
 * number of parts gives the order of the records, so it must follow neither. */
static bool shuffle_varies(const mr_app_info *app) {
    return app->optional_sides || app->spreads;
}

uint32_t mr_choose_gathering(const mr_plan *plan, mr_task_result *const *maps,
                             uint64_t input_size) {
    if (shuffle_varies(plan->app)) return mr_least_gathering(plan, input_size);
    mr_key_sketch keys = {0};
    uint64_t size = 0;
    for (uint32_t map = 0; map < mr_plan_maps(plan); map++) {
        const Mr__Shuffled *shuffled = maps[map]->shuffled;
        if (!shuffled) return mr_least_gathering(plan, input_size);
        size += shuffled->bytes;
        mr_key_sketch_merge(&keys, mr_from_binary(shuffled->key_sketch));
    }
    size += mr_key_sketch_count(&keys) * BYTES_PER_FOLDED_KEY;
    /* Both are powers of two. */
    uint32_t gathered = MR_MAX(default_partitions(input_size) / default_partitions(size), 1);
    while (gathered > 1 && gathered * (input_size / MAX_PARTITION_INPUT) > MAX_GATHERED_READS)
        gathered /= 2;
    const uint32_t reduces = default_partitions(input_size) / gathered;
    return MR_MAX(plan->choices.partitions / reduces, 1);
}
