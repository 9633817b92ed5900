/* Each routine turns a block of 64 bytes into a mask with one bit a byte, and then works on masks.
 * Only making the masks differs between the portable and the vector code. */
#include "base/scan.h"

#include "base/vector.h"

#include <utf8proc.h>

enum { BLOCK = 64, MAX_WORDS = 512, CACHED_CODE_POINTS = 0x10000 };
enum {
    MANY_NON_ASCII = 8, /* Fewer bytes than this in a block are sooner decoded one by one. */
    ROW_SIZE = 64,
    FIRST_TAIL = 0x80, /* The lowest byte that continues a character. */
    LEAST_OF_TWO = 0x80,
    LEAST_OF_THREE = 0x800, /* A lower code point in three bytes is overlong. */
};

typedef struct {
    uint64_t letters, non_ascii;
} text_masks;

typedef uint64_t match_fn(const char *block, char byte);
typedef text_masks classify_fn(const char *block);
/* Returns the bytes of any letters among the non-ASCII ones that it can tell quickly. */
typedef uint64_t letters_fn(const char *block, uint64_t non_ascii);

static inline uint64_t match_portable(const char *block, char byte) {
    uint64_t mask = 0;
    for (int i = 0; i < BLOCK; i++) mask |= (uint64_t)(block[i] == byte) << i;
    return mask;
}

static inline text_masks classify_portable(const char *block) {
    text_masks masks = {0, 0};
    for (int i = 0; i < BLOCK; i++) {
        unsigned char byte = (unsigned char)block[i];
        masks.letters |= (uint64_t)((unsigned)(byte | 0x20) - 'a' < 26) << i;
        masks.non_ascii |= (uint64_t)(byte >> 7) << i;
    }
    return masks;
}

/* Returns the block at `offset`. A short last block is copied to `spare` and padded. */
MR_HOT_INLINE const char *block_at(mr_bytes text, size_t offset, char *spare, char padding) {
    if (MR_LIKELY(text.size - offset >= BLOCK)) return text.data + offset;
    memset(spare, padding, BLOCK);
    mr_put_bytes(spare, mr_bytes_after(text, offset));
    return spare;
}

/* Appends the positions of the set bits. It writes in eights, past the last one, because a loop
 * that stops exactly is mispredicted on nearly every block. */
MR_HOT_INLINE size_t list_bits(uint64_t mask, uint32_t base, uint32_t *out) {
    size_t count = (size_t)__builtin_popcountll(mask);
    for (; mask; out += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, mask &= mask - 1)
            out[i] = base + (uint32_t)__builtin_ctzll(mask | (uint64_t)1 << 63);
    }
    return count;
}

MR_HOT_INLINE size_t count_byte(match_fn *match, mr_bytes text, char byte) {
    char spare[BLOCK];
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += BLOCK)
        count += (size_t)__builtin_popcountll(match(block_at(text, at, spare, (char)~byte), byte));
    return count;
}

MR_HOT_INLINE size_t find_bytes(match_fn *match, mr_bytes text, char byte, uint32_t *offsets,
                                size_t capacity) {
    char spare[BLOCK];
    size_t count = 0;
    for (size_t at = 0; at < text.size && count + BLOCK <= capacity; at += BLOCK) {
        uint64_t mask = match(block_at(text, at, spare, (char)~byte), byte);
        count += list_bits(mask, (uint32_t)at, offsets + count);
    }
    return count;
}

typedef enum __attribute__((packed)) { UNKNOWN, LETTER, MARK, OTHER } character_class;

static character_class cache[CACHED_CODE_POINTS]; /* Of valid non-ASCII characters only. */

static character_class class_of(utf8proc_int32_t code) {
    if (code < CACHED_CODE_POINTS && cache[code] != UNKNOWN) return cache[code];
    const utf8proc_category_t category = utf8proc_category(code);
    character_class found = OTHER;
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) found = LETTER;
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) found = MARK;
    if (code < CACHED_CODE_POINTS) cache[code] = found;
    return found;
}

