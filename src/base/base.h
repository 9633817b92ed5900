/* The few macros that every module uses. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MR_MAX(a, b) ((a) > (b) ? (a) : (b))
#define MR_CLAMP(value, low, high) MR_MIN(MR_MAX(value, low), high)
#define MR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define MR_HOT_INLINE __attribute__((always_inline)) static inline

#define MR_KIB ((size_t)1 << 10)
#define MR_MIB ((size_t)1 << 20)
#define MR_GIB ((size_t)1 << 30)

/* The most bytes in one record, whether it is read or emitted. */
#define MR_MAX_RECORD_SIZE MR_GIB

static inline uint64_t mr_divide_up(uint64_t dividend, uint64_t divisor) {
    return dividend / divisor + (dividend % divisor != 0);
}
