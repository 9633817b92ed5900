#include "store/each.h"

enum {
    MAX_PROCESSES = 8,
    FILES_PER_PROCESS = 2, /* Fewer are not worth a new connection. */
};

mr_status mr_store_each(const mr_store *store, size_t count, mr_item_fn *function,
                        const void *context, mr_error *err) {
    const size_t processes =
        store->makes_requests ? MR_MIN(count / FILES_PER_PROCESS, (size_t)MAX_PROCESSES) : 1;
    return mr_parallel_each(count, processes, function, context, err);
}
