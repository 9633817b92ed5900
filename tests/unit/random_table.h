/* Random CSV text. */
#pragma once

#include "support.h"

#include "format/chunk.h"

#define PICK(pieces) mr_str((pieces)[random_below(MR_COUNT(pieces))])

/* A copy with the padding that a chunk has. */
static inline mr_bytes finish_text(mr_buffer *text) {
    char *copy = temp_memory(text->size + MR_CHUNK_PADDING);
    memset(mr_put_bytes(copy, mr_buffer_bytes(text)), 0, MR_CHUNK_PADDING);
    const mr_bytes bytes = {copy, text->size};
    mr_buffer_free(text);
    return bytes;
}

/* Well-formed rows of a few widths, with one odd field in `rarity`. */
static inline mr_bytes random_table(size_t rows, size_t rarity) {
    static const char *const USUAL[] = {"a", "12.5", "", "two words", "\"q\"", "\"a,b\""};
    static const char *const ODD[] = {"\"\"",    "\"l\nm\"", "\"\r\n\"", "\"x\"\"y\"", "5\" pipe",
                                      " \"s\" ", "  ",       "\t",       "\"\n\"",     "\"\\\\\"",
                                      "\1",      "NA",       "\",\n,\"", "b\""};
    static const char *const ENDS[] = {"\n", "\n", "\n", "\r\n", "\n\n"};
    mr_buffer text = {0};
    for (size_t row = 0; row < rows; row++) {
        const size_t width = random_below(rarity) ? 3 : 1 + random_below(5);
        for (size_t i = 0; i < width; i++) {
            if (i > 0) mr_buffer_append(&text, mr_str(","));
            mr_buffer_append(&text, random_below(rarity) ? PICK(USUAL) : PICK(ODD));
        }
        if (row + 1 < rows || random_below(2)) mr_buffer_append(&text, PICK(ENDS));
    }
    return finish_text(&text);
}
