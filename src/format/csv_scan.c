/* CSV's syntax is the state machine in `step`, which is also the portable code.
 *
 * The vector code takes each quote in a block to enter or leave quotes, so that a carry-less
 * multiplication gives all the bytes inside. That is right if every quote that enters stands at a
 * field's start and every one that leaves at its end, which two more masks check. Any other block,
 * such as one with the inch mark of `5" pipe`, goes through the state machine. */
#include "format/csv_scan.h"

#include "base/cpu.h"

enum { BLOCK = 64 };

/* A bit for each byte of a block that is outside quotes and ends a field, or a row as well. */
typedef struct {
    uint64_t fields, rows;
} ends;

typedef ends scan_fn(const char *block, mr_row_syntax syntax, mr_csv_state *state);

MR_HOT_INLINE mr_csv_state step(mr_csv_state state, char byte, bool is_end, char escape) {
    switch (state) {
    case MR_CSV_FIELD_START:
        if (byte == '"') return MR_CSV_QUOTED;
        return is_end || byte == ' ' ? MR_CSV_FIELD_START : MR_CSV_BARE;
    case MR_CSV_BARE: return is_end ? MR_CSV_FIELD_START : MR_CSV_BARE;
    case MR_CSV_QUOTED:
        if (byte == '"') return MR_CSV_CLOSED;
        return escape && byte == escape ? MR_CSV_ESCAPED : MR_CSV_QUOTED;
    case MR_CSV_ESCAPED: return MR_CSV_QUOTED;
    case MR_CSV_CLOSED:
    case MR_CSV_TRAILING:
        if (byte == '"' && state == MR_CSV_CLOSED) return MR_CSV_QUOTED;
        if (is_end) return MR_CSV_FIELD_START;
        return byte == ' ' ? MR_CSV_TRAILING : MR_CSV_MALFORMED;
    case MR_CSV_MALFORMED: break;
    }
    return MR_CSV_MALFORMED;
}

static ends scan_bytes(mr_bytes block, mr_row_syntax syntax, mr_csv_state *state) {
    ends found = {0};
    mr_csv_state now = *state;
    for (size_t i = 0; i < block.size; i++) {
        const char byte = block.data[i];
        const bool ends_row = byte == '\n' || (byte == '\r' && syntax.quotes);
        const bool is_end = ends_row || mr_is_separator(syntax, byte);
        if (syntax.quotes) now = step(now, byte, is_end, syntax.escape);
        if (!is_end || now != MR_CSV_FIELD_START) continue;
        found.fields |= (uint64_t)1 << i;
        found.rows |= (uint64_t)ends_row << i;
    }
    *state = now;
    return found;
}

static ends scan_block(const char *block, mr_row_syntax syntax, mr_csv_state *state) {
    return scan_bytes((mr_bytes){block, BLOCK}, syntax, state);
}

MR_HOT_INLINE ends scan_at(scan_fn *scan, mr_bytes text, size_t at, mr_row_syntax syntax,
                           mr_csv_state *state) {
    if (MR_LIKELY(text.size - at >= BLOCK)) return scan(text.data + at, syntax, state);
    mr_csv_state copy = *state; /* So that the caller's can stay in a register. */
    const ends found = scan_bytes(mr_bytes_after(text, at), syntax, &copy);
    *state = copy;
    return found;
}

MR_HOT_INLINE size_t after_highest(uint64_t bits) {
    return BLOCK - (size_t)__builtin_clzll(bits);
}

MR_HOT_INLINE size_t scan_text(scan_fn *scan, mr_bytes text, mr_row_syntax syntax,
                               mr_csv_state *state) {
    mr_csv_state now = *state;
    size_t size = 0;
    for (size_t at = 0; at < text.size && now != MR_CSV_MALFORMED; at += BLOCK) {
        const ends found = scan_at(scan, text, at, syntax, &now);
        if (found.rows) size = at + after_highest(found.rows);
    }
    *state = now;
    return size;
}

/* The number of bits varies from block to block, so a loop over just those would be mispredicted.
 * These two write several at a time, and the next block overwrites the surplus. */
MR_HOT_INLINE void put_starts(uint32_t *to, uint64_t fields, uint32_t base) {
    do {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++, fields &= fields - 1)
            *to++ = base + (fields ? (uint32_t)__builtin_ctzll(fields) : BLOCK);
    } while (fields);
}

MR_HOT_INLINE void put_firsts(uint32_t *to, ends found, uint32_t base) {
    uint64_t rows = found.rows;
    do {
#pragma GCC unroll 6
        for (int i = 0; i < 6; i++, rows &= rows - 1)
            *to++ = base + (uint32_t)__builtin_popcountll(found.fields & (rows ^ (rows - 1)));
    } while (rows);
}

MR_HOT_INLINE void mark_rows(scan_fn *scan, mr_bytes text, mr_row_syntax syntax, size_t most,
                             mr_row_marks *marks) {
    mr_csv_state state = MR_CSV_FIELD_START;
    size_t fields = 0, rows = 0;
    marks->starts[0] = marks->firsts[0] = 0;
    for (size_t at = 0; at < text.size && rows < most && fields < MR_MAX_MARKS; at += BLOCK) {
        const ends found = scan_at(scan, text, at, syntax, &state);
        if (!found.fields) continue;
        put_starts(marks->starts + fields + 1, found.fields, (uint32_t)at + 1);
        put_firsts(marks->firsts + rows + 1, found, (uint32_t)fields);
        fields += (size_t)__builtin_popcountll(found.fields);
        rows += (size_t)__builtin_popcountll(found.rows);
    }
    marks->rows = MR_MIN(rows, most);
}

