#include "worker/network_source.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "worker/fetch.h"
#include "worker/shuffle_frame.h"

#include <stdlib.h>

typedef enum __attribute__((packed)) { OWN, FETCHED, SHARED, GONE } whereabouts;

typedef struct {
    size_t extent;
    uint32_t used;
} cursor;

typedef struct network_source {
    mr_source source;
    struct network_source *next;
    volatile uint64_t *pulse;
    mr_fetch_options fetching;
    mr_fetcher *fetcher; /* From the fetch's start to the first read. */
    bool is_gathered;
    mr_file spool;
    whereabouts *places;     /* By map. NULL until the fetch starts. */
    mr_delivery *deliveries; /* By worker, like the next. */
    cursor *cursors;
    mr_error loss; /* Once its code is set, nothing is worth reading. */
} network_source;

static bool lies_in(const char *folder, uint64_t attempt) {
    char *path = mr_map_output_path(folder, attempt);
    bool exists = mr_exists(path);
    free(path);
    return exists;
}

static whereabouts locate(network_source *self, uint32_t map) {
    const mr_map_outputs *all = self->source.outputs;
    uint32_t holder = map < all->n_holders ? all->holders[map] : 0;
    if (lies_in(self->source.job->local_folder, all->attempts[map])) return OWN;
    if (holder > 0 && holder <= all->n_addresses && *all->addresses[holder - 1]) {
        mr_map_outputs *wanted = &self->deliveries[holder - 1].outputs;
        MR_PUSH(wanted->attempts, wanted->n_attempts, all->attempts[map]);
        MR_PUSH(wanted->checksums, wanted->n_checksums, all->checksums[map]);
        return FETCHED;
    }
    if (lies_in(self->source.job->shuffle_folder, all->attempts[map])) return SHARED;
    mr_error_set(&self->loss, MR_LOST_OUTPUT, "map output went with the worker that held it");
    return GONE;
}

/* Leaves the source as it was when it was opened. */
static void forget_fetch(network_source *self) {
    mr_fetcher_free(self->fetcher);
    for (size_t i = 0; self->deliveries && i < self->source.outputs->n_addresses; i++) {
        free(self->deliveries[i].outputs.attempts);
        free(self->deliveries[i].outputs.checksums);
        free(self->deliveries[i].extents);
    }
    free(self->deliveries);
    free(self->cursors);
    free(self->places);
    mr_file_close(&self->spool);
    self->fetcher = NULL;
    self->deliveries = NULL;
    self->cursors = NULL;
    self->places = NULL;
    self->loss.code = MR_OK;
}

/* Starts none if some output is known to be gone. */
static mr_status start_fetch(network_source *self, mr_error *err) {
    const mr_map_outputs *all = self->source.outputs;
    forget_fetch(self);
    self->places = mr_alloc(all->n_attempts, sizeof *self->places);
    self->cursors = mr_alloc(all->n_addresses, sizeof *self->cursors);
    self->deliveries = mr_alloc(all->n_addresses, sizeof *self->deliveries);
    for (size_t i = 0; i < all->n_addresses; i++)
        self->deliveries[i] = (mr_delivery){all->addresses[i], MR__MAP_OUTPUTS__INIT};
    for (uint32_t map = 0; map < all->n_attempts; map++) self->places[map] = locate(self, map);
    if (self->loss.code) return MR_OK;

    MR_TRY(mr_file_open_temporary(&self->spool, self->source.job->local_folder, err));
    return mr_fetcher_start(self->fetching, self->deliveries, all->n_addresses, &self->fetcher,
                            err);
}

static mr_status finish_fetch(network_source *self, mr_error *err) {
    mr_status status = MR_TIMED(MR_ON_NETWORK, mr_fetcher_wait(self->fetcher, self->pulse, err));
    mr_fetcher_free(self->fetcher);
    self->fetcher = NULL;
    return status;
}

