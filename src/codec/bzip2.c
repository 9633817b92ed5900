#include "codec/bzip2.h"

#include <endian.h>

enum {
    HEADER_SIZE = 4,
    MARK_BITS = 48,
    CRC_BITS = 32,
    MAX_BLOCK_SIZE = 3 * MR_MIB, /* 900,000 symbols of 20 bits, and the tables. */
};

static const uint64_t BLOCK_MARK = 0x314159265359, END_MARK = 0x177245385090;
static const uint64_t MARK_MASK = (1ULL << MARK_BITS) - 1;

/* Takes input until `size` bytes are held, and returns whether they are. */
static bool hold(mr_bzip2_decoder *self, mr_bytes *input, size_t size) {
    const size_t taken = MR_MIN(size - MR_MIN(self->held.size, size), input->size);
    mr_buffer_append(&self->held, (mr_bytes){input->data, taken});
    *input = mr_bytes_after(*input, taken);
    return self->held.size >= size;
}

static uint64_t bits_at(const mr_bzip2_decoder *self, uint64_t start, unsigned count) {
    uint64_t value = 0;
    for (uint64_t bit = start; bit < start + count; bit++)
        value = value << 1 | ((uint8_t)self->held.data[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static uint32_t stated_crc(const mr_bzip2_decoder *self) {
    return (uint32_t)bits_at(self, self->shift + MARK_BITS, CRC_BITS);
}

static uint32_t rotate(uint32_t crc, unsigned bits) {
    return crc << bits | crc >> (CRC_BITS - bits) % CRC_BITS;
}

static int read_header(mr_bzip2_decoder *self, mr_bytes *input) {
    const bool is_whole = hold(self, input, HEADER_SIZE);
    if (self->held.size > 0 && memcmp(self->held.data, "BZh", MR_MIN(self->held.size, 3)) != 0)
        return BZ_DATA_ERROR_MAGIC;
    if (!is_whole) return BZ_OK;
    self->level = self->held.data[HEADER_SIZE - 1];
    self->held.size = self->shift = self->stream_crc = 0;
    self->part = MR_BZ_MARK;
    return self->level >= '1' && self->level <= '9' ? BZ_OK : BZ_DATA_ERROR_MAGIC;
}

static int read_mark(mr_bzip2_decoder *self, mr_bytes *input) {
    if (!hold(self, input, (self->shift + MARK_BITS + CRC_BITS + 7) / 8)) return BZ_OK;
    const uint64_t mark = bits_at(self, self->shift, MARK_BITS);
    if (mark == END_MARK && (!self->level || stated_crc(self) == self->stream_crc)) {
        self->held.size = 0;
        self->part = MR_BZ_HEADER;
        return BZ_STREAM_END;
    }
    if (mark != BLOCK_MARK) return BZ_DATA_ERROR;
    self->part = MR_BZ_BLOCK;
    self->fed = 0;
    BZ2_bzDecompressEnd(&self->coder);
    return BZ2_bzDecompressInit(&self->coder, 0, 0);
}

/* Takes input as far as the end of the next mark, and returns whether it met one. */
static bool find_mark(mr_bzip2_decoder *self, mr_bytes *input) {
    uint64_t recent = bits_at(self, self->held.size * 8 - 64, 64);
    size_t taken = 0;
    bool is_found = false;
    while (taken < input->size && !is_found) {
        recent = recent << 8 | (uint8_t)input->data[taken++];
        for (unsigned after = 0; after < 8; after++) {
            const uint64_t bits = recent >> after & MARK_MASK;
            if (MR_LIKELY(bits != BLOCK_MARK && bits != END_MARK)) continue;
            self->end_bit = (self->held.size + taken) * 8 - after - MARK_BITS;
            is_found = true;
        }
    }
    hold(self, input, self->held.size + taken);
    return is_found;
}

/* Gives libbz2 the block as far as the mark, and a byte or two of that. It reads no further than
 * the block's end while it has no room for the content, so it leaves some if the mark is real. */
static int feed(mr_bzip2_decoder *self) {
    self->aligned.size = 0;
    if (self->fed == 0) mr_buffer_printf(&self->aligned, "BZh%c", self->level ? self->level : '9');
    const size_t end = (self->end_bit - self->shift + 7) / 8 + 1;
    const uint8_t *from = (const uint8_t *)self->held.data;
    char *to = mr_buffer_reserve(&self->aligned, end - self->fed);
    self->aligned.size += end - self->fed;
    for (; self->fed < end; self->fed++)
        *to++ = (char)((from[self->fed] << 8 | from[self->fed + 1]) >> (8 - self->shift));
    self->coder.next_in = self->aligned.data;
    self->coder.avail_in = (unsigned)self->aligned.size;
    self->coder.avail_out = 0;
    return BZ2_bzDecompress(&self->coder);
}

static int read_block(mr_bzip2_decoder *self, mr_bytes *input) {
    if (self->held.size > MAX_BLOCK_SIZE) return BZ_DATA_ERROR;
    if (!find_mark(self, input)) return BZ_OK;
    const int code = feed(self);
    if (code != BZ_OK || self->coder.avail_in == 0) return code;
    if (self->coder.avail_in > 1) return BZ_DATA_ERROR; /* The mark after the block is damaged. */
    self->coder.avail_in = 0;
    self->part = MR_BZ_CONTENT;
    return BZ_OK;
}

/* libbz2 checks the block's CRC before it stops with room to spare. */
static int give_content(mr_bzip2_decoder *self, char **output, size_t *room) {
    self->coder.next_out = *output;
    self->coder.avail_out = (unsigned)*room;
    const int code = BZ2_bzDecompress(&self->coder);
    const bool has_given = self->coder.next_out != *output;
    *output = self->coder.next_out;
    *room = self->coder.avail_out;
    if (code != BZ_OK || has_given) return code;
    self->stream_crc = rotate(self->stream_crc, 1) ^ stated_crc(self);
    self->blocks++;
    mr_buffer_consume(&self->held, self->end_bit / 8);
    self->shift = self->end_bit % 8;
    self->part = MR_BZ_MARK;
    return BZ_OK;
}

int mr_bzip2_step(mr_bzip2_decoder *decoder, mr_bytes *input, char **output, size_t *room) {
    switch (decoder->part) {
    case MR_BZ_HEADER: return read_header(decoder, input);
    case MR_BZ_MARK: return read_mark(decoder, input);
    case MR_BZ_BLOCK: return read_block(decoder, input);
    case MR_BZ_CONTENT: break;
    }
    return give_content(decoder, output, room);
}

static uint32_t crc_of(mr_bzip2_state state) {
    uint32_t crc;
    memcpy(&crc, state.stream_crc, sizeof crc);
    return le32toh(crc);
}

static mr_bzip2_state state_of(uint8_t level, unsigned shift, uint32_t crc) {
    mr_bzip2_state state = {.level = level, .shift = (uint8_t)shift};
    crc = htole32(crc);
    memcpy(state.stream_crc, &crc, sizeof crc);
    return state;
}

mr_bzip2_state mr_bzip2_save(const mr_bzip2_decoder *decoder) {
    const unsigned blocks = decoder->level ? 0 : decoder->blocks % CRC_BITS;
    return state_of((uint8_t)decoder->level, blocks * 8 + decoder->shift, decoder->stream_crc);
}

bool mr_bzip2_spot_block(uint64_t recent, mr_bzip2_state *out) {
    for (unsigned shift = 0; shift < 8; shift++) {
        if (MR_LIKELY((recent >> (8 - shift) & MARK_MASK) != BLOCK_MARK)) continue;
        *out = state_of(0, shift, 0);
        return true;
    }
    return false;
}

/* Each block rotates the stream's CRC by a bit, and adds its own. */
void mr_bzip2_complete(mr_bzip2_state *state, mr_bzip2_state entered) {
    if (state->level) return;
    const uint32_t crc = rotate(crc_of(entered), state->shift / 8) ^ crc_of(*state);
    *state = state_of(entered.level, state->shift % 8, crc);
}

void mr_bzip2_enter(mr_bzip2_decoder *decoder, mr_bzip2_state state) {
    decoder->stream_crc = crc_of(state);
    decoder->level = (char)state.level;
    decoder->shift = state.shift % 8;
    decoder->part = MR_BZ_MARK;
}

void mr_bzip2_end(mr_bzip2_decoder *decoder) {
    BZ2_bzDecompressEnd(&decoder->coder);
    mr_buffer_free(&decoder->held);
    mr_buffer_free(&decoder->aligned);
}
