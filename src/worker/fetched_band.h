/* What a slot holds of its band under network shuffle. The band is fetched in stretches of one or
 * more partitions, and each is fetched while the one before it is reduced. */
#pragma once

#include "worker/network_source.h"

typedef struct {
    mr_source *source;  /* NULL if there is no stretch. */
    uint32_t next, end; /* The partitions that are yet to be read. */
} mr_stretch;

/* Start it zeroed. */
typedef struct {
    mr_stretch current, ahead;
} mr_fetched_band;

/* Lends a reduce its source. `network` must stay the same until the band is dropped. */
mr_source *mr_fetched_band_lend(mr_fetched_band *band, const mr_network *network,
                                const mr_assignment *reduce);
/* Takes the source back from a reduce that ended with `status`. */
void mr_fetched_band_take_back(mr_fetched_band *band, mr_status status);
/* Stops any fetch, frees the spools, and leaves the band zeroed. */
void mr_fetched_band_drop(mr_fetched_band *band);
