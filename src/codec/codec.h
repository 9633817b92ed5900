/* gzip, zstd, bzip2 and xz. */
#pragma once

#include "base/file.h"
#include "base/stream.h"

/* The same numbers as the Codec of a job's description. */
typedef enum { MR_PLAIN, MR_GZIP, MR_ZSTD, MR_BZIP2, MR_XZ } mr_compression;

/* "gzip" and ".gz"; both empty for MR_PLAIN. */
const char *mr_compression_name(mr_compression codec);
const char *mr_compression_suffix(mr_compression codec);
/* These give MR_PLAIN if nothing matches. */
mr_compression mr_compression_by_suffix(const char *path);
mr_compression mr_compression_by_content(mr_bytes first_bytes);

/* Decodes every member of `source`, and allows NUL padding after each. Damage is MR_BAD_FILE, and
 * needing more than `memory_limit` MR_BAD_INPUT. A window counts only as far as it is filled. */
mr_stream *mr_decompress(mr_stream *source, mr_compression codec, uint64_t memory_limit);
/* The memory that a decompressor would need for a long member like the one that it is in. */
uint64_t mr_decompressor_window(mr_stream *stream);

/* Call order: new, write (any number, the last with `last`), free. */
typedef struct mr_compressor mr_compressor;
enum { MR_COMPRESSOR_MEMORY = 10 * MR_MIB };
mr_compressor *mr_compressor_new(mr_compression codec);
mr_status mr_compressor_write(mr_compressor *self, mr_bytes bytes, bool last, mr_file *file,
                              mr_error *err);
/* Accepts NULL. */
void mr_compressor_free(mr_compressor *self);
