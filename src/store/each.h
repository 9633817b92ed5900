/* Does the same to many of a store's files, several at a time if each waits for a server. */
#pragma once

#include "base/parallel.h"
#include "store/store.h"

/* As mr_parallel_each. `function` may run in this process or in a child. */
mr_status mr_store_each(const mr_store *store, size_t count, mr_item_fn *function,
                        const void *context, mr_error *err);