#ifdef MR_HAVE_AVX2
MR_AVX2 MR_HOT_INLINE uint64_t bits_of(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

MR_AVX2 MR_HOT_INLINE uint64_t find(const char *block, char byte) {
    const __m256i wanted = _mm256_set1_epi8(byte);
    return bits_of(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)block), wanted),
                   _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(block + 32)), wanted));
}

/* Each bit becomes the parity of the bits up to it. */
MR_AVX2 MR_HOT_INLINE uint64_t running_parity(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

MR_AVX2 MR_HOT_INLINE ends scan_block_avx2(const char *block, mr_row_syntax syntax,
                                           mr_csv_state *state) {
    uint64_t rows = find(block, '\n'), fields = find(block, syntax.separator);
    if (syntax.blanks) fields |= find(block, '\t');
    if (!syntax.quotes) return (ends){fields | rows, rows};
    rows |= find(block, '\r');
    fields |= rows;

    const mr_csv_state before = *state;
    const uint64_t quotes = find(block, '"');
    const uint64_t inside = running_parity(quotes) ^ -(uint64_t)(before == MR_CSV_QUOTED);
    const uint64_t closing = quotes & ~inside;
    const uint64_t after_closing = closing << 1 | (before == MR_CSV_CLOSED);
    const uint64_t may_open = fields << 1 | (before == MR_CSV_FIELD_START) | after_closing;
    uint64_t odd = (quotes & inside & ~may_open) | (after_closing & ~(fields | quotes));
    if (syntax.escape) odd |= find(block, syntax.escape) & inside;
    /* After a last byte that is a space, the state is that after the byte before it. */
    const int last = BLOCK - 1 - (block[BLOCK - 1] == ' ' && syntax.separator != ' ');
    const unsigned is_inside = (unsigned)(inside >> (BLOCK - 1));
    odd |= (block[last] == ' ') & (syntax.separator != ' ') & !is_inside;
    if (MR_UNLIKELY(odd || before == MR_CSV_ESCAPED || before >= MR_CSV_TRAILING)) {
        mr_csv_state copy = before;
        const ends found = scan_block(block, syntax, &copy);
        *state = copy;
        return found;
    }
    static const uint8_t AFTER[2][2][2] = {
        {{MR_CSV_BARE, MR_CSV_FIELD_START}, {MR_CSV_CLOSED}},
        {{MR_CSV_QUOTED, MR_CSV_QUOTED}, {MR_CSV_QUOTED}},
    };
    *state = AFTER[is_inside][closing >> (BLOCK - 1)][fields >> last & 1];
    return (ends){fields & ~inside, rows & ~inside};
}

MR_AVX2 static size_t scan_text_avx2(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state) {
    return scan_text(scan_block_avx2, text, syntax, state);
}

MR_AVX2 static void mark_rows_avx2(mr_bytes text, mr_row_syntax syntax, size_t most,
                                   mr_row_marks *marks) {
    mark_rows(scan_block_avx2, text, syntax, most, marks);
}
#endif

static size_t scan_all(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state) {
#ifdef MR_HAVE_AVX2
    if (mr_cpu_has_avx2()) return scan_text_avx2(text, syntax, state);
#endif
    return scan_text(scan_block, text, syntax, state);
}

/* Up to the first quote there is nothing to follow: only the last line there matters, and inside
 * quotes, nothing. */
size_t mr_csv_scan(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state) {
    assert(syntax.quotes);
    const char *quote = memchr(text.data, '"', text.size);
    const size_t plain = quote ? (size_t)(quote - text.data) : text.size;
    const char *newline = *state <= MR_CSV_BARE ? memrchr(text.data, '\n', plain) : NULL;
    const size_t rows = newline ? (size_t)(newline + 1 - text.data) : 0;
    if (newline) *state = MR_CSV_FIELD_START;
    const size_t skipped = *state == MR_CSV_QUOTED && !syntax.escape ? plain : rows;
    const size_t more = scan_all(mr_bytes_after(text, skipped), syntax, state);
    return more > 0 ? skipped + more : rows;
}

size_t mr_csv_last_field(mr_bytes rows, mr_row_syntax syntax) {
    mr_csv_state state = MR_CSV_FIELD_START;
    size_t start = 0;
    for (size_t at = 0; at < rows.size && state != MR_CSV_MALFORMED; at += BLOCK) {
        const ends found = scan_at(scan_block, rows, at, syntax, &state);
        if (found.fields) start = at + after_highest(found.fields);
    }
    return start;
}

void mr_mark_rows(mr_bytes text, mr_row_syntax syntax, size_t most, mr_row_marks *marks) {
    assert(most <= MR_MAX_ROWS && text.size < UINT32_MAX);
#ifdef MR_HAVE_AVX2
    if (mr_cpu_has_avx2()) {
        mark_rows_avx2(text, syntax, most, marks);
        return;
    }
#endif
    mark_rows(scan_block, text, syntax, most, marks);
}
