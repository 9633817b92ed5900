#include "input/unpack.h"

#include "base/memory.h"
#include "input/pin.h"
#include "input/reader.h"
#include "input/sniff.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_PROBED_FILES = 64,
    PROBED_FOR_WINDOW = 4,
    PROBE_SIZE = MR_MIB,
    BLOCK_SIZE = 64 * MR_KIB,
    PROBE_READ_SIZE = 4 * MR_KIB,
    USUAL_RATIO = 4,
};

/* Hands over few bytes at a time, so that how many have been taken says how many were decoded. */
typedef struct {
    mr_stream stream;
    mr_stream *source;
} trickle;

static mr_status read_little(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    mr_stream *source = ((trickle *)stream)->source;
    return source->read(source, into, MR_MIN(size, (size_t)PROBE_READ_SIZE), got, err);
}

static void close_trickle(mr_stream *stream) {
    mr_stream_close(((trickle *)stream)->source);
}

/* Returns how many times larger the content is, and sniffs it. Damage is for a task to report. */
static double probe(mr_input_file *input, uint64_t *window) {
    mr_error ignored;
    trickle stored = {{read_little, close_trickle}};
    if (mr_stored_open(input, 0, PROBE_SIZE / USUAL_RATIO, &stored.source, &ignored) != MR_OK)
        return 1;
    mr_stream *content = mr_decompress(&stored.stream, (mr_compression)input->codec, UINT64_MAX);
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    uint64_t size = 0;
    size_t got = 1;
    /* Enough of a file that expands greatly, that one read is a small part of what was read. */
    while (got > 0 &&
           (size < PROBE_SIZE ||
            (mr_stored_position(stored.source) <= 2 * PROBE_READ_SIZE && size < 8 * PROBE_SIZE)) &&
           content->read(content, block, BLOCK_SIZE, &got, &ignored) == MR_OK) {
        if (size == 0) mr_input_sniff(input, (mr_bytes){block, got});
        size += got;
    }
    double ratio = (double)size / (double)MR_MAX(mr_stored_position(stored.source), 1);
    uint64_t needed =
        MR_MIN(mr_decompressor_window(content), (uint64_t)(ratio * (double)input->size) + MR_MIB);
    *window = MR_MAX(*window, needed);
    free(block);
    mr_stream_close(content);
    return ratio;
}

/* A file's estimate owes nothing to its neighbours, so that a new file leaves the splits as they
 * were. */
uint64_t mr_inputs_estimate(mr_inputs *inputs, const mr_format_spec *format) {
    uint64_t window = 0;
    size_t compressed = 0, probed = 0;
    for (size_t i = 0; i < inputs->count; i++)
        compressed += inputs->files[i].codec != MR__CODEC__PLAIN;
    for (size_t i = 0; i < inputs->count; i++) {
        mr_input_file *file = &inputs->files[i];
        if (format->framing == MR__FRAMING__PATHS || (!file->codec && !*format->decode)) continue;
        double ratio = USUAL_RATIO;
        if (file->codec && compressed <= MAX_PROBED_FILES)
            ratio = probe(file, &window);
        else if (file->codec && probed++ < PROBED_FOR_WINDOW)
            probe(file, &window);
        file->decoded_size = (uint64_t)(ratio * (double)file->size);
    }
    return window;
}

bool mr_input_is_divisible(const mr_input_file *input, const mr_format_spec *format) {
    return mr_input_is_plain(input, format) &&
           (mr_format_landmark(format).size > 0 ||
            (format->framing == MR__FRAMING__FIXED && input->size % format->size == 0));
}

static mr_status write_content(const mr_input_file *input, const mr_unpack_rules *rules,
                               mr_file *copy, mr_error *err) {
    mr_reader reader = {*rules->format, rules->decoder_memory, .in_pieces = true, rules->folder};
    reader.format.framing = MR__FRAMING__FILES;
    mr_status status = mr_reader_open(&reader, input, 0, 0, err);
    mr_chunk chunk;
    while (status == MR_OK && (status = mr_reader_next(&reader, &chunk, err)) == MR_OK &&
           chunk.bytes.data)
        status = mr_file_write(copy, chunk.bytes, err);
    mr_reader_free(&reader);
    return status;
}

/* The copy is known by its original, so that a resumed job recognises its splits. */
mr_status mr_input_decode(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                          mr_error *err) {
    mr_file copy;
    MR_TRY(mr_file_open(&copy, path, MR_CREATE, err));
    mr_status status = write_content(input, rules, &copy, err);
    if (status == MR_OK) status = mr_file_finish(&copy, false, err);
    mr_file_close(&copy);
    input->digest = mr_input_identity(input);
    input->copy = (char *)path;
    input->decoded = true;
    if (status == MR_OK) status = mr_input_pin_copy(input, err);
    input->decoded_size = input->size;
    if (status != MR_OK) unlink(path);
    return status;
}

static void cut_chunk(mr_input_file *input, const mr_unpack_rules *rules, mr_chunk chunk,
                      uint64_t *records) {
    for (mr_bytes rest = chunk.bytes; rest.size > 0; ++*records) {
        uint64_t offset = chunk.offset + (uint64_t)(rest.data - chunk.bytes.data);
        uint64_t size = offset - (input->n_cuts ? input->cuts[input->n_cuts - 1] : 0);
        if (!rules->records_per_split && size + rest.size <= rules->split_size) return;
        if (rules->records_per_split ? *records == rules->records_per_split
                                     : size >= rules->split_size) {
            MR_PUSH(input->cuts, input->n_cuts, offset);
            *records = 0;
        }
        mr_take_record(rules->format, &rest);
    }
}

static mr_status find_cuts(mr_input_file *input, const mr_unpack_rules *rules, mr_error *err) {
    mr_reader reader = {*rules->format};
    uint64_t records = 0;
    mr_status status = mr_reader_open(&reader, input, 0, input->size, err);
    mr_chunk chunk;
    while (status == MR_OK && input->n_cuts <= MR_MAX_SPLITS &&
           (status = mr_reader_next(&reader, &chunk, err)) == MR_OK && chunk.bytes.data)
        cut_chunk(input, rules, chunk, &records);
    mr_reader_free(&reader);
    return status;
}

mr_status mr_input_unpack(const mr_input_file *input, const mr_unpack_rules *rules,
                          const char *copy_path, mr_buffer *out, mr_error *err) {
    mr_input_file unpacked = *input;
    if (!mr_input_is_plain(input, rules->format))
        MR_TRY(mr_input_decode(&unpacked, rules, copy_path, err));
    mr_status status =
        mr_input_is_divisible(&unpacked, rules->format) ? MR_OK : find_cuts(&unpacked, rules, err);
    if (status == MR_OK) mr_message_pack(&unpacked, out);
    free(unpacked.cuts);
    return status;
}
