/* Run-time choice of vector code: AVX2 on x86-64, and NEON on arm64. A vector routine is one inline
 * body compiled twice: as it is, and under MR_VECTOR. */
#pragma once

#include "base/base.h"

#ifdef __x86_64__
#include <immintrin.h>
#define MR_HAVE_AVX2 1
#define MR_VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#elif defined __AARCH64EL__
#include <arm_neon.h>
#define MR_HAVE_NEON 1
#define MR_VECTOR /* Every arm64 has it. */
#endif

/* False if the CPU lacks them, or if MILLRACE_PORTABLE is set in the environment. */
bool mr_cpu_has_vectors(void);
/* For tests, which hold both versions equal. */
void mr_cpu_set_portable(bool portable);
