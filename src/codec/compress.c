/* Each codec runs at a quick level that fits MR_COMPRESSOR_MEMORY. */
#include "codec/codec.h"

#include "base/memory.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

enum {
    OUTPUT_SIZE = 128 * MR_KIB,
    GZIP_LEVEL = 2,
    BZIP2_LEVEL = 9,
    XZ_PRESET = 1,
    LZ4_BLOCK_SIZE = 64 * MR_KIB
};

/* Each block is written at once, so that one call's output always has room. */
static const LZ4F_preferences_t LZ4_PREFERENCES = {
    .frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled, .autoFlush = 1};

struct mr_compressor {
    mr_compression codec;
    struct isal_zstream *gzip;
    ZSTD_CCtx *zstd;
    bz_stream bzip2;
    lzma_stream xz;
    LZ4F_cctx *lz4;
    bool gzip_has_begun, lz4_has_begun;
    char output[OUTPUT_SIZE];
};

/* What one call of a library did. With valid arguments, they fail only for want of memory. */
typedef struct {
    size_t input_left, room_left;
    bool ended, failed;
} step;

/* When ISA-L 2.30 starts on a long input, its output follows the address of its state, and so
 * varies from run to run. After a first byte that is flushed alone, it does not. */
static step step_gzip(mr_compressor *self, mr_bytes input, bool last) {
    struct isal_zstream *state = self->gzip;
    const size_t held_back = !self->gzip_has_begun && input.size > 1 ? input.size - 1 : 0;
    self->gzip_has_begun = true;
    state->flush = held_back ? SYNC_FLUSH : NO_FLUSH;
    state->next_in = (uint8_t *)input.data;
    state->avail_in = (uint32_t)(input.size - held_back);
    state->next_out = (uint8_t *)self->output;
    state->avail_out = OUTPUT_SIZE;
    state->end_of_stream = last && !held_back;
    int code = isal_deflate(state);
    return (step){state->avail_in + held_back, state->avail_out,
                  state->internal_state.state == ZSTATE_END, code != COMP_OK};
}

static step step_zstd(mr_compressor *self, mr_bytes input, bool last) {
    ZSTD_inBuffer in = {input.data, input.size, 0};
    ZSTD_outBuffer out = {self->output, OUTPUT_SIZE, 0};
    size_t code = ZSTD_compressStream2(self->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
    return (step){in.size - in.pos, out.size - out.pos, code == 0, ZSTD_isError(code)};
}

static step step_bzip2(mr_compressor *self, mr_bytes input, bool last) {
    bz_stream *state = &self->bzip2;
    state->next_in = (char *)input.data;
    state->avail_in = (unsigned)input.size;
    state->next_out = self->output;
    state->avail_out = OUTPUT_SIZE;
    int code = BZ2_bzCompress(state, last ? BZ_FINISH : BZ_RUN);
    return (step){state->avail_in, state->avail_out, code == BZ_STREAM_END, code < 0};
}

static step step_xz(mr_compressor *self, mr_bytes input, bool last) {
    lzma_stream *state = &self->xz;
    state->next_in = (const uint8_t *)input.data;
    state->avail_in = input.size;
    state->next_out = (uint8_t *)self->output;
    state->avail_out = OUTPUT_SIZE;
    lzma_ret code = lzma_code(state, last ? LZMA_FINISH : LZMA_RUN);
    return (step){state->avail_in, state->avail_out, code == LZMA_STREAM_END,
                  code > LZMA_STREAM_END};
}

static step step_lz4(mr_compressor *self, mr_bytes input, bool last) {
    step done = {.input_left = input.size};
    size_t size;
    if (!self->lz4_has_begun) {
        size = LZ4F_compressBegin(self->lz4, self->output, OUTPUT_SIZE, &LZ4_PREFERENCES);
        self->lz4_has_begun = true;
    } else if (input.size > 0) {
        const size_t taken = MR_MIN(input.size, (size_t)LZ4_BLOCK_SIZE);
        size = LZ4F_compressUpdate(self->lz4, self->output, OUTPUT_SIZE, input.data, taken, NULL);
        done.input_left -= taken;
    } else {
        size = LZ4F_compressEnd(self->lz4, self->output, OUTPUT_SIZE, NULL);
        done.ended = true;
    }
    done.failed = LZ4F_isError(size);
    done.room_left = OUTPUT_SIZE - size;
    return done;
}

static step (*const STEPS[])(mr_compressor *self, mr_bytes input,
                             bool last) = {[MR_GZIP] = step_gzip,
                                           [MR_ZSTD] = step_zstd,
                                           [MR_BZIP2] = step_bzip2,
                                           [MR_XZ] = step_xz,
                                           [MR_LZ4] = step_lz4};

static bool start(mr_compressor *self) {
    switch (self->codec) {
    case MR_GZIP:
        isal_deflate_init(self->gzip = MR_NEW(struct isal_zstream));
        self->gzip->gzip_flag = IGZIP_GZIP;
        self->gzip->level = GZIP_LEVEL;
        self->gzip->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
        self->gzip->level_buf = mr_alloc(ISAL_DEF_LVL2_DEFAULT, 1);
        return true;
    case MR_ZSTD:
        self->zstd = ZSTD_createCCtx();
        return self->zstd &&
               !ZSTD_isError(ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1));
    case MR_BZIP2: return BZ2_bzCompressInit(&self->bzip2, BZIP2_LEVEL, 0, 0) == BZ_OK;
    case MR_XZ: return lzma_easy_encoder(&self->xz, XZ_PRESET, LZMA_CHECK_CRC64) == LZMA_OK;
    case MR_LZ4: return !LZ4F_isError(LZ4F_createCompressionContext(&self->lz4, LZ4F_VERSION));
    case MR_DEFLATE:
    case MR_PLAIN: break;
    }
    return false;
}

mr_compressor *mr_compressor_new(mr_compression codec) {
    mr_compressor *self = MR_NEW(mr_compressor);
    self->codec = codec;
    if (!start(self)) mr_out_of_memory();
    return self;
}

mr_status mr_compressor_write(mr_compressor *self, mr_bytes bytes, bool last, mr_file *file,
                              mr_error *err) {
    for (step done = {0}; last ? !done.ended : bytes.size > 0;) {
        done = STEPS[self->codec](self, bytes, last);
        if (done.failed) mr_out_of_memory();
        bytes = mr_bytes_after(bytes, bytes.size - done.input_left);
        MR_TRY(mr_file_write(file, (mr_bytes){self->output, OUTPUT_SIZE - done.room_left}, err));
    }
    return MR_OK;
}

void mr_compressor_free(mr_compressor *self) {
    if (!self) return;
    if (self->gzip) free(self->gzip->level_buf);
    free(self->gzip);
    ZSTD_freeCCtx(self->zstd);
    BZ2_bzCompressEnd(&self->bzip2);
    lzma_end(&self->xz);
    LZ4F_freeCompressionContext(self->lz4);
    free(self);
}
