#include "input/content.h"

#include "base/memory.h"
#include "input/convert.h"
#include "input/pin.h"

#include <stdlib.h>

_Static_assert((int)MR_XZ == (int)MR__CODEC__XZ, "a job's codecs are storage's");

typedef struct {
    mr_stream stream;
    const mr_input_file *input;
    mr_file file;
    uint64_t position;
} stored_bytes;

mr_status mr_stored_verify(mr_stream *stored, mr_error *err) {
    stored_bytes *self = (stored_bytes *)stored;
    return mr_input_verify(self->input, &self->file, err);
}

uint64_t mr_stored_position(const mr_stream *stored) {
    return ((const stored_bytes *)stored)->position;
}

static mr_status read_stored(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    stored_bytes *self = (stored_bytes *)stream;
    *got = MR_MIN(size, self->input->size - self->position);
    if (mr_file_read_at(&self->file, self->position, into, *got, err) != MR_OK) {
        mr_stored_verify(stream, err); /* It may know the cause better. */
        return err->code;
    }
    self->position += *got;
    return MR_OK;
}

static void close_stored(mr_stream *stream) {
    mr_file_close(&((stored_bytes *)stream)->file);
    free(stream);
}

mr_status mr_stored_open(const mr_input_file *input, uint64_t offset, mr_stream **out,
                         mr_error *err) {
    mr_file file;
    MR_TRY(mr_input_open(input, &file, err));
    stored_bytes *self = MR_NEW(stored_bytes);
    *self = (stored_bytes){{read_stored, close_stored}, input, file, MR_MIN(offset, input->size)};
    *out = &self->stream;
    return MR_OK;
}

mr_stream *mr_content_over(mr_stream *stored, const mr_input_file *input,
                           const mr_format_spec *format, uint64_t decoder_memory) {
    mr_stream *content = stored;
    if (input->decoded) return content;
    if (input->codec)
        content = mr_decompress(content, (mr_compression)input->codec, decoder_memory);
    if (*format->decode)
        content = mr_decode_with(content, format->decode, mr_input_path_on_disk(input));
    return *format->encoding ? mr_convert_to_utf8(content, format->encoding) : content;
}
