/* Keys made of cells: see mr_make_key in millrace.h.
 *
 * A zero byte stands between cells. A byte of text up to LF becomes 2 and a letter, which keeps
 * the order. A cell that is not text ends in 1 and its kind. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

/* Whether a cell of this kind is marked as such in a key. */
static inline bool mr_key_marks_kind(mr_cell_kind kind, bool is_typed) {
    return kind >= MR_CELL_NULL || (is_typed && (kind == MR_CELL_NUMBER || kind == MR_CELL_JSON));
}

/* Whether text stands for itself in a key. MR_CELL_PADDING bytes after it must be readable. */
MR_HOT_INLINE bool mr_key_text_is_plain(mr_bytes text) {
#ifdef __SSE2__
    /* Lengths vary, so a loop over just the text would be mispredicted. */
    if (MR_LIKELY(text.size < MR_CELL_PADDING)) {
        const __m128i front = _mm_loadu_si128((const void *)text.data), zero = _mm_setzero_si128();
        const __m128i back = _mm_loadu_si128((const void *)(text.data + 16)),
                      lf = _mm_set1_epi8('\n');
        const int front_low = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_subs_epu8(front, lf), zero));
        const int back_low = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_subs_epu8(back, lf), zero));
        const uint32_t low = (uint32_t)front_low | (uint32_t)back_low << 16 | 1U << 31;
        return (size_t)__builtin_ctz(low) >= text.size;
    }
#endif
    const uint64_t ones = 0x0101010101010101;
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = le64toh(mr_load64(text.data + at));
        const uint64_t low = (word - ones * ('\n' + 1)) & ~word & ones << 7;
        if (low) return at + (size_t)__builtin_ctzll(low) / 8 >= text.size;
    }
    return true;
}

/* Appends a cell to a key, and leaves MR_CELL_PADDING bytes of room after it. */
void mr_key_append_cell(mr_buffer *key, mr_cell cell, bool is_first, bool is_typed);

/* Takes a cell off the front of a key. After the last, key->data is NULL. Text that was escaped is
 * appended to `room`, which must already have the capacity for the whole key. */
mr_cell mr_key_take_cell(mr_bytes *key, mr_buffer *room);
