/* A job whose tasks only take time. Each input line names a task, and is its result.
 *
 * A task adds its name, its process and the time to the file `starts`. If the file `hold-NAME`
 * existed, it then waits to be killed. Else it sleeps for $SLEEPER_MS, which can differ between
 * workers. */
#include <millrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool note_start(mr_bytes name) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    FILE *starts = fopen("starts", "a");
    if (!starts) return false;
    fprintf(starts, "%.*s %d %lld.%09ld\n", (int)name.size, name.data, getpid(),
            (long long)now.tv_sec, now.tv_nsec);
    return fclose(starts) == 0;
}

static int map(mr_task *task, mr_bytes name) {
    char hold[64];
    snprintf(hold, sizeof hold, "hold-%.*s", (int)name.size, name.data);
    bool held = access(hold, F_OK) == 0;
    if (!note_start(name)) return mr_fail(task, "cannot write to starts");
    if (held)
        for (;;) pause();
    const char *setting = getenv("SLEEPER_MS");
    long ms = setting ? strtol(setting, NULL, 10) : 0;
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    return mr_emit(task, name, MR_NO_VALUE);
}

MR_APP(.name = "sleeper", .map = map);
