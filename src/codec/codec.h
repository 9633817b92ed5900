/* gzip, zstd, bzip2, xz, LZ4 frames, and the zlib streams that Hadoop names .deflate. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "base/stream.h"

/* The same numbers as the Codec of a job's description. */
typedef enum { MR_PLAIN, MR_GZIP, MR_ZSTD, MR_BZIP2, MR_XZ, MR_LZ4, MR_DEFLATE } mr_compression;

/* "gzip" and ".gz"; both empty for MR_PLAIN. */
const char *mr_compression_name(mr_compression codec);
const char *mr_compression_suffix(mr_compression codec);
/* The codec whose suffix ends the path, in lower case; else MR_PLAIN. */
mr_compression mr_compression_by_suffix(const char *path);
/* The path less any codec's suffix, in any case. *codec is set to that codec, or to MR_PLAIN. */
mr_bytes mr_without_codec_suffix(mr_bytes path, mr_compression *codec);
/* The codec whose data starts so; else MR_PLAIN. Nothing marks MR_DEFLATE for certain. */
mr_compression mr_compression_by_content(mr_bytes first_bytes);

/* Decodes every member of `source`, and allows NUL padding after each. Damage is MR_BAD_FILE, and
 * needing more than `memory_limit` MR_BAD_INPUT. A window counts only as far as it is filled. */
mr_stream *mr_decompress(mr_stream *source, mr_compression codec, uint64_t memory_limit);
/* The memory that a decompressor would need for a long member like the one that it is in. */
uint64_t mr_decompressor_window(mr_stream *stream);

/* Where a decompressor stands, after a read. One read gives bytes of just one member, and may ask
 * for as few as one. Here a block of bzip2 or xz counts as a member. */
typedef struct {
    uint64_t taken;        /* How many bytes of its source it has used. */
    uint64_t member_start; /* Where in the source its latest member starts, */
    uint64_t member_size;  /* and how much of that one's content it has given. */
} mr_decoder_place;
mr_decoder_place mr_decompressor_place(mr_stream *stream);
/* Appends what another would need to go on from `taken`, as it can between members and anywhere in
 * gzip. Otherwise it returns false, and appends what is needed at `member_start`. */
bool mr_decompressor_save(mr_stream *stream, mr_buffer *state);
/* Tells a new decompressor that its source starts where that state was saved. Returns false if the
 * state is damaged, or another version of the library's. */
bool mr_decompressor_resume(mr_stream *stream, mr_bytes state);

/* Writes any codec but MR_DEFLATE.
 * Call order: new, write (any number, the last with `last`), free. */
typedef struct mr_compressor mr_compressor;
enum { MR_COMPRESSOR_MEMORY = 10 * MR_MIB };
mr_compressor *mr_compressor_new(mr_compression codec);
mr_status mr_compressor_write(mr_compressor *self, mr_bytes bytes, bool last, mr_file *file,
                              mr_error *err);
/* Accepts NULL. */
void mr_compressor_free(mr_compressor *self);
