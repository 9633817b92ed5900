#include "format/parquet/source.h"

#include "base/folder.h"
#include "base/memory.h"
#include "parquet/read_messages.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 128 * MR_KIB, LEAST_READ_SIZE = 16 };

static mr_status copy_content(mr_parquet_bytes *self, mr_stream *content, mr_error *err) {
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    mr_status status = MR_OK;
    self->size = 0;
    for (size_t got = 1; got > 0 && status == MR_OK; self->size += got) {
        status = content->read(content, block, BLOCK_SIZE, &got, err);
        if (status == MR_OK) status = mr_file_write(&self->copy, (mr_bytes){block, got}, err);
    }
    free(block);
    return status;
}

/* Parquet is read from its end, so a file that was compressed as a whole is copied first. */
mr_status mr_parquet_bytes_open(mr_parquet_bytes *source, const mr_reader *reader, mr_error *err) {
    const mr_input_file *input = reader->input;
    *source = (mr_parquet_bytes){.input = input, .size = input->size};
    if (mr_input_is_plain(input, &reader->file_format)) return MR_OK;
    const char *folder = reader->folder ? reader->folder : mr_temporary_folder();
    mr_stream *stored, *content;
    MR_TRY(mr_file_open_temporary(&source->copy, folder, err));
    MR_TRY(mr_content_open(input, &reader->file_format, 0, input->size, reader->decoder_memory,
                           &stored, &content, err));
    mr_status status = copy_content(source, content, err);
    if (status == MR_OK) status = mr_stored_verify(stored, err);
    mr_stream_close(content);
    return status;
}

/* `into` has LEAST_READ_SIZE bytes to spare. */
static mr_status read_stored(const mr_input_file *input, mr_parquet_extent extent, char *into,
                             mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(input, extent.offset, extent.offset + extent.size, &stored, err));
    mr_status status = MR_OK;
    size_t done = 0;
    for (size_t got = 1; done < extent.size && got > 0 && status == MR_OK; done += got)
        status = stored->read(stored, into + done, MR_MAX(extent.size - done, LEAST_READ_SIZE),
                              &got, err);
    if (status == MR_OK) status = mr_stored_verify(stored, err);
    mr_stream_close(stored);
    if (status != MR_OK || done >= extent.size) return status;
    return mr_error_set(err, MR_BAD_FILE, "it ends before the size that it was listed with");
}

mr_status mr_parquet_bytes_serve(void *source, mr_parquet_kind kind, mr_bytes payload,
                                 mr_buffer *answer, mr_error *err) {
    mr_parquet_bytes *self = source;
    mr_parquet_extent extent = {.offset = UINT64_MAX};
    if (kind == MR_PARQUET_READ_BYTES && payload.size == sizeof extent)
        memcpy(&extent, payload.data, sizeof extent);
    if (extent.offset > self->size || extent.size > self->size - extent.offset)
        return mr_error_set(err, MR_BAD_FILE, "a page lies outside it");
    char *into = mr_buffer_reserve(answer, extent.size + LEAST_READ_SIZE);
    answer->size += extent.size;
    if (self->copy.path) return mr_file_read_at(&self->copy, extent.offset, into, extent.size, err);
    return read_stored(self->input, extent, into, err);
}

void mr_parquet_bytes_close(mr_parquet_bytes *source) {
    mr_file_close(&source->copy);
    *source = (mr_parquet_bytes){0};
}
