#include "runtime/command/text_copy.h"

#include "base/process.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 128 * MR_KIB };

static mr_status put(mr_text_copy *copy, mr_bytes bytes, mr_error *err) {
    copy->size += bytes.size;
    return mr_file_write(&copy->file, bytes, err);
}

static mr_status flush(mr_text_copy *copy, mr_error *err) {
    const mr_bytes pending = mr_buffer_bytes(&copy->pending);
    copy->pending.size = 0;
    return put(copy, pending, err);
}

mr_status mr_text_copy_write(mr_text_copy *copy, const mr_job *job, mr_bytes bytes, mr_error *err) {
    if (!mr_text_copy_is_open(copy)) {
        MR_TRY(mr_file_open_temporary(&copy->file, mr_job_spill_folder(job), err));
        mr__input_file__init(&copy->input);
        copy->input.from_step = true;
        copy->input.copy = mr_descriptor_path(copy->file.fd);
    }
    if (copy->pending.size + bytes.size > BLOCK_SIZE) MR_TRY(flush(copy, err));
    if (bytes.size > BLOCK_SIZE) return put(copy, bytes, err);
    mr_buffer_append(&copy->pending, bytes);
    return MR_OK;
}

mr_status mr_text_copy_read(mr_text_copy *copy, uint64_t offset, mr_bytes *out, mr_error *err) {
    MR_TRY(flush(copy, err));
    char *room = mr_buffer_reserve(&copy->pending, BLOCK_SIZE);
    *out = (mr_bytes){room, MR_MIN(copy->size - offset, BLOCK_SIZE)};
    return mr_file_read_at(&copy->file, offset, room, out->size, err);
}

void mr_text_copy_close(mr_text_copy *copy) {
    mr_file_close(&copy->file);
    mr_buffer_free(&copy->pending);
    free(copy->input.copy);
    *copy = (mr_text_copy){0};
}
