#include "plan/budget.h"

#include "base/machine.h"
#include "base/units.h"
#include "rpc/rpc.h"
#include "runtime/task_memory.h"
#include "store/each.h"

enum {
    WORKER_MEMORY = 4 * MR_MIB,   /* With the code that it shares with its executors. */
    EXECUTOR_MEMORY = 3 * MR_MIB, /* Its stack, its reading buffers and the job's description. */
    HEAP_SHARE = 16,              /* Sorting and merging use heap in proportion to the arena. */
    MIN_SLOT_MEMORY = EXECUTOR_MEMORY + MR_MIN_TASK_MEMORY / (HEAP_SHARE - 1) * HEAP_SHARE + 64,
    MIN_DEFAULT_MEMORY = 32 * MR_MIB,
    PUBLISHERS_SHARE = 8,
    SLOT_DESCRIPTORS = 2, /* In the worker: its socket and its output capture. */
};

uint64_t mr_default_memory(void) {
    return MR_MAX(mr_machine_limits().memory_bytes / 2, MIN_DEFAULT_MEMORY);
}

uint32_t mr_budget_publishers(const char *folder, uint64_t memory) {
    const mr_store *store = mr_store_for(folder);
    if (!store->makes_requests) return 0;
    return mr_store_children(store, (memory ? memory : mr_default_memory()) / PUBLISHERS_SHARE);
}

mr_status mr_budget_plan(uint64_t slots, uint64_t memory, uint64_t reserved, uint64_t for_codecs,
                         mr_budget *out, mr_error *err) {
    if (slots == 0) slots = mr_machine_limits().cpus;
    if (memory == 0) memory = mr_default_memory();
    uint64_t for_each = MIN_SLOT_MEMORY + mr_divide_up(for_codecs, HEAP_SHARE - 1) * HEAP_SHARE;
    uint64_t least = reserved + WORKER_MEMORY + for_each;
    if (memory < least)
        return mr_error_set(err, MR_USAGE, "this job needs a --memory of at least %s",
                            mr_size_text(least + MR_MIB).text);
    uint64_t for_slots = memory - reserved - WORKER_MEMORY;
    slots = MR_MIN(MR_MIN(slots, for_slots / for_each),
                   MR_MIN(mr_spare_descriptors() / SLOT_DESCRIPTORS, MR_MAX_SLOTS));

    uint64_t arena = (for_slots / slots - EXECUTOR_MEMORY) / HEAP_SHARE * (HEAP_SHARE - 1);
    /* A sort buffer can address no more than 4 GiB. */
    *out = (mr_budget){(uint32_t)slots, memory - reserved, MR_MIN(arena, 4 * MR_GIB + for_codecs)};
    return MR_OK;
}
