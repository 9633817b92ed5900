#include "runtime/process_state.h"

#include "base/folder.h"
#include "base/memory.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { STREAMS = 3, TIMERS = 3 };

struct mr_process_state {
    int folder, streams[STREAMS]; /* Descriptors, or -1 for one that could not be had. */
    mode_t umask;
    mr_strings environment;
    char *locale;
    struct rlimit limits[RLIM_NLIMITS];
    struct itimerval timers[TIMERS];
    struct sigaction handlers[NSIG];
    sigset_t mask;
};

mr_process_state *mr_process_state_save(void) {
    mr_process_state *state = MR_NEW(mr_process_state);
    state->folder = open(".", O_PATH | O_CLOEXEC);
    for (int fd = 0; fd < STREAMS; fd++) state->streams[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
    state->umask = umask(0);
    umask(state->umask);
    for (char **variable = environ; variable && *variable; variable++)
        MR_PUSH(state->environment.items, state->environment.count, mr_strdup(*variable));
    state->locale = mr_strdup(setlocale(LC_ALL, NULL));
    for (unsigned i = 0; i < RLIM_NLIMITS; i++) getrlimit(i, &state->limits[i]);
    for (unsigned i = 0; i < TIMERS; i++) getitimer(i, &state->timers[i]);
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &state->handlers[number]);
    sigprocmask(SIG_SETMASK, NULL, &state->mask);
    return state;
}

/* Ignoring a signal for a moment drops one that the job blocked and left pending. */
static void restore_signals(const mr_process_state *state) {
    sigset_t pending;
    for (unsigned i = 0; i < TIMERS; i++) setitimer(i, &state->timers[i], NULL);
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&pending, number) == 1 && sigismember(&state->mask, number) == 0)
            signal(number, SIG_IGN);
        sigaction(number, &state->handlers[number], NULL);
    }
    sigprocmask(SIG_SETMASK, &state->mask, NULL);
}

static bool is_environment(const mr_strings *variables) {
    if (!environ) return variables->count == 0;
    for (size_t i = 0; i < variables->count; i++)
        if (!environ[i] || strcmp(environ[i], variables->items[i]) != 0) return false;
    return !environ[variables->count];
}

/* It alters the strings. */
static bool restore_environment(const mr_strings *variables) {
    if (is_environment(variables)) return true;
    bool is_restored = clearenv() == 0;
    for (size_t i = 0; i < variables->count; i++) {
        char *name = variables->items[i], *equals = strchr(name, '=');
        if (!equals) continue;
        *equals = '\0';
        if (setenv(name, equals + 1, 0) != 0) is_restored = false;
    }
    return is_restored;
}

static bool restore_streams(const mr_process_state *state) {
    bool is_restored = true;
    fflush(NULL);
    for (int fd = 0; fd < STREAMS; fd++) {
        if (dup2(state->streams[fd], fd) != fd) is_restored = false;
        close(state->streams[fd]);
    }
    return is_restored;
}

bool mr_process_state_restore(mr_process_state *state) {
    bool is_restored = true;
    restore_signals(state);
    for (unsigned i = 0; i < RLIM_NLIMITS; i++)
        if (setrlimit(i, &state->limits[i]) != 0) is_restored = false;
    if (!restore_streams(state)) is_restored = false;
    if (!restore_environment(&state->environment)) is_restored = false;
    if (!setlocale(LC_ALL, state->locale)) is_restored = false;
    if (fchdir(state->folder) != 0) is_restored = false;
    umask(state->umask);

    close(state->folder);
    mr_strings_free(state->environment.items, state->environment.count);
    free(state->locale);
    free(state);
    return is_restored;
}

/* Modulo 4 GiB, which still shows a leak. mallinfo2 would need glibc 2.33. */
static size_t heap_bytes(void) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    const struct mallinfo heap = mallinfo();
#pragma GCC diagnostic pop
    return (unsigned)heap.uordblks + (unsigned)heap.hblkhd;
}

mr_process_usage mr_process_usage_now(void) {
    mr_strings open_files = {0};
    mr_error ignored;
    mr_list_folder("/proc/self/fd", &open_files.items, &open_files.count, &ignored);
    mr_strings_free(open_files.items, open_files.count);
    return (mr_process_usage){.heap_bytes = heap_bytes(), .descriptors = open_files.count};
}
