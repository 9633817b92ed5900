#include "shuffle/source.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
    mr_source source;
    const mr_job *job;
    const mr_map_outputs *outputs;
    mr_buffer buffer;
} folder_source;

static void note_lost(mr_source *source, uint32_t map, uint64_t attempt) {
    mr_lost_output *lost = MR_NEW(mr_lost_output);
    mr__lost_output__init(lost);
    lost->map = map;
    lost->attempt = attempt;
    MR_PUSH(source->lost, source->lost_count, lost);
}

static mr_status discard_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    return MR_OK;
}

static mr_status read_bucket(mr_source *source, uint32_t bucket, mr_block_sink *sink,
                             mr_error *err) {
    folder_source *folder = (folder_source *)source;
    const mr_map_outputs *outputs = folder->outputs;
    mr_block_sink discard = {discard_block};
    for (uint32_t map = 0; map < outputs->n_attempts; map++) {
        char *path = mr_job_output_path(folder->job, MR_MAP, outputs->attempts[map]);
        mr_status status =
            mr_map_output_read(path, outputs->checksums[map], bucket, &folder->buffer, sink, err);
        free(path);
        if (status != MR_OK && status != MR_LOST_OUTPUT) return status;
        if (status == MR_LOST_OUTPUT) {
            /* Losses come in crowds. Finding them all now lets their maps rerun side by side. */
            note_lost(source, map, outputs->attempts[map]);
            sink = &discard;
        }
    }
    return source->lost_count > 0 ? MR_LOST_OUTPUT : MR_OK;
}

static void close_source(mr_source *source) {
    for (size_t i = 0; i < source->lost_count; i++) free(source->lost[i]);
    free(source->lost);
    mr_buffer_free(&((folder_source *)source)->buffer);
    free(source);
}

mr_source *mr_folder_source_open(const mr_job *job, const mr_map_outputs *outputs) {
    folder_source *folder = MR_NEW(folder_source);
    *folder = (folder_source){{.read = read_bucket, .close = close_source}, job, outputs, {0}};
    return &folder->source;
}
