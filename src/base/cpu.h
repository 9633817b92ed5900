/* Run-time choice of vector code. A vector routine is one inline body compiled twice: as it is,
 * and under MR_AVX2. */
#pragma once

#include "base/base.h"

#ifdef __x86_64__
#include <immintrin.h>
#define MR_HAVE_AVX2 1
#define MR_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#endif

/* False if the CPU lacks it, or if MILLRACE_PORTABLE is set in the environment. */
bool mr_cpu_has_avx2(void);
/* For tests, which hold both versions equal. */
void mr_cpu_set_portable(bool portable);
