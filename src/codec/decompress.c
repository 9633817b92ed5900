/* One loop over members, and one small adapter for each library. */
#include "codec/codec.h"

#include "base/memory.h"
#include "base/units.h"
#include "codec/bzip2.h"
#include "codec/xz.h"

#include <isa-l.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    INPUT_SIZE = 128 * MR_KIB,
    BZIP2_MEMORY = 6 * MR_MIB,
    LZ4_MEMORY = 9 * MR_MIB,
    MAX_ZSTD_WINDOW_LOG = 31
};

typedef struct {
    mr_stream stream;
    mr_stream *source;
    mr_compression codec;
    uint64_t memory_limit;

    mr_bytes input; /* Read, and not yet decoded. */
    bool source_ended, in_member;
    bool
        is_under_way; /* The stream has given some content, though this block of it may not have. */
    uint64_t source_size, members, member_size; /* So far. */
    uint64_t member_start;
    char *output; /* During a step: where the next byte goes, */
    size_t room;  /* and how many more may. */

    struct inflate_state *gzip;
    struct isal_gzip_header gzip_header;
    bool gzip_header_done;
    uint8_t *gzip_extra; /* Room for the extra field of a header. */
    z_stream deflate;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    mr_bzip2_decoder bzip2;
    mr_xz_decoder xz;
    char buffer[INPUT_SIZE];
} decompressor;

static const char DAMAGED[] = "the data is damaged";
static const char WRONG_CHECKSUM[] = "the checksum is wrong";
static const char WRONG_HEADER[] = "the header is wrong";

static void advance(decompressor *self, size_t input_left, size_t room_left) {
    self->input = mr_bytes_after(self->input, self->input.size - input_left);
    self->output += self->room - room_left;
    self->room = room_left;
}

/* A block of bzip2 or xz is a member too, as far as its place goes. `taken` bytes of it have been.
 */
static void start_member(decompressor *self, size_t taken) {
    self->member_start = self->source_size - self->input.size - taken;
    self->member_size = 0;
}

/* Each step starts a member if it is `fresh`, clears `in_member` at the member's end, and returns
 * NULL or what is wrong. */

/* The header is read apart, since isal_inflate forgets its place in one that spans two buffers. */
static const char *step_gzip(decompressor *self, bool fresh) {
    struct inflate_state *state = self->gzip;
    if (fresh) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
        self->gzip_header =
            (struct isal_gzip_header){.extra = self->gzip_extra, .extra_buf_len = UINT16_MAX};
        self->gzip_header_done = false;
    }
    state->next_in = (uint8_t *)self->input.data;
    state->avail_in = (uint32_t)self->input.size;
    state->next_out = (uint8_t *)self->output;
    state->avail_out = (uint32_t)self->room;
    int code = self->gzip_header_done ? isal_inflate(state)
                                      : isal_read_gzip_header(state, &self->gzip_header);
    /* At damage near the end of its input, ISA-L may leave a count that has wrapped below zero. */
    advance(self, MR_MIN(state->avail_in, self->input.size), state->avail_out);
    if (code < 0)
        return code == ISAL_INCORRECT_CHECKSUM ? WRONG_CHECKSUM
               : self->gzip_header_done        ? DAMAGED
                                               : WRONG_HEADER;
    self->gzip_header_done = self->gzip_header_done || code == ISAL_DECOMP_OK;
    self->in_member = state->block_state != ISAL_BLOCK_FINISH;
    return NULL;
}

/* ISA-L is faster, but takes bytes beyond the end of a zlib stream, where another may start. */
static const char *step_deflate(decompressor *self, bool fresh) {
    z_stream *state = &self->deflate;
    int code = Z_OK;
    if (fresh) code = state->state ? inflateReset(state) : inflateInit(state);
    state->next_in = (Bytef *)self->input.data;
    state->avail_in = (uInt)self->input.size;
    state->next_out = (Bytef *)self->output;
    state->avail_out = (uInt)self->room;
    if (code == Z_OK) code = inflate(state, Z_NO_FLUSH);
    advance(self, state->avail_in, state->avail_out);
    if (code == Z_MEM_ERROR) mr_out_of_memory();
    self->in_member = code != Z_STREAM_END;
    if (code == Z_OK || code == Z_STREAM_END || code == Z_BUF_ERROR) return NULL;
    return "the data or its checksum is damaged";
}

static const char *step_zstd(decompressor *self, bool fresh) {
    if (!self->zstd) {
        self->zstd = mr_allocated(ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, MAX_ZSTD_WINDOW_LOG);
    }
    ZSTD_inBuffer in = {self->input.data, self->input.size, 0};
    ZSTD_outBuffer out = {self->output, self->room, 0};
    size_t code = ZSTD_decompressStream(self->zstd, &out, &in);
    advance(self, in.size - in.pos, out.size - out.pos);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) mr_out_of_memory();
    self->in_member = code != 0;
    return ZSTD_isError(code) ? ZSTD_getErrorName(code) : NULL;
}

