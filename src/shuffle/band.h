/* A band is a run of partitions that one slot reduces in turn. Where a map's share of a partition
 * is small, the first of those reduces reads the whole band's share of each map at once, and merges
 * them into one unnamed file. It and the rest then read only that.
 *
 * The file is only a copy. Without it, a reduce reads the maps' own output. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "shuffle/source.h"

/* Start it zeroed. */
typedef struct {
    uint32_t first, end; /* Partitions. */
    mr_file file;        /* Closed if they could not be merged. */
    uint64_t checksum;
} mr_band;

/* The most partitions that a band should have, given how much the maps wrote; 1 for no bands. */
uint32_t mr_band_width(uint32_t maps, uint32_t partitions, uint64_t bytes);
/* The same under network shuffle, where a band is not merged, but fetched in stretches. */
uint32_t mr_fetched_band_width(uint32_t partitions, uint64_t bytes);
/* The most partitions in one of those, which is one call to each worker. */
uint32_t mr_stretch_width(uint32_t partitions, uint64_t bytes);

/* Unless the band has the partition `first`, makes it that of `first` up to `end`, from the job's
 * shuffle folder. `memory` is working space, and `pulse` goes up meanwhile. */
void mr_band_cover(mr_band *band, const mr_source *source, uint32_t first, uint32_t end,
                   mr_arena memory, volatile uint64_t *pulse);
/* As mr_source_read, for a band whose file is open. */
mr_status mr_band_read(mr_band *band, mr_source *source, uint32_t bucket, mr_block_sink *sink,
                       mr_error *err);
/* Frees the file, and leaves the band zeroed. */
void mr_band_drop(mr_band *band);
