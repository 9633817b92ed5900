#include "worker/sender.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/linux.h"
#include "base/memory.h"
#include "base/units.h"
#include "rpc/rpc.h"
#include "shuffle/map_reader.h"
#include "worker/shuffle_frame.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    KEEPALIVE_MS = 1000,
    STUCK_SECONDS = 60,
    /* Compression takes about 4 ms a megabyte at the two ends, and typically saves 40%. */
    SLOW_BYTES_PER_MS = 100 * MR_KIB,
    HISTORY_SIZE = 16 * MR_MIB,
    FRAMES_BETWEEN_TRIES = 16, /* Of compressing what would not shrink. */
};

typedef struct {
    mr_block_sink sink;
    mr_link *link;
    ZSTD_CCtx *compressor;
    uint64_t sent_ms;
    uint64_t recent_bytes, recent_wait_ms;
    unsigned frames_until_try;
    struct {
        mr_shuffle_frame head;
        char body[MR_SHUFFLE_FRAME_SIZE];
    } plain, packed;
} sender;

static mr_status transmit(sender *self, const mr_shuffle_frame *frame, mr_error *err) {
    mr_bytes rest = {(const char *)frame, sizeof *frame + frame->size};
    self->recent_bytes += rest.size;
    for (;;) {
        alarm(STUCK_SECONDS); /* A reducer that vanished, or a disk that hangs. */
        MR_TRY(mr_link_write(self->link, &rest, err));
        self->sent_ms = mr_now_ms();
        if (rest.size == 0) break;
        MR_TRY(mr_link_wait(self->link, err));
        self->recent_wait_ms += mr_now_ms() - self->sent_ms;
    }
    if (self->recent_bytes > HISTORY_SIZE) {
        self->recent_bytes /= 2;
        self->recent_wait_ms /= 2;
    }
    return MR_OK;
}

/* Returns whether `packed` now holds the frame. */
static bool compress_if_it_pays(sender *self) {
    if (self->recent_wait_ms * SLOW_BYTES_PER_MS <= self->recent_bytes) return false;
    if (self->frames_until_try > 0 && --self->frames_until_try > 0) return false;
    if (!self->compressor) self->compressor = mr_allocated(ZSTD_createCCtx());
    size_t size = self->plain.head.size;
    size = ZSTD_compressCCtx(self->compressor, self->packed.body, size - size / 8, self->plain.body,
                             size, 1);
    if (ZSTD_isError(size)) self->frames_until_try = FRAMES_BETWEEN_TRIES;
    self->packed.head = (mr_shuffle_frame){MR_SHUFFLE_ZSTD, (uint32_t)size};
    return !ZSTD_isError(size);
}

static mr_status flush(sender *self, mr_error *err) {
    MR_TRY(transmit(self, compress_if_it_pays(self) ? &self->packed.head : &self->plain.head, err));
    self->plain.head.size = 0;
    return MR_OK;
}

static mr_status put(sender *self, mr_bytes bytes, mr_error *err) {
    for (uint32_t *used = &self->plain.head.size; bytes.size > 0;) {
        size_t size = MR_MIN(bytes.size, MR_SHUFFLE_FRAME_SIZE - *used);
        memcpy(self->plain.body + *used, bytes.data, size);
        bytes = mr_bytes_after(bytes, size);
        if ((*used += (uint32_t)size) == MR_SHUFFLE_FRAME_SIZE) MR_TRY(flush(self, err));
    }
    return MR_OK;
}

static mr_status put_entry(sender *self, mr_shuffle_entry entry, mr_error *err) {
    if (mr_now_ms() >= self->sent_ms + KEEPALIVE_MS) MR_TRY(flush(self, err));
    return put(self, (mr_bytes){(const char *)&entry, sizeof entry}, err);
}

static mr_status put_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    mr_shuffle_entry entry = {MR_ENTRY_BLOCK, (uint32_t)block.bytes.size, (uint32_t)block.records,
                              mr_crc(MR_CRC_START, block.bytes.data, block.bytes.size)};
    MR_TRY(put_entry((sender *)sink, entry, err));
    return put((sender *)sink, block.bytes, err);
}

static mr_status put_bucket(sender *self, const char *folder, const mr_map_outputs *outputs,
                            uint32_t bucket, mr_buffer *buffer, mr_error *err) {
    for (size_t i = 0; i < outputs->n_attempts; i++) {
        char *path = mr_map_output_path(folder, outputs->attempts[i]);
        mr_status status =
            mr_map_output_read(path, outputs->checksums[i], bucket, buffer, &self->sink, err);
        free(path);
        if (status != MR_OK && status != MR_LOST_OUTPUT) return status;
        MR_TRY(put_entry(self, (mr_shuffle_entry){status == MR_OK ? MR_ENTRY_WHOLE : MR_ENTRY_LOST},
                         err));
    }
    return MR_OK;
}

static mr_status answer(sender *self, const char *folder, const mr_fetch_request *fetch,
                        mr_error *err) {
    if (!fetch->outputs || fetch->outputs->n_attempts == 0 ||
        fetch->outputs->n_checksums != fetch->outputs->n_attempts)
        return mr_error_set(err, MR_FAILED, "a fetch is malformed");
    mr_buffer buffer = {0};
    mr_status status = MR_OK;
    for (uint32_t i = 0; i < fetch->buckets && status == MR_OK; i++)
        status = put_bucket(self, folder, fetch->outputs, fetch->first_bucket + i, &buffer, err);
    mr_buffer_free(&buffer);
    if (status == MR_OK) status = flush(self, err);
    return status == MR_OK ? transmit(self, &(mr_shuffle_frame){MR_SHUFFLE_END}, err) : status;
}

mr_status mr_send_outputs(mr_link *link, const char *folder, mr_error *err) {
    /* Else megabytes would vanish into the kernel before the link's speed showed. */
    int backlog = 2 * MR_SHUFFLE_FRAME_SIZE;
    setsockopt(link->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &backlog, sizeof backlog);

    sender *self = MR_NEW(sender);
    self->sink.put = put_block;
    self->link = link;
    void *fetch = NULL;
    link->patience_ms = MR_FETCH_PATIENCE_MS;
    mr_status status = flush(self, err);
    if (status == MR_OK) status = mr_frame_receive(link, &mr__fetch__descriptor, &fetch, err);
    link->patience_ms = 0;
    if (status == MR_OK) status = answer(self, folder, fetch, err);
    mr_message_free(fetch);
    ZSTD_freeCCtx(self->compressor);
    free(self);
    return status;
}
