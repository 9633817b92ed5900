#include "codec/block_search.h"

#include "codec/bzip2.h"

enum { READ_SIZE = 32 * MR_KIB, WINDOW_SIZE = 7 };

static const uint32_t ZSTD_MARK = 0x28b52ffd;
static const uint32_t GZIP_MARK = 0x1f8b0800, GZIP_FLAGS = 0x1f;

/* Whether a block starts in the first of the last WINDOW_SIZE bytes of `recent`. */
static bool starts_block(mr_compression codec, uint64_t recent, mr_buffer *state) {
    if (codec == MR_ZSTD) return (uint32_t)(recent >> 24) == ZSTD_MARK;
    if (codec == MR_GZIP) return ((uint32_t)(recent >> 24) & ~GZIP_FLAGS) == GZIP_MARK;
    mr_bzip2_state found;
    if (!mr_bzip2_spot_block(recent, &found)) return false;
    mr_buffer_append(state, (mr_bytes){(const char *)&found, sizeof found});
    return true;
}

mr_status mr_find_block(mr_stream *stored, mr_compression codec, uint64_t limit, uint64_t *skipped,
                        mr_buffer *state, mr_error *err) {
    assert(codec == MR_BZIP2 || codec == MR_ZSTD || codec == MR_GZIP);
    char bytes[READ_SIZE];
    uint64_t recent = 0, taken = 0;
    *skipped = limit;
    for (size_t got = 1; got > 0 && taken < limit + WINDOW_SIZE;) {
        MR_TRY(stored->read(stored, bytes, sizeof bytes, &got, err));
        for (size_t i = 0; i < got; i++) {
            recent = recent << 8 | (uint8_t)bytes[i];
            if (++taken < WINDOW_SIZE || !starts_block(codec, recent, state)) continue;
            *skipped = MR_MIN(taken - WINDOW_SIZE, limit);
            return MR_OK;
        }
    }
    return MR_OK;
}

void mr_complete_state(mr_compression codec, uint8_t *state, size_t size, mr_bytes at_start) {
    if (codec == MR_BZIP2 && size == sizeof(mr_bzip2_state) && at_start.size == size)
        mr_bzip2_complete((mr_bzip2_state *)state, *(const mr_bzip2_state *)at_start.data);
}
