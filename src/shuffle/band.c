#include "shuffle/band.h"

#include "shuffle/map_writer.h"

#include <stdlib.h>

enum {
    WANTED_READ = MR_MIB, /* Of one map. Three small reads of its index come with it. */
    WINDOW_SIZE = 2 * WANTED_READ,
    MERGED_BLOCK_SIZE = 512 * MR_KIB,
    /* Below any of these, the copy would cost more than the reads that it saves. */
    MIN_WIDTH = 4,
    MIN_MAPS = 64,
    MIN_SHARES = 16384,
    MAX_WIDTH = 32,
    WANTED_FETCH = 64 * MR_MIB, /* Each call leaves the link idle for several round trips. */
    STRETCHES_IN_BAND = 16,     /* A slot has nothing to reduce while it fetches the first. */
};

uint32_t mr_band_width(uint32_t maps, uint32_t partitions, uint64_t bytes) {
    const uint64_t shares = (uint64_t)maps * partitions;
    if (maps < MIN_MAPS || shares < MIN_SHARES) return 1;
    uint64_t width = mr_divide_up(WANTED_READ, bytes / shares + 1);
    width = MR_MIN(width, 4 * MR_GIB / (bytes / partitions + 1)); /* A slot's scratch space. */
    return width < MIN_WIDTH ? 1 : (uint32_t)MR_MIN(width, MAX_WIDTH);
}

uint32_t mr_stretch_width(uint32_t partitions, uint64_t bytes) {
    return (uint32_t)MR_CLAMP(WANTED_FETCH / (bytes / partitions + 1), 1, MAX_WIDTH);
}

uint32_t mr_fetched_band_width(uint32_t partitions, uint64_t bytes) {
    if (bytes < 2 * (uint64_t)WANTED_FETCH) return 1;
    return STRETCHES_IN_BAND * mr_stretch_width(partitions, bytes);
}

typedef struct {
    mr_bucket_sink sink;
    mr_map_writer writer;
} merger;

static mr_status append(mr_bucket_sink *sink, uint32_t bucket, mr_block block, mr_error *err) {
    return mr_map_writer_put_block(&((merger *)sink)->writer, bucket - sink->first, block, err);
}

/* The maps are taken in order, so each bucket's records stay in input order. */
static mr_status merge(mr_band *band, const mr_source *source, mr_arena memory,
                       volatile uint64_t *pulse, mr_error *err) {
    const mr_job *job = source->job;
    const mr_map_outputs *outputs = source->outputs;
    merger self = {.sink = {.put = append,
                            .first = band->first * job->buckets_per_partition,
                            .count = (band->end - band->first) * job->buckets_per_partition}};
    MR_TRY(mr_file_open_temporary(&band->file, mr_job_spill_folder(job), err));
    mr_map_writer_start(&self.writer, &band->file, self.sink.count, MERGED_BLOCK_SIZE, &memory);
    const mr_arena window = mr_arena_take(&memory, WINDOW_SIZE);
    for (size_t map = 0; map < outputs->n_attempts; map++, ++*pulse) {
        char *path = mr_map_output_path(job->shuffle_folder, outputs->attempts[map]);
        mr_status status =
            mr_map_output_read_buckets(path, outputs->checksums[map], window, &self.sink, err);
        free(path);
        MR_TRY(status);
    }
    MR_TRY(mr_map_writer_finish(&self.writer, err));
    band->checksum = self.writer.checksum;
    return MR_OK;
}

/* Whether one partition was gathered from so many that it is worth merging by itself. */
static bool is_band_alone(const mr_source *source) {
    const uint32_t width = mr_job_gathered(source->job);
    return width >= MIN_WIDTH && source->outputs->n_attempts * width >= MIN_SHARES / 4;
}

void mr_band_cover(mr_band *band, const mr_source *source, uint32_t first, uint32_t end,
                   mr_arena memory, volatile uint64_t *pulse) {
    if (first >= band->first && first < band->end) return;
    mr_band_drop(band);
    if ((end <= first + 1 && !is_band_alone(source)) || end > source->job->partitions) return;
    *band = (mr_band){.first = first, .end = end};
    /* If a map's output is at fault, the reduce that needs it will find that, and report it. */
    mr_error ignored;
    if (merge(band, source, memory, pulse, &ignored) != MR_OK) mr_file_close(&band->file);
}

mr_status mr_band_read(mr_band *band, mr_source *source, uint32_t bucket, mr_block_sink *sink,
                       mr_error *err) {
    bucket -= band->first * source->job->buckets_per_partition;
    mr_status status =
        mr_map_file_read(&band->file, band->checksum, bucket, &source->buffer, sink, err);
    if (status != MR_LOST_OUTPUT) return status;
    mr_file_close(&band->file);
    return mr_error_set(err, MR_FAILED, "merged map output was damaged in %s",
                        mr_job_spill_folder(source->job));
}

void mr_band_drop(mr_band *band) {
    mr_file_close(&band->file);
    *band = (mr_band){0};
}
