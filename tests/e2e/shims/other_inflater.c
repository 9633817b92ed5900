/* Stands for a worker's other version of ISA-L, which gives the same bytes in smaller steps. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <sys/prctl.h>

enum { STEP_SIZE = 700 };

int isal_inflate(struct inflate_state *state) {
    int (*real)(struct inflate_state *) = dlsym(RTLD_NEXT, "isal_inflate");
    char process[16];
    prctl(PR_GET_NAME, process);
    if (strcmp(process, "millrace-exec") != 0) return real(state);
    const uint32_t held_back = state->avail_out > STEP_SIZE ? state->avail_out - STEP_SIZE : 0;
    state->avail_out -= held_back;
    const int code = real(state);
    state->avail_out += held_back;
    return code;
}
