#include "base/cpu.h"

#include <stdlib.h>

static bool use_vectors;

void mr_cpu_set_portable(bool portable) {
    use_vectors = !portable;
#ifdef MR_HAVE_AVX2
    __builtin_cpu_init();
    use_vectors = use_vectors && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                  __builtin_cpu_supports("pclmul");
#elif !defined MR_HAVE_NEON
    use_vectors = false;
#endif
}

__attribute__((constructor)) static void detect(void) {
    mr_cpu_set_portable(getenv("MILLRACE_PORTABLE") != NULL);
}

bool mr_cpu_has_vectors(void) {
    return use_vectors;
}