/* The mask of the bytes in which a bit is set. */
static inline uint64_t bit_plane(const char *block, int bit) {
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (int i = 0; i < BLOCK; i += 8)
        mask |= (mr_load64(block + i) >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56 << i;
    return mask;
}

/* Returns the bytes of the cached letters that lie wholly in the block. Masks say where characters
 * of two and of three bytes start, so that no look-up waits for the one before. */
MR_HOT_INLINE uint64_t find_cached_letters(const char *block, uint64_t non_ascii) {
    const uint8_t *bytes = (const uint8_t *)block;
    const uint64_t leads = non_ascii & bit_plane(block, 6), tails = non_ascii & ~leads;
    const uint64_t over_two = bit_plane(block, 5), over_three = bit_plane(block, 4);
    uint64_t twos = 0, threes = 0;
    for (uint64_t rest = leads & ~over_two & tails >> 1; rest; rest &= rest - 1) {
        const uint8_t *at = bytes + __builtin_ctzll(rest);
        twos |= rest & -rest & -(uint64_t)(cache[(at[0] & 31) << 6 | (at[1] & 63)] == LETTER);
    }
    for (uint64_t rest = leads & over_two & ~over_three & tails >> 1 & tails >> 2; rest;
         rest &= rest - 1) {
        const uint8_t *at = bytes + __builtin_ctzll(rest);
        const int code = (at[0] & 15) << 12 | (at[1] & 63) << 6 | (at[2] & 63);
        threes |= rest & -rest & -(uint64_t)((cache[code] == LETTER) & (code >= LEAST_OF_THREE));
    }
    return twos | twos << 1 | threes | threes << 1 | threes << 2;
}

/* Decodes the non-ASCII characters that start in the block at the front of `text`, and marks the
 * letters among them. Returns the masks of the bytes that reach into the next block. */
static text_masks mark_unicode_letters(mr_bytes text, text_masks *masks, uint64_t in_word,
                                       mr_word_scan *scan) {
    text_masks carried = {0, 0};
    for (uint64_t pending = masks->non_ascii; pending;) {
        int at = __builtin_ctzll(pending);
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                                   (utf8proc_ssize_t)text.size - at, &code);
        if (length < 0) scan->invalid = true;
        uint64_t bits = length < 0 ? 1 : ((uint64_t)1 << length) - 1;
        pending &= ~(bits << at);
        carried.non_ascii = bits >> 1 >> (63 - at);
        const character_class kind = length > 0 ? class_of(code) : OTHER;
        const bool follows_word = (masks->letters << 1 | in_word) >> at & 1;
        if (kind == LETTER || (kind == MARK && follows_word && scan->keeps_marks)) {
            masks->letters |= bits << at;
            carried.letters = carried.non_ascii;
        }
    }
    return carried;
}

MR_HOT_INLINE size_t scan_words(classify_fn *classify, letters_fn *find_letters, mr_bytes *rest,
                                mr_bytes *words, size_t capacity, mr_word_scan *scan) {
    const mr_bytes text = *rest;
    uint32_t edges[2 * MAX_WORDS + BLOCK + 8]; /* Where words start and end, in turn. */
    size_t wanted = 2 * MR_MIN(capacity, (size_t)MAX_WORDS), count = 0, at = 0;
    text_masks carried = {0, 0};
    uint64_t in_word = 0;
    char spare[BLOCK];
    for (; at < text.size && count < wanted; at += BLOCK) {
        const char *block = block_at(text, at, spare, ' ');
        text_masks masks = classify(block);
        if (masks.non_ascii) {
            masks.letters |= carried.letters;
            masks.non_ascii &= ~carried.non_ascii;
            if (__builtin_popcountll(masks.non_ascii) >= MANY_NON_ASCII) {
                const uint64_t letters = find_letters(block, masks.non_ascii);
                masks.letters |= letters;
                masks.non_ascii &= ~letters;
            }
            carried = mark_unicode_letters(mr_bytes_after(text, at), &masks, in_word, scan);
        }
        uint64_t changes = masks.letters ^ (masks.letters << 1 | in_word);
        count += list_bits(changes, (uint32_t)at, edges + count);
        in_word = masks.letters >> 63;
    }
    if (at >= text.size && in_word) edges[count++] = (uint32_t)text.size;

    // NOLINTBEGIN(clang-analyzer-core.*): the first `count` edges are set.
    size_t found = MR_MIN(count, wanted) / 2;
    for (size_t i = 0; i < found; i++)
        words[i] = (mr_bytes){text.data + edges[2 * i], edges[2 * i + 1] - edges[2 * i]};
    *rest = mr_bytes_after(text, count < wanted ? text.size : edges[wanted - 1]);
    // NOLINTEND(clang-analyzer-core.*)
    return found;
}

#ifdef MR_VECTOR
MR_VECTOR static inline uint64_t match_vector(const char *block, char byte) {
    return mr_vectors_mask(mr_vectors_equal(mr_vectors_load(block), byte));
}

MR_VECTOR static inline text_masks classify_vector(const char *block) {
    const mr_vectors bytes = mr_vectors_load(block);
    return (text_masks){mr_vectors_mask(mr_vectors_letters(bytes)), mr_vectors_mask(bytes)};
}

