#include "task/sieve.h"

static bool meets_window(const mr_sieve *sieve, size_t size) {
    const uint64_t phase = sieve->position % sieve->spacing;
    return phase < sieve->width || phase + size > sieve->spacing;
}

static void pass(mr_sieve *sieve, mr_chunk *chunk, size_t size) {
    sieve->position += size;
    chunk->offset += size;
    chunk->bytes = mr_bytes_after(chunk->bytes, size);
}

/* Passes the records at the front that are in a window, or those that are not. */
static void pass_records(mr_sieve *sieve, const mr_format_spec *format, mr_chunk *chunk,
                         bool in_window) {
    while (chunk->bytes.size > 0) {
        size_t size = mr_record_extent(format, chunk->bytes, true);
        if (size == 0) size = chunk->bytes.size;
        if (meets_window(sieve, size) != in_window) return;
        pass(sieve, chunk, size);
    }
}

bool mr_sieve_take(mr_sieve *sieve, const mr_format_spec *format, mr_chunk *chunk, mr_chunk *out) {
    if (!meets_window(sieve, chunk->bytes.size)) pass(sieve, chunk, chunk->bytes.size);
    pass_records(sieve, format, chunk, false);
    *out = *chunk;
    pass_records(sieve, format, chunk, true);
    out->bytes.size -= chunk->bytes.size;
    return out->bytes.size > 0;
}
