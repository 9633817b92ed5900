#include "shuffle/source.h"

#include "base/memory.h"

#include <stdlib.h>

static void note_lost(mr_source *source, uint32_t map, uint64_t attempt) {
    mr_lost_output *lost = MR_NEW(mr_lost_output);
    mr__lost_output__init(lost);
    lost->map = map;
    lost->attempt = attempt;
    MR_PUSH(source->lost, source->lost_count, lost);
}

mr_status mr_source_read(mr_source *source, uint32_t bucket, mr_block_sink *sink, mr_error *err) {

    for (uint32_t map = 0; map < source->outputs->n_attempts; map++) {
        mr_status status = source->read_map(source, map, bucket, sink, err);
        if (status != MR_OK && status != MR_LOST_OUTPUT) return status;
        if (status == MR_LOST_OUTPUT) {
            /* Losses come in crowds. Finding them all now lets their maps rerun side by side. */
            note_lost(source, map, source->outputs->attempts[map]);
            sink = &mr_null_block_sink;
        }
    }
    return source->lost_count > 0 ? MR_LOST_OUTPUT : MR_OK;
}

void mr_source_close(mr_source *source) {
    if (source->release) source->release(source);
    for (size_t i = 0; i < source->lost_count; i++) free(source->lost[i]);
    free(source->lost);
    mr_buffer_free(&source->buffer);
    free(source);
}

mr_status mr_source_read_in(mr_source *source, const char *folder, uint32_t map, uint32_t bucket,
                            mr_block_sink *sink, mr_error *err) {
    char *path = mr_map_output_path(folder, source->outputs->attempts[map]);
    mr_status status = mr_map_output_read(path, source->outputs->checksums[map], bucket,
                                          &source->buffer, sink, err);
    free(path);
    return status;
}

static mr_status read_shared(mr_source *source, uint32_t map, uint32_t bucket, mr_block_sink *sink,
                             mr_error *err) {
    return mr_source_read_in(source, source->job->shuffle_folder, map, bucket, sink, err);
}

mr_source *mr_folder_source_open(const mr_job *job, const mr_map_outputs *outputs) {
    mr_source *source = MR_NEW(mr_source);
    *source = (mr_source){.read_map = read_shared, .job = job, .outputs = outputs};
    return source;
}
