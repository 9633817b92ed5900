/* Finds where a bzip2 block, a zstd frame or a gzip member seems to start, from anywhere in a file.
 * Its mark can occur by chance, so only decoding from the file's start up to there can prove it. */
#pragma once

#include "codec/codec.h"

/* Sets *skipped to how many bytes of `stored` come before the first such place, or to `limit` if
 * it is not among the first `limit`. Appends the state with which a decompressor resumes there. */
mr_status mr_find_block(mr_stream *stored, mr_compression codec, uint64_t limit, uint64_t *skipped,
                        mr_buffer *state, mr_error *err);

/* A decompressor that resumed at a found block knows nothing of the stream before it. Completes a
 * state that it saved, given the whole state of that block. */
void mr_complete_state(mr_compression codec, uint8_t *state, size_t size, mr_bytes at_start);
