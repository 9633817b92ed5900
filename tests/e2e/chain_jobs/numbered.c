/* Puts after each line how many this copy of the plugin has seen, which a static variable counts.
 */
#include <millrace.h>

static int64_t seen;

static int map(mr_task *task, mr_bytes line) {
    return mr_emit_int(task, line, ++seen);
}

MR_APP(.name = "numbered", .flags = MR_MAP_ONLY, .map = map);
