#include "shuffle/aggregate/numbers.h"

#include "base/cpu.h"

mr_status mr_cell_read_number(mr_cell cell, char point, mr_decimal *out, mr_error *err) {
    point = mr_cell_point(cell.kind, point);
    if (mr_cell_is_missing_number(cell)) {
        *out = (mr_decimal){0, MR_MISSING_SCALE};
        return MR_OK;
    }
    if (mr_decimal_parse(cell.text, point, out)) return MR_OK;
    mr_numeral number;
    MR_TRY(mr_exact_check(cell.text, point, &number, err));
    if (!mr_decimal_from_numeral(&number, out)) *out = (mr_decimal){0, MR_WIDE_SCALE};
    return MR_OK;
}

/* Reads short numbers from `row` on, and returns the row of the first that is anything else. */
static inline size_t read_short(mr_numbers *numbers, size_t row, size_t count) {
    const mr_column cells = numbers->cells;
    const char point = numbers->point;
    for (mr_decimal number; row < count; row++) {
        if (MR_UNLIKELY(cells.kinds[row] >= MR_CELL_EMPTY) ||
            !mr_decimal_parse_word(cells.texts[row], point, &number))
            break;
        numbers->units[row] = number.units;
        numbers->scales[row] = (uint8_t)number.scale;
    }
    return row;
}

#ifdef MR_HAVE_AVX2
#define EACH(value) _mm256_set1_epi64x((int64_t)(value))

/* As mr_decimal_parse_word, for four rows at a time. */
MR_VECTOR static size_t read_short_vector(mr_numbers *numbers, size_t row, size_t count) {
    const mr_column cells = numbers->cells;
    const __m256i zero = _mm256_setzero_si256(), one = EACH(1);
    const __m256i points = _mm256_set1_epi8((char)(numbers->point ^ '0'));
    for (; row + 4 <= count; row += 4) {
        const mr_bytes *texts = cells.texts + row;
        uint32_t kinds;
        memcpy(&kinds, cells.kinds + row, sizeof kinds);
        if (MR_UNLIKELY(kinds & ~0x01010101U)) break; /* Neither text nor a number. */
        const __m256i sizes = _mm256_permute4x64_epi64(
            _mm256_unpackhi_epi64(_mm256_loadu_si256((const void *)texts),
                                  _mm256_loadu_si256((const void *)(texts + 2))),
            0xd8);
        const __m256i words =
            _mm256_set_epi64x((int64_t)mr_load64(texts[3].data), (int64_t)mr_load64(texts[2].data),
                              (int64_t)mr_load64(texts[1].data), (int64_t)mr_load64(texts[0].data));
        const __m256i negative = _mm256_cmpeq_epi64(words & EACH(0xff), EACH('-'));
        __m256i digits =
            _mm256_sllv_epi64(words ^ _mm256_set1_epi8('0') ^ (negative & EACH('-' ^ '0')),
                              _mm256_slli_epi64(EACH(8) - sizes, 3));
        const __m256i marks = _mm256_cmpeq_epi8(digits, points), mark = marks & _mm256_set1_epi8(1);
        digits &= ~marks;
        const __m256i wrong = _mm256_subs_epu8(digits, _mm256_set1_epi8(9)) |
                              (mark & (mark - one)) | _mm256_srli_epi64(mark, 56) |
                              ((sizes - one) & EACH(~7)) |
                              (negative & _mm256_cmpeq_epi64(sizes, one));
        if (MR_UNLIKELY(!_mm256_testz_si256(wrong, wrong))) break;

        const __m256i before = (mark - one) & ~_mm256_cmpeq_epi64(mark, zero);
        digits = (digits & ~before) | _mm256_slli_epi64(digits & before, 8);
        digits = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        digits = _mm256_madd_epi16(digits, _mm256_set1_epi32(1 << 16 | 100));
        digits = _mm256_mul_epu32(digits, EACH(10000)) + _mm256_srli_epi64(digits, 32);
        _mm256_storeu_si256((void *)(numbers->units + row), (digits ^ negative) - negative);

        const __m256i scales = _mm256_sad_epu8(marks & EACH(0x0001020304050607), zero);
        const __m128i pairs = _mm256_castsi256_si128(scales) |
                              _mm_slli_epi64(_mm256_extracti128_si256(scales, 1), 16);
        const uint32_t packed = (uint32_t)(pairs[0] | pairs[1] << 8);
        memcpy(numbers->scales + row, &packed, sizeof packed);
    }
    return read_short(numbers, row, MR_MIN(row + 4, count));
}
#endif

