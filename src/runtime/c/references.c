#include "runtime/c/references.h"

#include "base/hash.h"
#include "format/snapshot.h"

enum { WINDOW_SIZE = 128 * MR_KIB };

/* The path follows, with its terminator. */
typedef struct {
    uint64_t offset;
    uint32_t size, crc;
} reference_head;

static bool is_read_in_place(const mr_reader *reader) {
    const mr_input_file *input = reader->input;
    return !*input->copy && !input->shape && mr_input_store(input)->is_local &&
           mr_input_is_plain(input, &reader->file_format) && reader->kind->has_rows;
}

bool mr_reference_make(const mr_reader *reader, mr_bytes record, mr_buffer *out) {
    const uintptr_t start = (uintptr_t)record.data - (uintptr_t)reader->buffer.data;
    if (start > reader->buffer.size || record.size > reader->buffer.size - start ||
        !is_read_in_place(reader))
        return false;
    const reference_head head = {.offset = reader->buffer_offset + start,
                                 .size = (uint32_t)record.size,
                                 .crc = mr_crc(MR_CRC_START, record.data, record.size)};
    const char *path = reader->input->name;
    out->size = 0;
    mr_buffer_append(out, (mr_bytes){(const char *)&head, sizeof head});
    mr_buffer_append(out, (mr_bytes){path, strlen(path) + 1});
    return true;
}

static mr_status changed(const mr_reference_reader *reader, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT, "%s was changed during the job; run the job again",
                        reader->file.path);
}

static mr_status open_file(mr_reference_reader *reader, const char *path, mr_error *err) {
    struct stat info;
    mr_file_close(&reader->file);
    reader->window.size = reader->file_size = 0;
    MR_TRY(mr_file_open(&reader->file, path, O_RDONLY, err));
    MR_TRY(mr_file_stat(&reader->file, &info, err));
    reader->file_size = (uint64_t)info.st_size;
    return MR_OK;
}

static mr_status move_window(mr_reference_reader *reader, reference_head head, mr_error *err) {
    if (head.offset > reader->file_size || head.size > reader->file_size - head.offset)
        return changed(reader, err);
    const size_t size =
        MR_MIN(MR_MAX(head.size, (uint64_t)WINDOW_SIZE), reader->file_size - head.offset);
    reader->window.size = 0;
    MR_TRY(mr_file_read_at(&reader->file, head.offset, mr_buffer_reserve(&reader->window, size),
                           size, err));
    reader->window.size = size;
    reader->window_offset = head.offset;
    return MR_OK;
}

mr_status mr_reference_read(mr_reference_reader *reader, mr_bytes reference, mr_bytes *record,
                            mr_error *err) {
    reference_head head;
    if (reference.size <= sizeof head || reference.data[reference.size - 1] != '\0')
        return mr_error_set(err, MR_BAD_INPUT, "mr_dereference takes only what mr_reference gave");
    memcpy(&head, reference.data, sizeof head);
    const char *path = reference.data + sizeof head;
    if (!reader->file.path || strcmp(reader->file.path, path) != 0)
        MR_TRY(open_file(reader, path, err));
    const uint64_t start = head.offset - reader->window_offset;
    if (start > reader->window.size || head.size > reader->window.size - start)
        MR_TRY(move_window(reader, head, err));
    *record = (mr_bytes){reader->window.data + (head.offset - reader->window_offset), head.size};
    return mr_crc(MR_CRC_START, record->data, record->size) == head.crc ? MR_OK
                                                                        : changed(reader, err);
}

void mr_reference_reader_free(mr_reference_reader *reader) {
    mr_file_close(&reader->file);
    mr_buffer_free(&reader->window);
}
