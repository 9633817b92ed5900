/* A library for LD_PRELOAD that logs calls on the files under one folder, and makes chosen calls
 * go wrong. support/faults.py is the other half, and explains the settings. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *root, *calls, *paths, *action, *log_path, *gate;
static uint64_t first, last;
static _Atomic uint64_t *count; /* Shared by all of the job's processes. */

static const char *setting(const char *name) {
    const char *value = getenv(name);
    if (!value) abort();
    return value;
}

/* Through libc, these files would count as the code of the task that is running. */
static int open_unseen(int folder, const char *path, int flags) {
    return (int)syscall(SYS_openat, folder, path, flags);
}

__attribute__((constructor)) static void start(void) {
    root = setting("FAULT_ROOT");
    calls = setting("FAULT_CALLS");
    paths = setting("FAULT_PATHS");
    action = setting("FAULT_ACTION");
    log_path = setting("FAULT_LOG");
    gate = setting("FAULT_GATE");
    first = strtoull(setting("FAULT_FIRST"), NULL, 10);
    last = strtoull(setting("FAULT_LAST"), NULL, 10);
    int fd = open_unseen(AT_FDCWD, setting("FAULT_COUNT"), O_RDWR);
    void *page = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) abort();
    syscall(SYS_close, fd);
    count = page;
}

/* Opened anew each time, since millrace's children close what they inherit. */
static void log_call(const char *call, const char *path, const char *target) {
    struct iovec fields[] = {{(char *)call, strlen(call) + 1},
                             {(char *)path, strlen(path) + 1},
                             {(char *)target, strlen(target) + 1}};
    int fd = open_unseen(AT_FDCWD, log_path, O_WRONLY | O_APPEND);
    if (writev(fd, fields, 3) < 0) abort();
    syscall(SYS_close, fd);
}

/* As gate_wait in plugins/gate.h. */
static void wait_at_gate(void) {
    int folder = open_unseen(AT_FDCWD, gate, O_RDONLY);
    int passes = open_unseen(folder, "passes", O_RDONLY | O_NONBLOCK);
    int events = open_unseen(folder, "events", O_WRONLY | O_NONBLOCK);
    char text[32];
    syscall(SYS_write, events, text, snprintf(text, sizeof text, "held %d\n", (int)getpid()));
    syscall(SYS_fcntl, passes, F_SETFL, 0);
    while (read(passes, text, 1) < 0 && errno == EINTR) continue;
    syscall(SYS_close, events);
    syscall(SYS_close, passes);
    syscall(SYS_close, folder);
}

/* Returns whether the call must fail, with errno set. */
static bool strike(const char *call, const char *path) {
    if (!count || !strstr(calls, call) || fnmatch(paths, path, 0) != 0) return false;
    uint64_t number = ++*count;
    if (number < first || number > last) return false;
    if (strcmp(action, "kill") == 0) raise(SIGKILL);
    if (strcmp(action, "hold") == 0) {
        wait_at_gate();
        return false;
    }
    if (strcmp(action, "delay") == 0) {
        usleep(100000);
        return false;
    }
    if (strcmp(action, "backdate") == 0) {
        utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
        return false;
    }
    errno = (int)strtol(action, NULL, 10);
    return true;
}

/* The job runs in the root, so a relative path is under it. Returns NULL for any other. */
static const char *under_root(const char *path) {
    if (*path != '/') return path;
    size_t length = strlen(root);
    if (strncmp(path, root, length) != 0) return NULL;
    return path[length] == '/' ? path + length + 1 : path[length] ? NULL : ".";
}

static bool fails(const char *call, const char *path, const char *target) {
    if (!count || !(path = under_root(path))) return false;
    int saved = errno;
    log_call(call, path, target);
    if (strike(call, path)) return true;
    errno = saved;
    return false;
}

static bool fails_on(const char *call, int fd) {
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (length <= 0 || *path != '/') return false;
    path[length] = '\0';
    return fails(call, path, "");
}

ssize_t write(int fd, const void *data, size_t size) {
    return fails_on("write", fd) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset) {
    return fails_on("write", fd) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}

/* Reading is so common that it is seen only by a fault that names it. */
static bool is_named(const char *call) {
    return count && strstr(calls, call);
}

ssize_t pread(int fd, void *into, size_t size, off_t offset) {
    if (is_named("read") && fails_on("read", fd)) return -1;
    return syscall(SYS_pread64, fd, into, size, offset);
}

/* No test cuts the power, so a sync need not take its time. */
int fsync(int fd) {
    return fails_on("sync", fd) ? -1 : 0;
}

int fdatasync(int fd) {
    return fsync(fd);
}

/* As in Linux, a close that fails has still closed the file. */
int close(int fd) {
    bool failed = (syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != 0 && fails_on("close", fd);
    return syscall(SYS_close, fd) != 0 || failed ? -1 : 0;
}

int open(const char *path, int flags, ...) {
    if (!(flags & O_CREAT)) {
        if (is_named("open") && fails("open", path, "")) return -1;
        return openat(AT_FDCWD, path, flags, 0600);
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return fails("create", path, "") ? -1 : openat(AT_FDCWD, path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int mkdir(const char *path, mode_t mode) {
    return fails("create", path, "") ? -1 : mkdirat(AT_FDCWD, path, mode);
}

int rename(const char *from, const char *to) {
    return fails("rename", from, to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path) {
    return fails("unlink", path, "") ? -1 : unlinkat(AT_FDCWD, path, 0);
}

int fcntl(int fd, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    bool locks = command == F_GETLK || command == F_SETLK || command == F_SETLKW ||
                 command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
    return locks && fails_on("lock", fd) ? -1 : (int)syscall(SYS_fcntl, fd, command, argument);
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

#ifndef SANITIZED /* A sanitizer has an allocator of its own. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t items, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");

void *malloc(size_t size) {
    return strike("allocate", "") ? NULL : libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
    return strike("allocate", "") ? NULL : libc_calloc(items, size);
}

void *realloc(void *old, size_t size) {
    return strike("allocate", "") ? NULL : libc_realloc(old, size);
}
#endif
