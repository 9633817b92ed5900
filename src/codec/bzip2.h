/* Decodes bzip2 a block at a time, so that decoding can start at any block.
 *
 * Blocks start at any bit, and libbz2 can only start at a stream. So the decoder finds the mark
 * that follows a block, and gives libbz2 that block as a stream of its own. A mark can also occur
 * by chance within a block. libbz2 then asks for more, and is given the bits up to the next. */
#pragma once

#include "base/buffer.h"

#include <bzlib.h>

typedef enum { MR_BZ_HEADER, MR_BZ_MARK, MR_BZ_BLOCK, MR_BZ_CONTENT } mr_bzip2_part;

/* Starts zeroed. */
typedef struct {
    mr_bzip2_part part;
    bz_stream coder;
    char level;       /* '1' to '9', or 0 if it has not seen this stream's start. */
    mr_buffer held;   /* Input that has been taken, from the byte in which this part starts. */
    unsigned shift;   /* How many bits of that byte come before it. */
    uint64_t end_bit; /* In `held`, of the latest mark that was found after the block's own. */
    size_t fed;       /* How many bytes of the block libbz2 has had. */
    mr_buffer aligned;
    uint32_t stream_crc; /* Of the blocks before this one, as far as it has seen them, */
    unsigned blocks;     /* and how many those are. */
} mr_bzip2_decoder;

/* What a decoder needs in order to start at a block. With no level it is partial: the CRC covers
 * only the blocks that a decoder has seen, and the high five bits of `shift` count those. */
typedef struct {
    uint8_t level, shift, stream_crc[4];
} mr_bzip2_state;

/* Works on one part of a stream, taking from *input and giving to *output, whose *room goes down.
 * Returns a code of libbz2's. After BZ_STREAM_END it is ready for another stream. */
int mr_bzip2_step(mr_bzip2_decoder *decoder, mr_bytes *input, char **output, size_t *room);
/* The state for its current block, which starts in the first byte that it holds. */
mr_bzip2_state mr_bzip2_save(const mr_bzip2_decoder *decoder);
/* Makes a new decoder expect that block. */
void mr_bzip2_enter(mr_bzip2_decoder *decoder, mr_bzip2_state state);
/* Whether a block's mark starts in the first of the seven low bytes of `recent`. If so, gives a
 * partial state, from which a decoder checks each block's CRC but not that stream's. */
bool mr_bzip2_spot_block(uint64_t recent, mr_bzip2_state *out);
/* Makes a state whole, given the whole state of the block at which its decoder entered. */
void mr_bzip2_complete(mr_bzip2_state *state, mr_bzip2_state entered);
/* Frees what it holds. */
void mr_bzip2_end(mr_bzip2_decoder *decoder);