static const char *step_bzip2(decompressor *self, bool fresh) {
    if (self->bzip2.part == MR_BZ_MARK) start_member(self, self->bzip2.held.size);
    const int code = mr_bzip2_step(&self->bzip2, &self->input, &self->output, &self->room);
    if (code == BZ_MEM_ERROR) mr_out_of_memory();
    self->in_member = code != BZ_STREAM_END;
    return code >= 0                     ? NULL
           : code == BZ_DATA_ERROR_MAGIC ? WRONG_HEADER
                                         : "the data or its checksum is damaged";
}

static const char *step_xz(decompressor *self, bool fresh) {
    lzma_stream *state = &self->xz.coder;
    if (mr_xz_is_between_blocks(&self->xz)) start_member(self, 0);
    state->next_in = (const uint8_t *)self->input.data;
    state->avail_in = self->input.size;
    state->next_out = (uint8_t *)self->output;
    state->avail_out = self->room;
    const lzma_ret code = mr_xz_step(&self->xz);
    advance(self, state->avail_in, state->avail_out);
    if (code == LZMA_MEM_ERROR) mr_out_of_memory();
    self->in_member = code != LZMA_STREAM_END;
    if (code == LZMA_OK || code == LZMA_STREAM_END || code == LZMA_BUF_ERROR) return NULL;
    return code == LZMA_FORMAT_ERROR ? WRONG_HEADER : "the data or its checksum is damaged";
}

static const char *step_lz4(decompressor *self, bool fresh) {
    if (!self->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&self->lz4, LZ4F_VERSION)))
        mr_out_of_memory();
    size_t taken = self->input.size, given = self->room;
    size_t code = LZ4F_decompress(self->lz4, self->output, &given, self->input.data, &taken, NULL);
    if (LZ4F_isError(code)) return "the data or its checksum is damaged";
    advance(self, self->input.size - taken, self->room - given);
    self->in_member = code != 0;
    return NULL;
}

static const char *(*const STEPS[])(decompressor *self, bool fresh) = {
    [MR_GZIP] = step_gzip, [MR_ZSTD] = step_zstd, [MR_BZIP2] = step_bzip2,
    [MR_XZ] = step_xz,     [MR_LZ4] = step_lz4,   [MR_DEFLATE] = step_deflate};

uint64_t mr_decompressor_window(mr_stream *stream) {
    decompressor *self = (decompressor *)stream;
    if (self->codec == MR_ZSTD) return ZSTD_sizeof_DCtx(self->zstd);
    if (self->codec == MR_XZ) return self->xz.window;
    if (self->codec == MR_LZ4) return LZ4_MEMORY;
    return self->codec == MR_BZIP2 ? BZIP2_MEMORY : sizeof(struct inflate_state);
}

mr_decoder_place mr_decompressor_place(mr_stream *stream) {
    const decompressor *self = (decompressor *)stream;
    return (mr_decoder_place){.taken = self->source_size - self->input.size,
                              .member_start = self->member_start,
                              .member_size = self->member_size};
}

/* A saved state is ISA-L's own struct under zstd, after this. */
typedef struct {
    uint32_t library_version, crc;
} state_head;

static state_head head_of(const struct inflate_state *state) {
    return (state_head){ISAL_VERSION, crc32_gzip_refl(0, (const uint8_t *)state, sizeof *state)};
}

bool mr_decompressor_save(mr_stream *stream, mr_buffer *state) {
    const decompressor *self = (decompressor *)stream;
    if (!self->in_member) return true;
    if (self->codec == MR_XZ) mr_buffer_append_byte(state, (char)self->xz.flags.check);
    if (self->codec == MR_BZIP2) {
        const mr_bzip2_state block = mr_bzip2_save(&self->bzip2);
        mr_buffer_append(state, (mr_bytes){(const char *)&block, sizeof block});
    }
    if (self->codec != MR_GZIP || !self->gzip_header_done) return false;
    self->gzip->next_in = self->gzip->next_out = NULL; /* Each step sets them. */
    const state_head head = head_of(self->gzip);
    mr_buffer_append(state, (mr_bytes){(const char *)&head, sizeof head});
    const size_t room = ZSTD_compressBound(sizeof *self->gzip);
    const size_t size =
        ZSTD_compress(mr_buffer_reserve(state, room), room, self->gzip, sizeof *self->gzip, 1);
    if (ZSTD_isError(size)) mr_out_of_memory();
    state->size += size;
    return true;
}

bool mr_decompressor_resume(mr_stream *stream, mr_bytes state) {
    decompressor *self = (decompressor *)stream;
    assert(self->members == 0);
    self->members = 1;
    if (state.size == 0) return true;
    self->in_member = self->is_under_way = true;
    if (self->codec == MR_XZ) {
        mr_xz_enter(&self->xz, (uint8_t)*state.data);
        return true;
    }
    if (self->codec == MR_BZIP2 && state.size == sizeof(mr_bzip2_state)) {
        mr_bzip2_enter(&self->bzip2, *(const mr_bzip2_state *)state.data);
        return true;
    }
    if (self->codec != MR_GZIP || state.size < sizeof(state_head)) return false;
    const mr_bytes packed = mr_bytes_after(state, sizeof(state_head));
    if (ZSTD_decompress(self->gzip, sizeof *self->gzip, packed.data, packed.size) !=
        sizeof *self->gzip)
        return false;
    self->gzip_header_done = true;
    const state_head head = head_of(self->gzip);
    return memcmp(&head, state.data, sizeof head) == 0;
}

