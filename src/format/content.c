#include "format/content.h"

#include "base/memory.h"
#include "codec/convert.h"
#include "format/pin.h"

#include <stdlib.h>

_Static_assert((int)MR_XZ == (int)MR__CODEC__XZ, "a job's codecs are storage's");

typedef struct {
    mr_stream stream;
    const mr_input_file *input;
    mr_file file;
    mr_stream *object; /* In place of the file. It checks for changes as it reads. */
    uint64_t position;
} stored_bytes;

mr_status mr_stored_verify(mr_stream *stored, mr_error *err) {
    stored_bytes *self = (stored_bytes *)stored;
    return self->object ? MR_OK : mr_input_verify(self->input, &self->file, err);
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

static mr_status read_object(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    stored_bytes *self = (stored_bytes *)stream;
    MR_TRY(self->object->read(self->object, into, size, got, err));
    self->position += *got;
    return MR_OK;
}

static void close_stored(mr_stream *stream) {
    mr_stream_close(((stored_bytes *)stream)->object);
    mr_file_close(&((stored_bytes *)stream)->file);
    free(stream);
}

mr_status mr_stored_open(const mr_input_file *input, uint64_t offset, uint64_t likely_end,
                         mr_stream **out, mr_error *err) {
    stored_bytes opened = {
        {read_stored, close_stored}, input, .position = MR_MIN(offset, input->size)};
    if (mr_input_is_object(input)) {
        opened.stream.read = read_object;
        opened.object =
            mr_s3_open((mr_s3_object){input->name, input->etag, input->size}, offset, likely_end);
    } else {
        MR_TRY(mr_input_open(input, &opened.file, err));
    }
    stored_bytes *self = MR_NEW(stored_bytes);
    *self = opened;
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
