/* Prints the size of each record of the kind INPUT. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes record) {
    return mr_emit_int(task, mr_str("size"), (int64_t)record.size);
}

MR_APP(.name = "sizes", .input = INPUT, .flags = MR_MAP_ONLY, .map = map);
