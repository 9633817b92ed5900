#include "store/each.h"

enum {
    MAX_CHILDREN = 8,
    FILES_PER_CHILD = 2, /* Fewer are not worth a new connection. */
};

uint32_t mr_store_children(const mr_store *store, uint64_t memory) {
    if (!store->makes_requests || memory < 2 * store->client_memory) return 0;
    return (uint32_t)MR_MIN(memory / store->client_memory, MAX_CHILDREN);
}

mr_status mr_store_each(uint32_t children, size_t count, mr_item_fn *function, const void *context,
                        mr_error *err) {
    return mr_parallel_each(count, MR_MIN(count / FILES_PER_CHILD, children), function, context,
                            err);
}
