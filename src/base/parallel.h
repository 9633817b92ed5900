/* Shares out numbered items of the coordinator's own work among child processes.
 *
 * A child sees the caller's memory as it was, and nothing that it changes there comes back. It has
 * the caller's blocked signals, and dies with the caller. */
#pragma once

#include "base/error.h"

typedef mr_status mr_item_fn(const void *context, size_t item, mr_error *err);

/* Does each of `count` items, in no order. After a failure no more are begun, and those under way
 * are finished. With fewer than two `processes`, the caller does them itself. */
mr_status mr_parallel_each(size_t count, size_t processes, mr_item_fn *function,
                           const void *context, mr_error *err);

/* An item's turn comes when all the items before it are done. */
typedef struct mr_turn mr_turn;
bool mr_turn_has_come(mr_turn *turn);
void mr_turn_wait(mr_turn *turn);

typedef mr_status mr_ordered_item_fn(const void *context, size_t item, mr_turn *turn,
                                     mr_error *err);

/* Does each item in a child of its own, which keeps `kept_fd`, and up to `processes` at a time. So
 * an item starts only when the one `processes` before it is done. The first item to fail gives the
 * error, and no later one gets its turn. The caller does a lone item itself. */
mr_status mr_parallel_in_order(size_t count, size_t processes, int kept_fd,
                               mr_ordered_item_fn *function, const void *context, mr_error *err);
