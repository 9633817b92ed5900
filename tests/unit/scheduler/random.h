/* SplitMix64: the same numbers from a seed on every machine. Draw once per statement, since C
 * leaves the order of arguments and initializers open. */
#pragma once

#include "base/base.h"

static inline uint64_t random_next(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Both ends are included. */
static inline uint32_t random_between(uint64_t *state, uint64_t low, uint64_t high) {
    return (uint32_t)(low + random_next(state) % (high - low + 1));
}

static inline bool random_chance(uint64_t *state, uint32_t percent) {
    return percent > 0 && random_next(state) % 100 < percent;
}
