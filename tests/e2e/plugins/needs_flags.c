/* Compiles only with -DFACTOR=N, and loads only if a library supplies answer(). */
#include <millrace.h>

int answer(void);

static int map(mr_task *task, mr_bytes line) {
    return mr_emit_int(task, line, FACTOR * answer());
}

MR_APP(.name = "needs-flags", .map = map);
