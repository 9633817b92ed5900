/* Emits, for each line, the pid of its process and how many lines that has seen. It cannot be
 * unloaded, so only a new process starts from 0 again. */
#include <dlfcn.h>
#include <millrace.h>
#include <stdio.h>
#include <unistd.h>

static int lines_seen;

static int map(mr_task *task, mr_bytes line) {
    (void)line;
    if (!dlopen(mr_param(task, "self"), RTLD_NOW | RTLD_NODELETE))
        return mr_fail(task, "%s", dlerror());
    char text[32];
    snprintf(text, sizeof text, "%d %d", (int)getpid(), ++lines_seen);
    return mr_emit(task, mr_str(text), MR_NO_VALUE);
}

MR_APP(.name = "clinging", .params = "self", .map = map);
