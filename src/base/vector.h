/* A block of 64 bytes as masks with one bit a byte, in AVX2 and in NEON. For MR_VECTOR routines. */
#pragma once

#include "base/cpu.h"

#ifdef MR_HAVE_AVX2
typedef struct {
    __m256i low, high;
} mr_vectors;

MR_VECTOR MR_HOT_INLINE mr_vectors mr_vectors_load(const char *bytes) {
    return (mr_vectors){_mm256_loadu_si256((const void *)bytes),
                        _mm256_loadu_si256((const void *)(bytes + 32))};
}

/* All ones in each byte that equals `byte`. */
MR_VECTOR MR_HOT_INLINE mr_vectors mr_vectors_equal(mr_vectors block, char byte) {
    const __m256i wanted = _mm256_set1_epi8(byte);
    return (mr_vectors){_mm256_cmpeq_epi8(block.low, wanted),
                        _mm256_cmpeq_epi8(block.high, wanted)};
}

/* All ones in each byte that is one of the `count` from `first` on. There are fewer than 128. */
MR_VECTOR MR_HOT_INLINE mr_vectors mr_vectors_within(mr_vectors block, uint8_t first,
                                                     uint8_t count) {
    const __m256i move = _mm256_set1_epi8((char)(128 - first));
    const __m256i limit = _mm256_set1_epi8((char)(count - 128));
    return (mr_vectors){_mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.low, move)),
                        _mm256_cmpgt_epi8(limit, _mm256_add_epi8(block.high, move))};
}

MR_VECTOR MR_HOT_INLINE mr_vectors mr_vectors_or(mr_vectors one, mr_vectors other) {
    return (mr_vectors){one.low | other.low, one.high | other.high};
}

/* Folds case, and moves a-z to the 26 lowest signed bytes, where one comparison finds them. */
MR_VECTOR MR_HOT_INLINE __m256i mr_ascii_letters(__m256i bytes) {
    const __m256i lower = _mm256_or_si256(bytes, _mm256_set1_epi8(0x20));
    const __m256i moved = _mm256_add_epi8(lower, _mm256_set1_epi8(128 - 'a'));
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 26), moved);
}

/* All ones in each byte that is an ASCII letter. */
MR_VECTOR MR_HOT_INLINE mr_vectors mr_vectors_letters(mr_vectors block) {
    return (mr_vectors){mr_ascii_letters(block.low), mr_ascii_letters(block.high)};
}

/* The top bit of each byte. */
MR_VECTOR MR_HOT_INLINE uint64_t mr_vectors_mask(mr_vectors block) {
    return (uint32_t)_mm256_movemask_epi8(block.low) | (uint64_t)_mm256_movemask_epi8(block.high)
                                                           << 32;
}

/* Each bit becomes the parity of the bits up to it. */
MR_VECTOR MR_HOT_INLINE uint64_t mr_running_parity(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}
#endif

#ifdef MR_HAVE_NEON
/* Byte i of the block is in vector i % 4, so that shifts can gather the mask. */
typedef uint8x16x4_t mr_vectors;

MR_HOT_INLINE mr_vectors mr_vectors_load(const char *bytes) {
    return vld4q_u8((const uint8_t *)bytes);
}

MR_HOT_INLINE mr_vectors mr_vectors_equal(mr_vectors block, char byte) {
    const uint8x16_t wanted = vdupq_n_u8((uint8_t)byte);
    return (mr_vectors){{vceqq_u8(block.val[0], wanted), vceqq_u8(block.val[1], wanted),
                         vceqq_u8(block.val[2], wanted), vceqq_u8(block.val[3], wanted)}};
}

MR_HOT_INLINE mr_vectors mr_vectors_within(mr_vectors block, uint8_t first, uint8_t count) {
    const uint8x16_t start = vdupq_n_u8(first), limit = vdupq_n_u8(count);
    return (mr_vectors){
        {vcltq_u8(block.val[0] - start, limit), vcltq_u8(block.val[1] - start, limit),
         vcltq_u8(block.val[2] - start, limit), vcltq_u8(block.val[3] - start, limit)}};
}

MR_HOT_INLINE mr_vectors mr_vectors_or(mr_vectors one, mr_vectors other) {
    return (mr_vectors){{one.val[0] | other.val[0], one.val[1] | other.val[1],
                         one.val[2] | other.val[2], one.val[3] | other.val[3]}};
}

MR_HOT_INLINE uint8x16_t mr_ascii_letters(uint8x16_t bytes) {
    return vcltq_u8((bytes | vdupq_n_u8(0x20)) - vdupq_n_u8('a'), vdupq_n_u8(26));
}

MR_HOT_INLINE mr_vectors mr_vectors_letters(mr_vectors block) {
    return (mr_vectors){{mr_ascii_letters(block.val[0]), mr_ascii_letters(block.val[1]),
                         mr_ascii_letters(block.val[2]), mr_ascii_letters(block.val[3])}};
}

/* NEON has no movemask. This shifts the top bits of four bytes into both halves of one, and then
 * takes a half from each of two neighbours. */
MR_HOT_INLINE uint64_t mr_vectors_mask(mr_vectors block) {
    const uint8x16_t low = vsriq_n_u8(block.val[1], block.val[0], 1);
    const uint8x16_t high = vsriq_n_u8(block.val[3], block.val[2], 1);
    const uint8x16_t four = vsriq_n_u8(high, low, 2), twice = vsriq_n_u8(four, four, 4);
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(twice), 4)), 0);
}

/* The carry-less multiplication is optional on arm64. */
MR_HOT_INLINE uint64_t mr_running_parity(uint64_t bits) {
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}
#endif