static mr_status gather(network_source *self, mr_error *err) {
    const mr_map_outputs *all = self->source.outputs;
    self->is_gathered = true;
    mr_status status = MR_OK;
    mr_error ignored;
    /* A fetch ahead that fails is made again. Its cause may have passed since, or have been that
     * the disk lacked room for two spools. */
    if (!self->fetcher || finish_fetch(self, &ignored) != MR_OK) {
        MR_TRY(start_fetch(self, err));
        if (self->loss.code) return MR_OK;
        status = finish_fetch(self, err);
    }
    if (status == MR_OK && self->next) start_fetch(self->next, &ignored);
    if (status != MR_LOST_OUTPUT) return status;
    self->loss = *err;
    for (uint32_t map = 0; map < all->n_attempts; map++) {
        if (self->places[map] != FETCHED || !self->deliveries[all->holders[map] - 1].failed)
            continue;
        self->places[map] = GONE;
        self->source.unreachable = all->holders[map];
    }
    return MR_OK;
}

static mr_status damaged(const network_source *self, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "fetched map output was damaged in %s",
                        self->source.job->local_folder);
}

static mr_status take(network_source *self, uint32_t holder, void *into, size_t size,
                      mr_error *err) {
    const mr_delivery *delivery = &self->deliveries[holder - 1];
    cursor *at = &self->cursors[holder - 1];
    for (size_t done = 0; done < size;) {
        if (at->extent == delivery->extent_count) return damaged(self, err);
        mr_extent extent = delivery->extents[at->extent];
        uint32_t piece = (uint32_t)MR_MIN(size - done, extent.size - at->used);
        MR_TRY(mr_file_read_at(&self->spool, extent.offset + at->used, (char *)into + done, piece,
                               err));
        done += piece;
        if ((at->used += piece) == extent.size) *at = (cursor){at->extent + 1};
    }
    return MR_OK;
}

static mr_status read_fetched(network_source *self, uint32_t holder, mr_block_sink *sink,
                              mr_error *err) {
    mr_buffer *buffer = &self->source.buffer;
    for (mr_shuffle_entry entry;;) {
        MR_TRY(take(self, holder, &entry, sizeof entry, err));
        if (entry.kind == MR_ENTRY_WHOLE && entry.size == 0) return MR_OK;
        if (entry.kind == MR_ENTRY_LOST)
            return mr_error_set(err, MR_LOST_OUTPUT, "map output is missing or damaged on %s",
                                self->deliveries[holder - 1].address);
        if (entry.kind != MR_ENTRY_BLOCK || entry.size == 0 || entry.size > INT32_MAX)
            return damaged(self, err);
        char *data = mr_buffer_reserve(buffer, (size_t)entry.size + MR_BLOCK_PADDING);
        MR_TRY(take(self, holder, data, entry.size, err));
        if (mr_crc(MR_CRC_START, data, entry.size) != entry.crc) return damaged(self, err);
        MR_TRY(mr_block_hand_over(buffer, entry.size, entry.records, sink, err));
    }
}

static mr_status read_map(mr_source *source, uint32_t map, uint32_t bucket, mr_block_sink *sink,
                          mr_error *err) {
    network_source *self = (network_source *)source;
    if (!self->is_gathered) MR_TRY(gather(self, err));
    whereabouts place = self->places[map];
    if (place == GONE) return (*err = self->loss).code;
    if (self->loss.code) return MR_OK;
    if (place == FETCHED) return read_fetched(self, source->outputs->holders[map], sink, err);
    const char *folder = place == OWN ? source->job->local_folder : source->job->shuffle_folder;
    return mr_source_read_in(source, folder, map, bucket, sink, err);
}

static void release(mr_source *source) {
    forget_fetch((network_source *)source);
}

mr_source *mr_network_source_open(const mr_network *network, uint32_t first, uint32_t end) {
    const uint32_t buckets = network->job->buckets_per_partition;
    network_source *self = MR_NEW(network_source);
    self->source = (mr_source){read_map, release, network->job, network->outputs};
    self->pulse = network->pulse;
    self->fetching = (mr_fetch_options){.secret = network->secret,
                                        .first_bucket = first * buckets,
                                        .buckets = (end - first) * buckets,
                                        .spool = &self->spool};
    return &self->source;
}

void mr_network_source_chain(mr_source *source, mr_source *next) {
    ((network_source *)source)->next = (network_source *)next;
}