/* A row is the 64 characters that differ only in their last byte. This is its longest run of
 * letters, by that byte. `first` is 0 until the row has been looked at. */
typedef struct {
    uint8_t first, count;
} letter_run;

static letter_run longest_run(int row) {
    letter_run best = {FIRST_TAIL, 0};
    for (int i = 0, count = 0; i < ROW_SIZE && row * ROW_SIZE >= LEAST_OF_TWO; i++) {
        count = class_of(row * ROW_SIZE + i) == LETTER ? count + 1 : 0;
        if (count > best.count)
            best = (letter_run){(uint8_t)(FIRST_TAIL + i + 1 - count), (uint8_t)count};
    }
    return best;
}

/* For the first two bytes of a non-ASCII character, which may be malformed. */
static inline letter_run run_of_row(uint8_t lead, uint8_t second) {
    static letter_run runs[CACHED_CODE_POINTS / ROW_SIZE];
    const int of_three = (lead & 15) << 6 | (second & 63);
    const bool is_three =
        (lead >> 4 == 0xe) & (second >> 6 == 2) & (of_three * ROW_SIZE >= LEAST_OF_THREE);
    const int row = (of_three & -(int)is_three) | (lead & 31 & -(int)(lead < 0xe0));
    if (MR_UNLIKELY(!runs[row].first)) runs[row] = longest_run(row);
    return runs[row];
}

/* An alphabet lies in a row or two, so this takes all of a block's letters from one row at a time.
 * It gives up on a script with many rows, such as Han. */
MR_VECTOR static inline uint64_t find_letters_by_rows(const char *block, uint64_t non_ascii) {
    const mr_vectors bytes = mr_vectors_load(block);
    const uint64_t tails = mr_vectors_mask(mr_vectors_within(bytes, FIRST_TAIL, ROW_SIZE));
    uint64_t letters = 0, leads = non_ascii & tails >> 1 & ~tails;
    for (int sparse_rows = 0; leads && sparse_rows < 2;) {
        const uint8_t *at = (const uint8_t *)block + __builtin_ctzll(leads);
        const unsigned has_middle = *at >= 0xe0;
        const letter_run run = run_of_row(at[0], at[1]);
        const uint64_t in_run = mr_vectors_mask(mr_vectors_within(bytes, run.first, run.count));
        const uint64_t in_row =
            match_vector(block, (char)at[0]) &
            (match_vector(block, (char)at[1]) >> 1 | ((uint64_t)has_middle - 1));
        const uint64_t starts = in_row & in_run >> (1 + has_middle);
        letters |= starts * (3 + 4 * has_middle);
        leads &= ~in_row;
        sparse_rows += __builtin_popcountll(starts) < 2;
    }
    if (__builtin_popcountll(non_ascii & ~letters) < MANY_NON_ASCII) return letters;
    return letters | find_cached_letters(block, non_ascii & ~letters);
}

MR_VECTOR static size_t count_byte_vector(mr_bytes text, char byte) {
    return count_byte(match_vector, text, byte);
}

MR_VECTOR static size_t find_bytes_vector(mr_bytes text, char byte, uint32_t *out,
                                          size_t capacity) {
    return find_bytes(match_vector, text, byte, out, capacity);
}

MR_VECTOR static size_t scan_words_vector(mr_bytes *text, mr_bytes *out, size_t capacity,
                                          mr_word_scan *scan) {
    return scan_words(classify_vector, find_letters_by_rows, text, out, capacity, scan);
}

#define DISPATCH(routine, portable, ...)                                                           \
    (mr_cpu_has_vectors() ? routine##_vector(__VA_ARGS__) : routine(portable, __VA_ARGS__))
#else
#define DISPATCH(routine, portable, ...) routine(portable, __VA_ARGS__)
#endif

size_t mr_count_byte(mr_bytes text, char byte) {
    return DISPATCH(count_byte, match_portable, text, byte);
}

size_t mr_find_bytes(mr_bytes text, char byte, uint32_t *offsets, size_t capacity) {
    return DISPATCH(find_bytes, match_portable, text, byte, offsets, capacity);
}

size_t mr_scan_words(mr_bytes *text, mr_bytes *words, size_t capacity, mr_word_scan *scan) {
    if (capacity == 0 || text->size == 0) return 0;
#ifdef MR_VECTOR
    if (mr_cpu_has_vectors()) return scan_words_vector(text, words, capacity, scan);
#endif
    return scan_words(classify_portable, find_cached_letters, text, words, capacity, scan);
}
