/* Reads a text as words in lower case, and hashes each. White space and control codes separate
 * words. In a script that is written without spaces, each character is a word. Bytes that are not
 * UTF-8 stand for themselves.
 *
 * The text is first folded, a piece at a time, into a form in which only a byte up to ' ' ends a
 * word. The ends can then be found 64 bytes at a time, with no branch for each byte. */
#pragma once

#include <millrace.h>

#include "buffer.h"

#include <utf8proc.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    PIECE_SIZE = 2048,
    MAX_FOLDED_SIZE = 2 * PIECE_SIZE + 16, /* No character more than doubles. */
    MAX_PIECE_WORDS = MAX_FOLDED_SIZE / 2 + 1,
    BLOCK_SIZE = 64
};

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

typedef struct {
    mr_bytes rest; /* What is still to be read. */
    buffer folded; /* Between calls, the start of a word that goes on in `rest`. */
    uint64_t hashes[MAX_PIECE_WORDS];
    size_t count;
} word_reader;

static inline bool is_written_without_spaces(int32_t code) {
    static const struct {
        int32_t first, last;
    } SCRIPTS[] = {
        {0x0E00, 0x0FFF},   /* Thai, Lao and Tibetan */
        {0x1000, 0x109F},   /* Myanmar */
        {0x1780, 0x17FF},   /* Khmer */
        {0x1950, 0x1AAF},   /* The Tai scripts */
        {0x1B00, 0x1B7F},   /* Balinese */
        {0x2E80, 0x312F},   /* Radicals, CJK punctuation, kana and Bopomofo */
        {0x3190, 0xA4CF},   /* Han and Yi */
        {0xA980, 0xA9DF},   /* Javanese */
        {0xF900, 0xFAFF},   /* Han, for compatibility */
        {0xFF61, 0xFF9F},   /* Half-width kana */
        {0x20000, 0x3FFFF}, /* Rare Han */
    };
    for (size_t i = 0; i < sizeof SCRIPTS / sizeof *SCRIPTS && code >= SCRIPTS[i].first; i++)
        if (code <= SCRIPTS[i].last) return true;
    return false;
}

static inline bool is_white_space(int32_t code) {
    if (code < 0x80) return code <= ' ';
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
}

/* Folds the character at *from, moves past it, and returns the end of what it wrote. */
static inline char *fold_character(const char **from, const char *end, char *to) {
    enum { FINAL_SIGMA = 0x3C2, SIGMA = 0x3C3 };
    int32_t code;
    const ptrdiff_t size = utf8proc_iterate((const uint8_t *)*from, end - *from, &code);
    if (size < 0) {
        *to = *(*from)++;
        return to + 1;
    }
    *from += size;
    if (is_white_space(code)) {
        *to = ' ';
        return to + 1;
    }
    const bool stands_alone = is_written_without_spaces(code);
    if (stands_alone) *to++ = ' ';
    to += utf8proc_encode_char(code == FINAL_SIGMA ? SIGMA : utf8proc_tolower(code), (uint8_t *)to);
    if (stands_alone) *to++ = ' ';
    return to;
}

/* The first byte is the lowest. */
static inline uint64_t load_eight(const char *from) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bytes are loaded lowest first");
    uint64_t eight;
    memcpy(&eight, from, sizeof eight);
    return eight;
}

/* Of eight ASCII characters. */
static inline uint64_t lower_eight(uint64_t eight) {
    const uint64_t from_a = eight + EACH_BYTE(0x80 - 'A'), past_z = eight + EACH_BYTE(0x7F - 'Z');
    return eight | (from_a & ~past_z & EACH_BYTE(0x80)) >> 2;
}

/* Folds about PIECE_SIZE bytes off the front of `text`, and returns the end of what it wrote. */
static inline char *fold_piece(mr_bytes *text, char *to) {
    const char *from = text->data, *end = from + text->size;
    const char *stop = text->size > PIECE_SIZE ? from + PIECE_SIZE : end;
    while (from < stop) {
        if (end - from >= 8 && !(load_eight(from) & EACH_BYTE(0x80))) {
            const uint64_t eight = lower_eight(load_eight(from));
            memcpy(to, &eight, sizeof eight);
            from += 8;
            to += 8;
        } else {
            to = fold_character(&from, end, to);
        }
    }
    *text = (mr_bytes){from, (size_t)(end - from)};
    return to;
}

/* A bit for each byte of a block that is ' ' or below. */
static inline uint64_t find_spaces(const char *block) {
    uint64_t in_words = 0;
    for (int i = 0; i < BLOCK_SIZE; i += 8) {
        const uint64_t eight = load_eight(block + i);
        const uint64_t above = ((eight & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F - ' ')) | eight;
        in_words |= ((above & EACH_BYTE(0x80)) * UINT64_C(0x0002040810204081)) >> 56 << i;
    }
    return ~in_words;
}

/* Hashes the words that end in the next piece of `rest`, which must not be empty. */
static inline int read_words(mr_task *task, word_reader *reader) {
    buffer *folded = &reader->folded;
    if (reserve(task, folded, folded->size + MAX_FOLDED_SIZE + 1 + BLOCK_SIZE)) return 1;
    char *word = folded->data, *block = word + folded->size;
    char *end = fold_piece(&reader->rest, block);
    if (reader->rest.size == 0) *end++ = ' ';
    memset(end, 'x', BLOCK_SIZE);

    size_t count = 0;
    for (; block < end; block += BLOCK_SIZE) {
        for (uint64_t spaces = find_spaces(block); spaces; spaces &= spaces - 1) {
            char *space = block + __builtin_ctzll(spaces);
            if (space > word) reader->hashes[count++] = XXH3_64bits(word, (size_t)(space - word));
            word = space + 1;
        }
    }
    reader->count = count;
    folded->size = (size_t)(end - word);
    if (word > folded->data) memmove(folded->data, word, folded->size);
    return 0;
}