#ifdef MR_HAVE_NEON
/* The number that each lane's eight digits spell, the first in its lowest byte. */
static inline uint64x2_t join_digits(uint64x2_t digits) {
    const uint16x8_t twos = vreinterpretq_u16_u64(digits);
    const uint32x4_t fours = vreinterpretq_u32_u16(vmlaq_n_u16(twos >> 8, twos & 0xff, 10));
    const uint64x2_t eights = vreinterpretq_u64_u32(vmlaq_n_u32(fours >> 16, fours & 0xffff, 100));
    return vmlal_n_u32(eights >> 32, vmovn_u64(eights), 10000);
}

/* As mr_decimal_parse_word, for two rows at a time. */
static size_t read_short_vector(mr_numbers *numbers, size_t row, size_t count) {
    const mr_column cells = numbers->cells;
    const uint8x16_t points = vdupq_n_u8((uint8_t)(numbers->point ^ '0'));
    for (; row + 2 <= count; row += 2) {
        const mr_bytes *texts = cells.texts + row;
        if (MR_UNLIKELY((cells.kinds[row] | cells.kinds[row + 1]) >= MR_CELL_EMPTY)) break;
        const uint64x2_t sizes = {texts[0].size, texts[1].size};
        const uint64x2_t words = {mr_load64(texts[0].data), mr_load64(texts[1].data)};
        const uint64x2_t negative = vceqq_u64(words & 0xff, vdupq_n_u64('-'));
        uint64x2_t digits = vshlq_u64(words ^ 0x3030303030303030 ^ (negative & ('-' ^ '0')),
                                      vreinterpretq_s64_u64((8 - sizes) << 3));
        const uint64x2_t marks =
            vreinterpretq_u64_u8(vceqq_u8(vreinterpretq_u8_u64(digits), points));
        const uint64x2_t mark = marks & 0x0101010101010101;
        digits &= ~marks;
        const uint64x2_t wrong =
            vreinterpretq_u64_u8(vqsubq_u8(vreinterpretq_u8_u64(digits), vdupq_n_u8(9))) |
            (mark & (mark - 1)) | mark >> 56 | (sizes - 1) >> 3 |
            (negative & vceqq_u64(sizes, vdupq_n_u64(1)));
        if (MR_UNLIKELY(vmaxvq_u32(vreinterpretq_u32_u64(wrong)))) break;

        const uint64x2_t before = (mark - 1) & vtstq_u64(mark, mark);
        digits = join_digits((digits & ~before) | (digits & before) << 8);
        vst1q_s64(numbers->units + row, vreinterpretq_s64_u64((digits ^ negative) - negative));

        const uint8x16_t scales = vreinterpretq_u8_u64(marks & 0x0001020304050607);
        numbers->scales[row] = vaddv_u8(vget_low_u8(scales));
        numbers->scales[row + 1] = vaddv_u8(vget_high_u8(scales));
    }
    return read_short(numbers, row, MR_MIN(row + 2, count));
}
#endif

mr_status mr_numbers_read(mr_numbers *numbers, size_t count, uint64_t *missing, size_t *bad_row,
                          mr_error *err) {
    size_t (*read_many)(mr_numbers *, size_t, size_t) = read_short;
#ifdef MR_VECTOR
    if (mr_cpu_has_vectors()) read_many = read_short_vector;
#endif
    for (size_t row = 0; (row = read_many(numbers, row, count)) < count; row++) {
        const mr_cell cell = {numbers->cells.texts[row], numbers->cells.kinds[row]};
        mr_decimal number;
        *bad_row = row;
        MR_TRY(mr_cell_read_number(cell, numbers->point, &number, err));
        numbers->units[row] = number.units;
        numbers->scales[row] = (uint8_t)number.scale;
        *missing += number.scale == MR_MISSING_SCALE;
    }
    return MR_OK;
}

mr_numeral mr_numbers_numeral(const mr_numbers *numbers, size_t row) {
    const char point = mr_cell_point(numbers->cells.kinds[row], numbers->point);
    mr_numeral number;
    const bool is_number = mr_numeral_read(numbers->cells.texts[row], point, &number);
    assert(is_number);
    return number;
}

void mr_numbers_exact(const mr_numbers *numbers, size_t row, mr_exact *out) {
    if (numbers->scales[row] != MR_WIDE_SCALE) {
        mr_exact_set_decimal(out, mr_numbers_decimal(numbers, row));
        return;
    }
    const mr_numeral number = mr_numbers_numeral(numbers, row);
    mr_exact_set_numeral(out, &number);
}
