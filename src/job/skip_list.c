#include "job/skip_list.h"

#include "base/log.h"
#include "base/memory.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    FRAME_SIZE = 64 * MR_KIB, /* Of its lines, but for the last of them. */
    MAX_SAVED_RECORD = 256 * MR_KIB,
    MAX_FRAME_SIZE = MR_MIB,
    MAX_DETAILS = 2 * MR_MIB, /* Compressed. */
};

static void append_field(mr_buffer *out, const char *text) {
    char shown[4 * MR_KIB];
    mr_escape(mr_str(text), "", shown, sizeof shown);
    mr_buffer_printf(out, "%s\t", shown);
}

void mr_skip_line_append(mr_buffer *out, const mr_skipped *skipped) {
    append_field(out, skipped->where);
    append_field(out, skipped->reason);
    const mr_bytes record = mr_from_binary(skipped->record);
    for (size_t at = 0; at < MR_MIN(record.size, MAX_SAVED_RECORD); at++)
        mr_buffer_append(out,
                         record.data[at] == '\n' ? mr_str("\\n") : (mr_bytes){record.data + at, 1});
    mr_buffer_append(out, mr_str("\n"));
}

static void end_frame(mr_skip_list *list) {
    if (list->lines.size == 0) return;
    const size_t room = ZSTD_compressBound(list->lines.size);
    const size_t size = ZSTD_compress(mr_buffer_reserve(&list->frames, room), room,
                                      list->lines.data, list->lines.size, 1);
    if (ZSTD_isError(size)) mr_out_of_memory();
    list->frames.size += size;
    list->lines.size = 0;
}

void mr_skip_list_add(mr_skip_list *list, mr_skipped skipped) {
    if (list->frames.size >= MAX_DETAILS) {
        skipped.reason = MR_REASON_NOT_SAVED;
        skipped.record.len = 0;
    }
    mr_skip_line_append(&list->lines, &skipped);
    if (list->lines.size >= FRAME_SIZE) end_frame(list);
}

mr_bytes mr_skip_list_frames(mr_skip_list *list) {
    end_frame(list);
    return mr_buffer_bytes(&list->frames);
}

void mr_skip_list_free(mr_skip_list *list) {
    mr_buffer_free(&list->frames);
    mr_buffer_free(&list->lines);
}

static mr_status write_frames(mr_bytes frames, char *lines, mr_file *out, mr_error *err) {
    while (frames.size > 0) {
        const size_t packed = ZSTD_findFrameCompressedSize(frames.data, frames.size);
        const size_t size = ZSTD_isError(packed)
                                ? packed
                                : ZSTD_decompress(lines, MAX_FRAME_SIZE, frames.data, packed);
        if (ZSTD_isError(size))
            return mr_error_set(err, MR_FAILED, "the list of skipped records: %s",
                                ZSTD_getErrorName(size));
        MR_TRY(mr_file_write(out, (mr_bytes){lines, size}, err));
        frames = mr_bytes_after(frames, packed);
    }
    return MR_OK;
}

mr_status mr_skip_list_write(mr_bytes frames, mr_file *out, mr_error *err) {
    char *lines = mr_resize(NULL, MAX_FRAME_SIZE, 1);
    const mr_status status = write_frames(frames, lines, out, err);
    free(lines);
    return status;
}
