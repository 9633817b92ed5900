#include "parquet/page_sizes.h"

enum { SMALL_CHUNK_SIZE = 512 * MR_KIB, NEXT_FIELD_IS_I32 = 0x15, HEADER_START_SIZE = 18 };

typedef struct {
    uint64_t encoded, stored;
} page_size;

/* Reads a field of Thrift's compact protocol, and returns the byte after it; or NULL. */
static const uint8_t *take_number(const uint8_t *at, uint64_t *out) {
    if (!at || *at++ != NEXT_FIELD_IS_I32) return NULL;
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 35; shift += 7) {
        zigzag |= (uint64_t)(*at & 0x7f) << shift;
        *out = zigzag >> 1;
        if (!(*at++ & 0x80)) return at;
    }
    return NULL;
}

/* A header starts with the page's type and its two sizes. Failing that, the page is `whole`. */
static page_size measure_page(mr_parquet_source *source, uint64_t offset, page_size whole) {
    uint8_t header[HEADER_START_SIZE];
    uint64_t type;
    page_size page;
    if (!source || whole.encoded <= SMALL_CHUNK_SIZE || offset > source->size ||
        source->size - offset < sizeof header ||
        !source->read(source, offset, sizeof header, header) ||
        !take_number(take_number(take_number(header, &type), &page.encoded), &page.stored))
        return whole;
    return (page_size){MR_MIN(page.encoded, whole.encoded), MR_MIN(page.stored, whole.stored)};
}

/* A dictionary is held decoded too. Once it is full, later pages are about as large as it. A buffer
 * that grows for a slightly larger page is there twice for a moment. */
uint64_t mr_chunk_memory(const mr_parquet_chunk *chunk, mr_parquet_source *source) {
    const page_size whole = {MR_MIN(chunk->encoded, (uint64_t)INT32_MAX), chunk->stored};
    page_size page = measure_page(source, chunk->first_page, whole), dictionary = {0};
    if (chunk->has_dictionary) dictionary = measure_page(source, chunk->dictionary_page, whole);
    page.encoded = MR_MAX(page.encoded, dictionary.encoded);
    page.stored = MR_MAX(page.stored, dictionary.stored);
    const uint64_t buffers = page.encoded + page.stored;
    return dictionary.encoded +
           (whole.encoded > page.encoded + page.encoded / 2 ? 2 * buffers : buffers);
}
