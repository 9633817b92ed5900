/* Decodes the .xz format a block at a time, so that decoding can start at any block. */
#pragma once

#include "base/buffer.h"
#include "codec/members.h"

#include <lzma.h>

typedef enum {
    MR_XZ_HEADER,
    MR_XZ_BLOCK_HEADER,
    MR_XZ_BLOCK,
    MR_XZ_INDEX,
    MR_XZ_FOOTER
} mr_xz_part;

/* Starts zeroed. The caller sets the input and output of `coder` before each step. */
typedef struct {
    lzma_stream coder;
    mr_xz_part part;
    lzma_stream_flags flags;
    lzma_block block;
    lzma_index_hash *sizes; /* Of the stream's blocks, unless it was entered in the middle. */
    lzma_index *index;
    uint64_t window; /* The memory that the latest block may need. */
    size_t gathered;
    uint8_t header[LZMA_BLOCK_HEADER_SIZE_MAX];
} mr_xz_decoder;

/* Works on one part of a stream. Gives LZMA_STREAM_END at the stream's end, and is then ready for
 * another. */
lzma_ret mr_xz_step(mr_xz_decoder *decoder);
/* Whether the next byte starts a block, or else the index that follows the last. */
bool mr_xz_is_between_blocks(const mr_xz_decoder *decoder);
/* Makes a new decoder expect a block, of a stream that has this kind of check. */
void mr_xz_enter(mr_xz_decoder *decoder, uint8_t check);
/* Frees what it holds. */
void mr_xz_end(mr_xz_decoder *decoder);

/* Reads exactly `size` bytes of a file, and returns whether it could. */
typedef bool mr_read_at_fn(const void *file, uint64_t offset, void *into, size_t size);
/* Lists the blocks of a file by its index. Returns false unless it is just one intact stream. */
bool mr_list_xz_blocks(mr_read_at_fn *read_at, const void *file, uint64_t file_size,
                       mr_member_search *search);
