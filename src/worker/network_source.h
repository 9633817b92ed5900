/* A reducer's input under network shuffle. A map's output is read from this worker's own folder if
 * it is there, else fetched from the worker that holds it, else sought in the shared folder, where
 * an earlier run may have left it. */
#pragma once

#include "rpc/secret.h"
#include "shuffle/source.h"

/* Borrows its arguments. The first read fetches so many whole `partitions`, which must be read in
 * order, and `pulse` goes up meanwhile. */
mr_source *mr_network_source_open(const mr_job *job, const mr_map_outputs *outputs,
                                  uint32_t partitions, const mr_secret *secret,
                                  volatile uint64_t *pulse);
