/* A plugin from a millrace that is yet to come. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

const mr_app millrace_app = {.size = sizeof(mr_app), .abi = MR_ABI + 1, .name = "next", .map = map};
