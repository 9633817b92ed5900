#include "codec/xz.h"

#include "base/memory.h"

#include <stdlib.h>

enum { MAX_INDEX_SIZE = MR_MIB };

/* Returns whether `header` now has `size` bytes, which the next call replaces. */
static bool gather(mr_xz_decoder *self, size_t size) {
    lzma_stream *coder = &self->coder;
    const size_t taken = MR_MIN(size - self->gathered, coder->avail_in);
    memcpy(self->header + self->gathered, coder->next_in, taken);
    coder->next_in += taken;
    coder->avail_in -= taken;
    self->gathered += taken;
    if (self->gathered < size) return false;
    self->gathered = 0;
    return true;
}

static lzma_ret read_header(mr_xz_decoder *self) {
    if (!gather(self, LZMA_STREAM_HEADER_SIZE)) return LZMA_OK;
    self->sizes = mr_allocated(lzma_index_hash_init(self->sizes, NULL));
    self->part = MR_XZ_BLOCK_HEADER;
    return lzma_stream_header_decode(&self->flags, self->header);
}

static lzma_ret start_index(mr_xz_decoder *self) {
    self->part = MR_XZ_INDEX;
    return self->sizes ? LZMA_OK : lzma_index_decoder(&self->coder, &self->index, UINT64_MAX);
}

static lzma_ret read_block_header(mr_xz_decoder *self) {
    if (self->coder.avail_in == 0) return LZMA_OK;
    const uint8_t first = self->gathered > 0 ? *self->header : *self->coder.next_in;
    if (first == 0) return start_index(self);
    const uint32_t size = lzma_block_header_size_decode(first);
    if (!gather(self, size)) return LZMA_OK;
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    self->block = (lzma_block){.header_size = size, .check = self->flags.check, .filters = filters};
    lzma_ret code = lzma_block_header_decode(&self->block, NULL, self->header);
    if (code == LZMA_OK) {
        self->window = lzma_raw_decoder_memusage(filters);
        code = lzma_block_decoder(&self->coder, &self->block);
        for (size_t i = 0; filters[i].id != LZMA_VLI_UNKNOWN; i++) free(filters[i].options);
    }
    self->block.filters = NULL;
    self->part = MR_XZ_BLOCK;
    return code;
}

static lzma_ret read_block(mr_xz_decoder *self) {
    const lzma_ret code = lzma_code(&self->coder, LZMA_RUN);
    if (code != LZMA_STREAM_END) return code;
    self->part = MR_XZ_BLOCK_HEADER;
    if (!self->sizes) return LZMA_OK;
    return lzma_index_hash_append(self->sizes, lzma_block_unpadded_size(&self->block),
                                  self->block.uncompressed_size);
}

static lzma_ret read_index(mr_xz_decoder *self) {
    lzma_stream *coder = &self->coder;
    if (coder->avail_in == 0) return LZMA_OK;
    size_t taken = 0;
    const lzma_ret code =
        self->sizes ? lzma_index_hash_decode(self->sizes, coder->next_in, &taken, coder->avail_in)
                    : lzma_code(coder, LZMA_RUN);
    coder->next_in += taken;
    coder->avail_in -= taken;
    if (code != LZMA_STREAM_END) return code;
    self->flags.backward_size =
        self->sizes ? lzma_index_hash_size(self->sizes) : lzma_index_size(self->index);
    self->part = MR_XZ_FOOTER;
    return LZMA_OK;
}

static lzma_ret read_footer(mr_xz_decoder *self) {
    if (!gather(self, LZMA_STREAM_HEADER_SIZE)) return LZMA_OK;
    lzma_stream_flags footer;
    self->part = MR_XZ_HEADER;
    const bool agrees = lzma_stream_footer_decode(&footer, self->header) == LZMA_OK &&
                        lzma_stream_flags_compare(&self->flags, &footer) == LZMA_OK;
    return agrees ? LZMA_STREAM_END : LZMA_DATA_ERROR;
}

lzma_ret mr_xz_step(mr_xz_decoder *decoder) {
    switch (decoder->part) {
    case MR_XZ_HEADER: return read_header(decoder);
    case MR_XZ_BLOCK_HEADER: return read_block_header(decoder);
    case MR_XZ_BLOCK: return read_block(decoder);
    case MR_XZ_INDEX: return read_index(decoder);
    case MR_XZ_FOOTER: break;
    }
    return read_footer(decoder);
}

bool mr_xz_is_between_blocks(const mr_xz_decoder *decoder) {
    return decoder->part == MR_XZ_BLOCK_HEADER && decoder->gathered == 0;
}

void mr_xz_enter(mr_xz_decoder *decoder, uint8_t check) {
    decoder->flags.check = (lzma_check)check;
    decoder->part = MR_XZ_BLOCK_HEADER;
}

void mr_xz_end(mr_xz_decoder *decoder) {
    lzma_end(&decoder->coder);
    lzma_index_hash_end(decoder->sizes, NULL);
    lzma_index_end(decoder->index, NULL);
}

/* Gives NULL if the index that ends at `end` cannot be read. */
static lzma_index *load_index(mr_read_at_fn *read_at, const void *file, uint64_t end,
                              uint64_t size) {
    if (size > end || size > MAX_INDEX_SIZE) return NULL;
    uint8_t *bytes = mr_resize(NULL, size, 1);
    lzma_index *index = NULL;
    uint64_t memory = UINT64_MAX;
    size_t taken = 0;
    if (read_at(file, end - size, bytes, size) &&
        lzma_index_buffer_decode(&index, &memory, NULL, bytes, &taken, size) != LZMA_OK)
        index = NULL;
    free(bytes);
    return index;
}

bool mr_list_xz_blocks(mr_read_at_fn *read_at, const void *file, uint64_t file_size,
                       mr_member_search *search) {
    uint8_t footer[LZMA_STREAM_HEADER_SIZE];
    lzma_stream_flags flags;
    if (file_size < sizeof footer ||
        !read_at(file, file_size - sizeof footer, footer, sizeof footer) ||
        lzma_stream_footer_decode(&flags, footer) != LZMA_OK)
        return false;
    lzma_index *index = load_index(read_at, file, file_size - sizeof footer, flags.backward_size);
    const bool is_whole = index && lzma_index_file_size(index) == file_size;
    if (is_whole) {
        lzma_index_iter at;
        lzma_index_iter_init(&at, index);
        for (bool wants_more = true;
             wants_more && !lzma_index_iter_next(&at, LZMA_INDEX_ITER_NONEMPTY_BLOCK);)
            wants_more = mr_member_search_add(search, at.block.compressed_file_offset,
                                              at.block.uncompressed_size);
        search->state = (uint8_t)flags.check;
    }
    lzma_index_end(index, NULL);
    return is_whole;
}
