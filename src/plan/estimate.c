#include "plan/estimate.h"

#include "base/memory.h"
#include "format/content.h"
#include "format/format.h"
#include "format/sniff.h"

#include <stdlib.h>

enum {
    MAX_PROBED_FILES = 64,
    PROBED_FOR_WINDOW = 4,
    PROBE_SIZE = MR_MIB,
    LZ4_PROBE_SIZE = 4 * MR_MIB, /* Its largest block, all of which is taken before any is given. */
    BLOCK_SIZE = 64 * MR_KIB,
    PROBE_READ_SIZE = 4 * MR_KIB,
    USUAL_RATIO = 4,
    USUAL_WINDOW = 9 * MR_MIB,  /* Enough for LZ4, `xz -6` and `zstd -19`. */
    AMPLE_MEMORY = 48 * MR_MIB, /* With less, a window that may not be needed could refuse a job. */
};

/* Hands over few bytes at a time, so that how many have been taken says how many were decoded. */
typedef struct {
    mr_stream stream;
    mr_stream *source;
} trickle;

static mr_status read_little(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    mr_stream *source = ((trickle *)stream)->source;
    return mr_stream_fill(source, into, MR_MIN(size, (size_t)PROBE_READ_SIZE), got, err);
}

static void close_trickle(mr_stream *stream) {
    mr_stream_close(((trickle *)stream)->source);
}

/* Returns how many times larger the content is, and notes CR line ends. Damage is for a task to
 * report. */
static double probe(mr_input_file *input, uint64_t margin, uint64_t *window) {
    mr_error ignored;
    trickle stored = {{read_little, close_trickle}};
    if (mr_stored_open(input, 0, PROBE_SIZE / USUAL_RATIO, &stored.source, &ignored) != MR_OK)
        return 1;
    mr_stream *content = mr_decompress(&stored.stream, (mr_compression)input->codec, UINT64_MAX);
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    const uint64_t least = input->codec == MR__CODEC__LZ4 ? LZ4_PROBE_SIZE : PROBE_SIZE;
    uint64_t size = 0;
    size_t got = 1;
    /* Enough of a file that expands greatly, that one read is a small part of what was read. */
    while (got > 0 &&
           (size < least ||
            (mr_stored_position(stored.source) <= 2 * PROBE_READ_SIZE && size < 8 * PROBE_SIZE)) &&
           content->read(content, block, BLOCK_SIZE, &got, &ignored) == MR_OK) {
        if (size == 0 && mr_has_cr_lines((mr_bytes){block, got}))
            input->content = MR__CONTENT__CR_LINES;
        size += got;
    }
    double ratio = (double)size / (double)MR_MAX(mr_stored_position(stored.source), 1);
    uint64_t filled = (uint64_t)(ratio * (double)input->size) + MR_MIB;
    if (got > 0) filled = MR_MAX(filled, margin); /* The rest may expand far more. */
    *window = MR_MAX(*window, MR_MIN(mr_decompressor_window(content), filled));
    free(block);
    mr_stream_close(content);
    return ratio;
}

/* A file's estimate owes nothing to its neighbours, so that a new file leaves the splits as they
 * were. */
uint64_t mr_inputs_estimate(mr_inputs *inputs, const mr_format_spec *format, uint64_t memory) {
    const uint64_t margin = memory >= AMPLE_MEMORY ? USUAL_WINDOW : 0;
    uint64_t window = 0;
    size_t compressed = 0, probed = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        mr_input_choose_codec(&inputs->files[i], format);
        compressed += inputs->files[i].codec != MR__CODEC__PLAIN;
    }
    for (size_t i = 0; i < inputs->count; i++) {
        mr_input_file *file = &inputs->files[i];
        if (!file->codec && !*format->decode) continue;
        const mr_format_spec own = mr_format_spec_of_file(format, file);
        if (mr_format_of(&own)->ignores_content || (!file->codec && !*own.decode)) continue;
        double ratio = USUAL_RATIO;
        if (file->codec && compressed <= MAX_PROBED_FILES)
            ratio = probe(file, margin, &window);
        else if (file->codec && probed++ < PROBED_FOR_WINDOW)
            probe(file, margin, &window);
        file->decoded_size = (uint64_t)(ratio * (double)file->size);
    }
    return window;
}
