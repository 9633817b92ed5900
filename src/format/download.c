#include "format/download.h"

#include "base/memory.h"
#include "codec/codec.h"
#include "format/content.h"
#include "format/snapshot.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* HTTP allows a zstd window of 8 MiB, and the other encodings need less. */
enum { BLOCK_SIZE = 256 * MR_KIB, DECODER_MEMORY = 16 * MR_MIB };

/* MR_PLAIN if it is none that we know. */
static mr_compression codec_of(const char *encoding) {
    if (strncasecmp(encoding, "x-", 2) == 0) encoding += 2;
    mr_compression codec = MR_DEFLATE;
    while (codec != MR_PLAIN && strcasecmp(encoding, mr_compression_name(codec)) != 0) codec--;
    return codec;
}

static mr_status save(mr_stream *from, const char *path, mr_error *err) {
    mr_file to = {0};
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    mr_status status = mr_file_create_private(&to, path, err);
    for (size_t got = 1; got > 0 && status == MR_OK;) {
        status = from->read(from, block, BLOCK_SIZE, &got, err);
        if (status == MR_OK) status = mr_file_write(&to, (mr_bytes){block, got}, err);
    }
    if (status == MR_OK) status = mr_file_finish(&to, false, err);
    mr_file_close(&to);
    free(block);
    return status;
}

static mr_status decode_copy(mr_input_file *input, const char *encoding, mr_error *err) {
    const mr_compression codec = codec_of(encoding);
    if (codec == MR_PLAIN)
        return mr_error_set(err, MR_FAILED,
                            "its Content-Encoding is not gzip, deflate or zstd; download it first");
    mr_stream *stream;
    MR_TRY(mr_stored_open(input, 0, input->size, &stream, err));
    stream = mr_decompress(stream, codec, DECODER_MEMORY);
    char *encoded = input->copy;
    input->copy = mr_sprintf("%s-decoded", encoded);
    const mr_status status = save(stream, input->copy, err);
    mr_stream_close(stream);
    unlink(encoded);
    free(encoded);
    MR_TRY(status);
    MR_TRY(mr_input_take_snapshot_of_copy(input, err));
    if (input->codec != (mr_codec)codec || input->seeming_codec == input->codec) return MR_OK;
    /* The server gave the file's own compression as the encoding, so its suffix no longer holds. */
    input->codec = MR__CODEC__PLAIN;
    return mr_input_take_snapshot_of_copy(input, err);
}

mr_status mr_input_download(mr_input_file *input, mr_error *err) {
    mr_file to = {0};
    char *encoding = NULL;
    mr_status status = mr_file_create_private(&to, input->copy, err);
    if (status == MR_OK)
        status = mr_store_for(input->name)->download(mr_input_origin(input), &to, &encoding, err);
    if (status == MR_OK) status = mr_file_finish(&to, false, err);
    mr_file_close(&to);
    if (status == MR_OK) status = mr_input_take_snapshot_of_copy(input, err);
    if (status == MR_OK && encoding && decode_copy(input, encoding, err) != MR_OK)
        status = mr_wrap(err, "%s", input->name);
    free(encoding);
    return status == MR_OK ? mr_digest_file(input->copy, &input->digest, err) : status;
}
