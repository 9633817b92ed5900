/* MinHash over a text's runs of five words. Each of 128 hash functions keeps its least value, and
 * two texts agree in one with a chance that is the Jaccard similarity of their sets of runs.
 *
 * Texts that agree in a whole band of those values are candidates. Their sketches, which have two
 * bits of every value, then decide. Bands alone would not do: among many texts that share some
 * boilerplate, a rare accident for each pair would join a great many. */
#pragma once

#include <millrace.h>

#include "words.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined __aarch64__
#include <arm_neon.h>
#endif

enum { RUN_WORDS = 5, HASH_COUNT = 128, MAX_BANDS = 16 };

typedef struct {
    uint32_t least[HASH_COUNT];
} signature;

typedef struct {
    uint64_t bits[HASH_COUNT / 32];
} sketch;

typedef struct minhash {
    uint32_t factors[HASH_COUNT];
    size_t bands, band_size;
    int most_differences; /* Between the sketches of near-duplicates. */
    void (*add_runs)(const struct minhash *, const uint64_t *runs, size_t count, signature *);
} minhash;

/* All 64 bits of a run count, or short texts would collide in a large corpus. */
static void add_runs_portable(const minhash *self, const uint64_t *runs, size_t count,
                              signature *to) {
    signature kept = *to;
    for (size_t run = 0; run < count; run++) {
        for (size_t i = 0; i < HASH_COUNT; i++) {
            const uint32_t value =
                (uint32_t)runs[run] * self->factors[i] + (uint32_t)(runs[run] >> 32);
            kept.least[i] = value < kept.least[i] ? value : kept.least[i];
        }
    }
    *to = kept;
}

#ifdef __x86_64__
/* Takes as many hash functions at a time as stay in registers. */
__attribute__((target("avx2"))) static void add_runs_avx2(const minhash *self, const uint64_t *runs,
                                                          size_t count, signature *to) {
    enum { VECTORS = 8, LANES = 8, AT_ONCE = VECTORS * LANES };
    for (size_t first = 0; first < HASH_COUNT; first += AT_ONCE) {
        __m256i factors[VECTORS], least[VECTORS];
        memcpy(factors, self->factors + first, sizeof factors);
        memcpy(least, to->least + first, sizeof least);
        for (size_t run = 0; run < count; run++) {
            const __m256i low = _mm256_set1_epi32((int)runs[run]);
            const __m256i high = _mm256_set1_epi32((int)(runs[run] >> 32));
#pragma GCC unroll 8
            for (size_t i = 0; i < VECTORS; i++)
                least[i] = _mm256_min_epu32(
                    least[i], _mm256_add_epi32(_mm256_mullo_epi32(low, factors[i]), high));
        }
        memcpy(to->least + first, least, sizeof least);
    }
}
#elif defined __aarch64__
/* Likewise. */
static void add_runs_neon(const minhash *self, const uint64_t *runs, size_t count, signature *to) {
    enum { VECTORS = 8, LANES = 4, AT_ONCE = VECTORS * LANES };
    for (size_t first = 0; first < HASH_COUNT; first += AT_ONCE) {
        uint32x4_t factors[VECTORS], least[VECTORS];
        memcpy(factors, self->factors + first, sizeof factors);
        memcpy(least, to->least + first, sizeof least);
        for (size_t run = 0; run < count; run++) {
            const uint32x4_t high = vdupq_n_u32((uint32_t)(runs[run] >> 32));
#pragma GCC unroll 8
            for (size_t i = 0; i < VECTORS; i++)
                least[i] = vminq_u32(least[i], vmlaq_n_u32(high, factors[i], (uint32_t)runs[run]));
        }
        memcpy(to->least + first, least, sizeof least);
    }
}
#endif

static inline double power(double base, size_t exponent) {
    double result = 1;
    while (exponent-- > 0) result *= base;
    return result;
}