/* For a file that fails before it has given a byte, and so may simply have the wrong name. */
static void say_what_it_is(const decompressor *self, mr_error *err) {
    if (self->source_size > sizeof self->buffer) return; /* Its first bytes are gone. */
    mr_compression actual = mr_compression_by_content((mr_bytes){self->buffer, self->source_size});
    if (actual == MR_PLAIN)
        mr_error_append(err, "; if it is not compressed, take %s off its name",
                        mr_compression_suffix(self->codec));
    else if (actual != self->codec)
        mr_error_append(err, "; it is %s data, so end its name in %s", mr_compression_name(actual),
                        mr_compression_suffix(actual));
}

static mr_status refuse(const decompressor *self, const char *why, mr_error *err) {
    mr_error_set(err, MR_BAD_FILE, "cannot decompress it as %s: %s",
                 mr_compression_name(self->codec), self->source_size > 0 ? why : "it is empty");
    if (self->is_under_way || self->source_size == 0) return err->code;
    if (self->members > 1) return mr_error_append(err, ", after the last whole member");
    say_what_it_is(self, err);
    return err->code;
}

/* The extra field is a list of subfields, each with two letters and a size. BGZF's is BC. */
static bool is_bgzf(const struct isal_gzip_header *header) {
    for (size_t at = 0; at + 4 <= header->extra_len;) {
        const uint8_t *field = header->extra + at;
        if (memcmp(field, "BC\2\0", 4) == 0) return true;
        at += 4 + field[2] + ((size_t)field[3] << 8);
    }
    return false;
}

/* A BGZF file that is cut between two members is still good gzip, so it ends in an empty one. */
static mr_status check_end(const decompressor *self, mr_error *err) {
    if (self->member_size == 0 || !is_bgzf(&self->gzip_header)) return MR_OK;
    return refuse(self, "it is truncated: it is BGZF, and lacks that format's end marker", err);
}

static mr_status check_memory(decompressor *self, mr_error *err) {
    uint64_t window =
        self->member_size > self->memory_limit ? mr_decompressor_window(&self->stream) : 0;
    if (window <= self->memory_limit) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "its %s window needs %s of memory, and a slot can spare %s; give a larger "
                        "--memory or fewer slots with -j",
                        mr_compression_name(self->codec), mr_size_text(window).text,
                        mr_size_text(self->memory_limit).text);
}

static mr_status refill(decompressor *self, mr_error *err) {
    size_t got;
    MR_TRY(self->source->read(self->source, self->buffer, sizeof self->buffer, &got, err));
    self->input = (mr_bytes){self->buffer, got};
    self->source_size += got;
    self->source_ended = got == 0;
    return MR_OK;
}

static mr_status read_decompressed(mr_stream *stream, char *into, size_t size, size_t *got,
                                   mr_error *err) {
    decompressor *self = (decompressor *)stream;
    self->output = into;
    self->room = MR_MIN(size, (size_t)INT32_MAX);
    for (*got = 0; *got == 0;) {
        if (self->input.size == 0 && !self->source_ended) MR_TRY(refill(self, err));
        bool fresh = !self->in_member;
        if (fresh && self->members > 0) {
            while (self->input.size > 0 && *self->input.data == '\0')
                self->input = mr_bytes_after(self->input, 1);
            if (self->source_ended) return check_end(self, err);
            if (self->input.size == 0) continue;
        }
        self->members += fresh;
        if (fresh) start_member(self, 0);
        const char *problem = STEPS[self->codec](self, fresh);
        self->member_size += *got = (size_t)(self->output - into);
        self->is_under_way = *got > 0 || (self->is_under_way && !fresh);
        if (problem) return refuse(self, problem, err);
        if (*got == 0 && self->in_member && self->source_ended)
            return refuse(self, "it is truncated", err);
    }
    return check_memory(self, err);
}

static void close_decompressor(mr_stream *stream) {
    decompressor *self = (decompressor *)stream;
    free(self->gzip);
    free(self->gzip_extra);
    ZSTD_freeDCtx(self->zstd);
    inflateEnd(&self->deflate);
    LZ4F_freeDecompressionContext(self->lz4);
    mr_bzip2_end(&self->bzip2);
    mr_xz_end(&self->xz);
    mr_stream_close(self->source);
    free(self);
}

mr_stream *mr_decompress(mr_stream *source, mr_compression codec, uint64_t memory_limit) {
    decompressor *self = MR_NEW(decompressor);
    self->stream = (mr_stream){read_decompressed, close_decompressor};
    self->source = source;
    self->codec = codec;
    self->memory_limit = memory_limit;
    if (codec == MR_GZIP) {
        self->gzip = MR_NEW(struct inflate_state);
        self->gzip_extra = mr_resize(NULL, UINT16_MAX, 1);
    }
    return &self->stream;
}
