#include "base/cpu.h"

#include <stdlib.h>

static bool use_avx2;

void mr_cpu_set_portable(bool portable) {
    use_avx2 = !portable;
#ifdef MR_HAVE_AVX2
    __builtin_cpu_init();
    use_avx2 = use_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
               __builtin_cpu_supports("pclmul");
#else
    use_avx2 = false;
#endif
}

__attribute__((constructor)) static void detect(void) {
    mr_cpu_set_portable(getenv("MILLRACE_PORTABLE") != NULL);
}

bool mr_cpu_has_avx2(void) {
    return use_avx2;
}
