/* A reducer's input under network shuffle. A map's output is read from this worker's own folder if
 * it is there, else fetched from the worker that holds it, else sought in the shared folder, where
 * an earlier run may have left it. */
#pragma once

#include "rpc/secret.h"
#include "shuffle/source.h"

typedef struct {
    const mr_job *job;
    const mr_map_outputs *outputs;
    const mr_secret *secret;
    volatile uint64_t *pulse; /* Goes up while a read waits for bytes that are arriving. */
} mr_network;

/* A source of the partitions from `first` up to `end`, which must be read in order. The first read
 * waits until all of them are fetched. Borrows what `network` points to. */
mr_source *mr_network_source_open(const mr_network *network, uint32_t first, uint32_t end);
/* Has `next` start its fetch once the first read of `source` has its data. Both are network
 * sources, and `next` must stay open for as long as `source` is read. */
void mr_network_source_chain(mr_source *source, mr_source *next);
