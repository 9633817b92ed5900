/* System calls are made directly, since libc's functions would come back through the hooks. */
#include "observe/notes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HEAD_SIZE = 4096 };

static mr_path_log *_Atomic current;
static const char *library;

#ifdef MR_PRELOADED
/* Another library's constructor may call a hook before ours has run. */
static void attach(void) {
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    Dl_info self;
    if (atomic_flag_test_and_set(&has_tried) || !dladdr(&library, &self)) return;
    const int saved = errno;
    const int fd = (int)syscall(SYS_openat, AT_FDCWD, self.dli_fname, O_RDWR | O_CLOEXEC);
    void *log =
        mmap(NULL, sizeof(mr_path_log), PROT_READ | PROT_WRITE, MAP_SHARED, fd, MR_LOG_OFFSET);
    if (fd >= 0) close(fd);
    library = self.dli_fname;
    if (log != MAP_FAILED) current = log;
    errno = saved;
}

/* A program that system() or the kernel started has been through no hook. */
__attribute__((constructor)) static void note_start(void) {
    mr_note_path(MR_PATH_RUN, AT_FDCWD, (const char *)getauxval(AT_EXECFN)); /* NOLINT */
    mr_note_libraries(0);
}

/* By now it has those that it loaded by dlopen, which cannot be hooked without changing where it
 * searches. */
__attribute__((destructor)) static void note_end(void) {
    mr_note_libraries(0);
}

/* A program that was built with AddressSanitizer would refuse to start behind this library. */
const char *__asan_default_options(void) { /* NOLINT */
    return "verify_asan_link_order=0";
}
#else
static void attach(void) {
}
#endif

void mr_notes_direct(mr_path_log *log) {
    current = log;
}

bool mr_notes_are_taken(void) {
    if (!current) attach();
    return current != NULL;
}

const char *mr_notes_library(void) {
    return library;
}

static struct stat examine(int folder, const char *path) {
    struct stat info = {0};
    syscall(SYS_newfstatat, folder, path, &info, 0);
    return info;
}

/* Returns its length, or 0 if it has none. */
static size_t make_absolute(int folder, const char *path, char out[PATH_MAX]) {
    long length = 0;
    if (*path != '/' && folder == AT_FDCWD) {
        length = syscall(SYS_getcwd, out, PATH_MAX) - 1;
    } else if (*path != '/') {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        length = syscall(SYS_readlinkat, AT_FDCWD, link, out, PATH_MAX);
    }
    const size_t size = strlen(path);
    if (length < 0 || (size_t)length + size + 2 > PATH_MAX) return 0;
    if (length > 0) out[length++] = '/';
    memcpy(out + length, path, size + 1);
    return *out == '/' ? (size_t)length + size : 0;
}

static void append(mr_path_log *log, mr_path_use use, const char *path, size_t length) {
    uint64_t hash = use;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)path[i]) * 0x9e3779b97f4a7c15;
    _Atomic uint64_t *recent = &log->recent[(hash >> 40) % MR_LOG_RECENT];
    if (*recent == hash) return;
    const struct stat info = examine(AT_FDCWD, path);
    const size_t size = (sizeof(mr_log_entry) + length + 8) & ~(size_t)7;
    const uint64_t start = atomic_fetch_add(&log->used, size);
    if (start + size > MR_LOG_CAPACITY) return;
    mr_log_entry *entry = (mr_log_entry *)(log->entries + start);
    entry->size = (uint32_t)size;
    entry->stamp = mr_path_stamp(&info);
    memcpy(entry->path, path, length + 1);
    entry->use = use;
    *recent = hash;
}

void mr_note_path(mr_path_use use, int folder, const char *path) {
    if (!mr_notes_are_taken() || !path || !*path) return;
    const int saved = errno;
    char absolute[PATH_MAX];
    mr_path_log *log = current;
    const size_t length = make_absolute(folder, path, absolute);
    if (log && length > 0) append(log, use, absolute, length);
    errno = saved;
}

/* A database is often opened with leave to create and write it, only to be read. And
 * `touch` opens a file for writing, but neither changes nor reads one that is there. */
