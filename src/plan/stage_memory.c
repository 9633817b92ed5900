#include "plan/stage_memory.h"

#include "base/machine.h"
#include "base/units.h"
#include "format/parquet/companion.h"
#include "runtime/task_memory.h"

enum {
    COORDINATOR_MEMORY = 6 * MR_MIB,
    EXAMINING_MEMORY = 3 * MR_MIB, /* The children that look at a long listing's files. */
    MEMORY_PER_TASK = 512,
    MEMORY_PER_BOUNDARY = 512, /* In each process, packed and unpacked. */
    BOUNDARIES_SHARE = 3,
    MEMORY_PER_SHARD = 1024, /* Until it has been published. */
    LISTING_SHARE = 32,
};

/* A job that could not run beside the children that would publish it does without them. */
static mr_status share_out(const mr_job_site *site, uint64_t reserved, uint64_t for_codecs,
                           mr_plan *plan, mr_error *err) {
    const uint64_t slots = site->runs_in_process ? 1 : site->settings->slots;
    const mr_destination *to = &site->destination;
    const uint64_t for_publishers = to->children * mr_store_for(to->folder)->client_memory;
    mr_error ignored;
    plan->can_spare_publishers = mr_budget_plan(slots, plan->memory, reserved + for_publishers,
                                                for_codecs, &plan->budget, &ignored) == MR_OK;
    if (plan->can_spare_publishers) return MR_OK;
    return mr_budget_plan(slots, plan->memory, reserved, for_codecs, &plan->budget, err);
}

/* The coordinator, the worker and each slot have a copy of the job's key ranges. */
static uint64_t boundaries_memory(const mr_job_site *site, const mr_plan *plan) {
    if (plan->job.partitioning != MR__PARTITIONING__BY_RANGE) return 0;
    const uint64_t slots = site->settings->slots ? site->settings->slots : mr_machine_limits().cpus;
    const uint64_t copy = (uint64_t)mr_job_buckets(&plan->job) * MEMORY_PER_BOUNDARY;
    return MR_MIN((slots + 2) * copy, plan->memory / BOUNDARIES_SHARE);
}

mr_status mr_budget_stage(const mr_job_site *site, uint64_t held, mr_plan *plan, mr_error *err) {
    uint64_t reserved = COORDINATOR_MEMORY + held + mr_shared_library_memory(&plan->job) +
                        plan->job.store_memory +
                        (uint64_t)mr_plan_task_count(plan) * MEMORY_PER_TASK;
    reserved += boundaries_memory(site, plan);
    if (plan->job.digests_shares)
        reserved += plan->splits.count * plan->job.partitions * sizeof(uint64_t);
    uint64_t for_codecs = mr_codec_memory(&plan->job);
    if (share_out(site, reserved, for_codecs, plan, err) == MR_OK) return MR_OK;
    if (plan->job.companion_memory > 0)
        return mr_error_append(err, ", of which %s is for Parquet",
                               mr_size_text(plan->job.companion_memory +
                                            plan->job.companion_overhead +
                                            MR_COMPANION_LIBRARY_MEMORY)
                                   .text);
    for_codecs -= plan->job.store_memory + mr_pile_memory(&plan->job);
    if (for_codecs == 0) return err->code;
    return mr_error_append(err, ", of which %s is for its compression's window",
                           mr_size_text(for_codecs).text);
}

bool mr_listing_must_move(const mr_plan *plan) {
    return mr_inputs_movable_size(&plan->inputs) > plan->memory / LISTING_SHARE;
}

uint64_t mr_resident_listing(const mr_plan *plan) {
    const uint64_t moved = mr_listing_must_move(plan) ? mr_inputs_movable_size(&plan->inputs) : 0;
    return mr_inputs_footprint(&plan->inputs) - moved;
}

mr_status mr_check_room_to_list(const mr_plan *plan, mr_error *err) {
    uint64_t least = COORDINATOR_MEMORY + EXAMINING_MEMORY + mr_inputs_footprint(&plan->inputs);
    if (least <= plan->memory) return MR_OK;
    return mr_error_set(err, MR_USAGE, "listing %zu files needs a --memory of at least %s",
                        plan->inputs.count, mr_size_text(least + MR_MIB).text);
}

uint64_t mr_held_for_shards(const mr_plan *main, size_t shard_count) {
    return mr_resident_listing(main) + (uint64_t)mr_plan_task_count(main) * MEMORY_PER_TASK +
           shard_count * MEMORY_PER_SHARD;
}