/* The longest bands that make candidates of 85% of the pairs with just this similarity. */
static inline void choose_bands(minhash *self, double similarity) {
    for (size_t size = HASH_COUNT; size > 0; size--) {
        self->band_size = size;
        self->bands = HASH_COUNT / size < MAX_BANDS ? HASH_COUNT / size : MAX_BANDS;
        if (power(1 - power(similarity, size), self->bands) <= 0.15) return;
    }
}

/* One standard deviation above the mean for this similarity. Two bits of values that differ still
 * agree one time in four. */
static inline int allowed_differences(double similarity) {
    const double chance = 0.75 * (1 - similarity), mean = HASH_COUNT * chance;
    int most = (int)mean;
    while (power(most + 1 - mean, 2) <= mean * (1 - chance)) most++;
    return most;
}

/* The hash functions are the same in every process. */
static inline void set_up_minhash(minhash *self, double similarity) {
    for (uint64_t i = 0; i < HASH_COUNT; i++)
        self->factors[i] = (uint32_t)XXH3_64bits(&i, sizeof i) | 1;
    choose_bands(self, similarity);
    self->most_differences = allowed_differences(similarity);
    self->add_runs = add_runs_portable;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && !getenv("MILLRACE_PORTABLE"))
        self->add_runs = add_runs_avx2;
#elif defined __aarch64__
    if (!getenv("MILLRACE_PORTABLE")) self->add_runs = add_runs_neon;
#endif
}

/* The last five words of a text, and their rolling hash. */
typedef struct {
    uint64_t words[8], count, hash;
} word_run;

static inline uint64_t rotate(uint64_t bits, int by) {
    return bits << by | bits >> (64 - by);
}

/* Adds the runs that these words end, whose hashes take their place. */
static inline void add_words(const minhash *self, word_run *run, uint64_t *words, size_t count,
                             signature *to) {
    enum { TURN = 7 };
    word_run last = *run;
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t leaving = last.words[(last.count - RUN_WORDS) % 8];
        last.words[last.count++ % 8] = words[i];
        last.hash = rotate(last.hash, TURN) ^ words[i] ^ rotate(leaving, TURN * RUN_WORDS);
        if (last.count >= RUN_WORDS) words[runs++] = last.hash;
    }
    *run = last;
    self->add_runs(self, words, runs, to);
}

/* The cells make one text, with a word of its own between each two and for a null. A text of fewer
 * than five words is one run. */
static inline int sign(mr_task *task, const minhash *self, const mr_cell *cells, size_t count,
                       signature *out) {
    static word_reader reader;
    word_run run = {0};
    memset(out, 0xFF, sizeof *out);
    reader.folded.size = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0) add_words(self, &run, &(uint64_t){XXH3_64bits("\t", 1)}, 1, out);
        if (cells[i].kind >= MR_CELL_NULL)
            add_words(self, &run, &(uint64_t){XXH3_64bits("\n", 1)}, 1, out);
        for (reader.rest = cells[i].text; reader.rest.size > 0;) {
            if (read_words(task, &reader)) return 1;
            add_words(self, &run, reader.hashes, reader.count, out);
        }
    }
    if (run.count < RUN_WORDS) self->add_runs(self, &run.hash, 1, out);
    return 0;
}

static inline uint64_t hash_band(const minhash *self, const signature *of, size_t band) {
    return XXH3_64bits_withSeed(of->least + band * self->band_size,
                                self->band_size * sizeof *of->least, band);
}

/* A least value's high bits are zeros and its low bits follow its run's, so it is mixed first. */
static inline sketch make_sketch(const signature *of) {
    sketch made = {{0}};
    for (size_t i = 0; i < HASH_COUNT; i++)
        made.bits[i / 32] = made.bits[i / 32] << 2 | (of->least[i] * 0x9E3779B1u) >> 30;
    return made;
}

static inline int count_differences(const sketch *a, const sketch *b) {
    int count = 0;
    for (size_t i = 0; i < HASH_COUNT / 32; i++) {
        const uint64_t differing = a->bits[i] ^ b->bits[i];
        count += __builtin_popcountll((differing | differing >> 1) & EACH_BYTE(0x55));
    }
    return count;
}