void mr_note_open(int folder, const char *path, int flags) {
    if (!mr_notes_are_taken() || !path) return;
    const int saved = errno;
    bool writes = flags & (O_TRUNC | O_APPEND);
    if (!writes && flags & O_CREAT) writes = examine(folder, path).st_mode == 0;
    if (writes || (flags & O_ACCMODE) != O_WRONLY)
        mr_note_path(writes ? MR_PATH_WRITTEN : MR_PATH_READ, folder, path);
    errno = saved;
}

/* Go makes its own system calls, even in a program that has libc. */
static bool uses_libc(const char *head, size_t size) {
    static const char GO_NOTE[] = "\4\0\0\0Go\0";
    ElfW(Ehdr) file;
    memcpy(&file, head, sizeof file);
    if (memmem(head, size, GO_NOTE, sizeof GO_NOTE)) return false;
    ElfW(Phdr) segment;
    for (size_t i = 0, at = file.e_phoff; i < file.e_phnum && at <= size - sizeof segment;
         i++, at += sizeof segment) {
        memcpy(&segment, head + at, sizeof segment);
        if (segment.p_type == PT_INTERP) return true;
    }
    return false;
}

/* A script is as its interpreter is. A sandbox with a /proc of its own hides the library. */
static bool can_be_observed(const char *path) {
    if (library && examine(AT_FDCWD, library).st_mode == 0) return false;
    char head[HEAD_SIZE + 1];
    for (int depth = 0; depth < 2; depth++) {
        const mode_t mode = examine(AT_FDCWD, path).st_mode;
        if (!S_ISREG(mode)) return true; /* It will not start. */
        if (mode & (S_ISUID | S_ISGID)) return false;
        const int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0) return false;
        const long size = syscall(SYS_read, fd, head, HEAD_SIZE);
        close(fd);
        if (size >= (long)sizeof(ElfW(Ehdr)) && memcmp(head, ELFMAG, SELFMAG) == 0)
            return uses_libc(head, (size_t)size);
        if (size < 2 || memcmp(head, "#!", 2) != 0) return true;
        head[size] = '\0';
        char *interpreter = head + 2 + strspn(head + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        mr_note_path(MR_PATH_READ, AT_FDCWD, path = interpreter);
    }
    return true;
}

static void note_if_file(const char *path) {
    if (S_ISREG(examine(AT_FDCWD, path).st_mode)) mr_note_path(MR_PATH_READ, AT_FDCWD, path);
}

/* As in `ids`, `--list=ids` and `-fids`. */
static void note_argument(const char *argument) {
    note_if_file(argument);
    if (strchr(argument, '=')) note_if_file(strchr(argument, '=') + 1);
    if (argument[0] == '-' && argument[1]) note_if_file(argument + 2);
}

/* Notes each place where it is not. */
static bool search_path(const char *name, char out[PATH_MAX]) {
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        const int length = (int)strcspn(at, ":");
        snprintf(out, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", name);
        const mode_t mode = examine(AT_FDCWD, out).st_mode;
        if (S_ISREG(mode) && mode & (S_IXUSR | S_IXGRP | S_IXOTH)) return true;
        mr_note_path(MR_PATH_READ, AT_FDCWD, out);
        if (!*(at += length)) return false;
    }
}

void mr_note_program(const char *name, bool searches, char *const *arguments) {
    if (!mr_notes_are_taken() || !name) return;
    const int saved = errno;
    char found[PATH_MAX];
    if (searches && !strchr(name, '/')) name = search_path(name, found) ? found : "";
    const bool is_seen = can_be_observed(name);
    mr_note_path(is_seen ? MR_PATH_RUN : MR_PATH_RUN_UNSEEN, AT_FDCWD, name);
    for (size_t i = 0; !is_seen && arguments && arguments[i]; i++) note_argument(arguments[i]);
    errno = saved;
}

typedef struct {
    size_t seen, skipped;
} library_walk;

/* What LD_PRELOAD brings is a tool of the site's or of ours, and not the job's code. */
static int note_library(struct dl_phdr_info *info, size_t size, void *state) {
    library_walk *walk = state;
    const char *name = info->dlpi_name, *tools = getenv("LD_PRELOAD");
    if (walk->seen++ >= walk->skipped && strchr(name, '/') && !(tools && strstr(tools, name)))
        mr_note_path(MR_PATH_READ, AT_FDCWD, name);
    return 0;
}

size_t mr_note_libraries(size_t skipped) {
    library_walk walk = {.skipped = skipped};
    dl_iterate_phdr(note_library, &walk);
    return walk.seen;
}
