/* Does the same to many of a store's files, several at a time if each waits for a server. */
#pragma once

#include "base/parallel.h"
#include "store/store.h"

/* How many children are worth starting within so much memory. Each takes the store's
 * `client_memory`. */
uint32_t mr_store_children(const mr_store *store, uint64_t memory);

/* As mr_parallel_each. `function` may run in this process, or in up to so many `children`. */
mr_status mr_store_each(uint32_t children, size_t count, mr_item_fn *function, const void *context,
                        mr_error *err);
