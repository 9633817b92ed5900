/* Brings a reducer's share of other workers' map output into one spool file, from several workers
 * at once. The reducer needs it in input order, which no order of arrival could give within a
 * bound on memory and connections.
 *
 * A fetch has a thread of its own, so that its owner can reduce meanwhile. The two share no data:
 * until the fetch is freed, its owner must leave the deliveries and the spool alone. */
#pragma once

#include "base/file.h"
#include "rpc/rpc.h"
#include "rpc/secret.h"

#include <sys/queue.h>

typedef struct {
    uint64_t offset;
    uint32_t size;
} mr_extent;

/* One worker's answer. The caller sets the first two and zeroes the rest. */
typedef struct mr_delivery {
    const char *address;
    mr_map_outputs outputs; /* What to ask for. If it is empty, the worker is not called. */

    mr_extent *extents; /* The stream that shuffle_frame.h describes. The caller frees them. */
    size_t extent_count;
    bool failed;

    uint32_t breaks;
    uint64_t silence_ms; /* Before the last break. It counts against the next call. */
    uint64_t ready_at_ms;
    STAILQ_ENTRY(mr_delivery) queue_link;
} mr_delivery;

typedef struct {
    const mr_secret *secret;
    uint32_t first_bucket, buckets;
    mr_file *spool;
} mr_fetch_options;

typedef struct mr_fetcher mr_fetcher;

/* Borrows the deliveries. The caller owns *out. */
mr_status mr_fetcher_start(mr_fetch_options options, mr_delivery *deliveries, size_t count,
                           mr_fetcher **out, mr_error *err);
/* Waits for the end, and raises `pulse` while bytes arrive. It ends with MR_LOST_OUTPUT at the
 * first delivery that has failed for good. */
mr_status mr_fetcher_wait(mr_fetcher *fetcher, volatile uint64_t *pulse, mr_error *err);
/* Stops it, if it is still going. Accepts NULL. */
void mr_fetcher_free(mr_fetcher *fetcher);
