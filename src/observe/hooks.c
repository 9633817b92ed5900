/* Stands in for each function of libc that takes a path: it notes the path, and passes the call on.
 * libc's own calls do not come here, so every alias and wrapper needs a hook of its own. */
#include "base/linux.h"
#include "observe/notes.h"
#include "observe/python.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/* The linker sets these around the code of the program or library that this is in. */
extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char own_end[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

/* What millrace itself opens is no part of the user's code. */
static bool is_users(const char *caller) {
    return mr_notes_are_taken() && (caller < own_start || caller >= own_end);
}
#define CALLED_BY_USER is_users(__builtin_return_address(0))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and statements. */

/* Begins a hook. Its name in C differs, so that it need not agree with libc's headers. */
#define HOOK(type, name, parameters)                                                               \
    type hook_##name parameters __asm__(#name);                                                    \
    type hook_##name parameters

/* Begins a hook that passes the call on, to NEXT(name). That is looked up at the start, since dlsym
 * takes the loader's lock and clears dlerror, and so is not safe wherever a hook may be called. */
#define PASSING_HOOK(type, name, parameters)                                                       \
    static void *next_##name(void) {                                                               \
        static void *_Atomic next;                                                                 \
        if (!next) next = dlsym(RTLD_NEXT, #name);                                                 \
        return next;                                                                               \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        next_##name();                                                                             \
    }                                                                                              \
    HOOK(type, name, parameters)

#define NEXT(name) (__extension__(__typeof__(&hook_##name)) next_##name())

/* A whole hook, which evaluates `note` before the call. */
#define BEFORE(type, name, parameters, arguments, note)                                            \
    PASSING_HOOK(type, name, parameters) {                                                         \
        if (CALLED_BY_USER) note;                                                                  \
        return NEXT(name) arguments;                                                               \
    }

/* Likewise, for a function that an older glibc lacks. A program that probes for it finds the hook,
 * which then makes `system_call` itself. */
#define BEFORE_NEW(name, parameters, arguments, note, system_call)                                 \
    PASSING_HOOK(int, name, parameters) {                                                          \
        if (CALLED_BY_USER) note;                                                                  \
        return NEXT(name) ? NEXT(name) arguments : (int)syscall system_call;                       \
    }

/* A whole hook for a stat of glibc 2.33 and later. */
#define NEW_STAT(name, parameters, arguments, folder, flags)                                       \
    BEFORE_NEW(name, parameters, arguments, sought(folder, path),                                  \
               (SYS_newfstatat, folder, path, out, flags))

/* A whole hook for a function that makes a file, and fills in its `path`. */
#define MAKES(type, name, parameters, arguments)                                                   \
    PASSING_HOOK(type, name, parameters) {                                                         \
        type outcome = NEXT(name) arguments;                                                       \
        if (CALLED_BY_USER) written(AT_FDCWD, path);                                               \
        return outcome;                                                                            \
    }

/* A whole hook for a kind of open, which has a mode only if it may create the file. */
#define OPENS(name, parameters, arguments, folder)                                                 \
    PASSING_HOOK(int, name, parameters) {                                                          \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        const bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;                 \
        const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                                   \
        va_end(rest);                                                                              \
        if (CALLED_BY_USER) mr_note_open(folder, path, flags);                                     \
        return NEXT(name) arguments;                                                               \
    }

/* A whole hook for a stat of before glibc 2.33, which dlsym no longer finds. */
#define OLD_STAT(name, parameters, folder, flags)                                                  \
    HOOK(int, name, parameters) {                                                                  \
        if (CALLED_BY_USER) sought(folder, path);                                                  \
        return (int)syscall(SYS_newfstatat, folder, path, out, flags);                             \
    }

typedef const char *text;
typedef char *const *words;

static void sought(int folder, text path) {
    mr_note_path(MR_PATH_READ, folder, path);
}

static void written(int folder, text path) {
    mr_note_path(MR_PATH_WRITTEN, folder, path);
}

static void moved(int from_folder, text from, int folder, text path) {
    written(from_folder, from);
    written(folder, path);
}

/* `mkdir -p` tries folders that are there already. */
static void made_folder(int folder, text path) {
    mr_note_open(folder, path, O_CREAT);
}

/* Python lists its first folder when it is ready for a hook, and before it runs the user's code. */
static void listed(text path) {
    mr_note_python_imports();
    sought(AT_FDCWD, path);
}

/* What is read through a link that the job made is still the file that it leads to. */
static void linked(int from_folder, text from, int folder, text path) {
    sought(from_folder, from);
    written(folder, path);
}

/* A relative target starts from the link's own folder. */
static void linked_by_name(text target, int folder, text path) {
    const text slash = strrchr(path, '/');
    const int shared = slash && *target != '/' ? (int)(slash + 1 - path) : 0;
    char from[PATH_MAX];
    snprintf(from, sizeof from, "%.*s%s", shared, path, target);
    linked(folder, from, folder, path);
}

static void opened_stream(text path, text mode) {
    mr_note_open(AT_FDCWD, path, *mode == 'r' ? O_RDONLY : O_TRUNC);
}

/* clang-format off */
OPENS(open, (text path, int flags, ...), (path, flags, mode), AT_FDCWD)
OPENS(openat, (int at, text path, int flags, ...), (at, path, flags, mode), at)
OPENS(open64, (text path, int flags, ...), (path, flags, mode), AT_FDCWD)
OPENS(openat64, (int at, text path, int flags, ...), (at, path, flags, mode), at)

BEFORE(int, __open_2, (text path, int flags), (path, flags), mr_note_open(AT_FDCWD, path, flags))
BEFORE(int, __open64_2, (text path, int flags), (path, flags), mr_note_open(AT_FDCWD, path, flags))
BEFORE(int, __openat_2, (int at, text path, int flags), (at, path, flags),
       mr_note_open(at, path, flags))
BEFORE(int, __openat64_2, (int at, text path, int flags), (at, path, flags),
       mr_note_open(at, path, flags))
BEFORE(FILE *, fopen, (text path, text mode), (path, mode), opened_stream(path, mode))
BEFORE(FILE *, fopen64, (text path, text mode), (path, mode), opened_stream(path, mode))
BEFORE(FILE *, freopen, (text path, text mode, FILE *old), (path, mode, old),
       opened_stream(path, mode))
BEFORE(FILE *, freopen64, (text path, text mode, FILE *old), (path, mode, old),
       opened_stream(path, mode))
BEFORE(void *, opendir, (text path), (path), listed(path))
BEFORE(int, chdir, (text path), (path), sought(AT_FDCWD, path))

NEW_STAT(stat, (text path, void *out), (path, out), AT_FDCWD, 0)
NEW_STAT(stat64, (text path, void *out), (path, out), AT_FDCWD, 0)
NEW_STAT(lstat, (text path, void *out), (path, out), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
NEW_STAT(lstat64, (text path, void *out), (path, out), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
NEW_STAT(fstatat, (int at, text path, void *out, int flags), (at, path, out, flags), at, flags)
NEW_STAT(fstatat64, (int at, text path, void *out, int flags), (at, path, out, flags), at, flags)
BEFORE_NEW(statx, (int at, text path, int flags, unsigned mask, void *out),
           (at, path, flags, mask, out), sought(at, path), (SYS_statx, at, path, flags, mask, out))
BEFORE(int, access, (text path, int mode), (path, mode), sought(AT_FDCWD, path))
BEFORE(int, eaccess, (text path, int mode), (path, mode), sought(AT_FDCWD, path))
BEFORE(int, euidaccess, (text path, int mode), (path, mode), sought(AT_FDCWD, path))
BEFORE(int, faccessat, (int at, text path, int mode, int flags), (at, path, mode, flags),
       sought(at, path))
BEFORE(ssize_t, readlink, (text path, char *out, size_t size), (path, out, size),
       sought(AT_FDCWD, path))
OLD_STAT(__xstat, (int version, text path, void *out), AT_FDCWD, 0)
OLD_STAT(__lxstat, (int version, text path, void *out), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
OLD_STAT(__fxstatat, (int version, int at, text path, void *out, int flags), at, flags)
OLD_STAT(__xstat64, (int version, text path, void *out), AT_FDCWD, 0)
OLD_STAT(__lxstat64, (int version, text path, void *out), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
OLD_STAT(__fxstatat64, (int version, int at, text path, void *out, int flags), at, flags)

BEFORE(int, creat, (text path, mode_t mode), (path, mode), written(AT_FDCWD, path))
BEFORE(int, creat64, (text path, mode_t mode), (path, mode), written(AT_FDCWD, path))
BEFORE(int, mkdir, (text path, mode_t mode), (path, mode), made_folder(AT_FDCWD, path))
BEFORE(int, mkdirat, (int at, text path, mode_t mode), (at, path, mode), made_folder(at, path))
BEFORE(int, truncate, (text path, off_t size), (path, size), written(AT_FDCWD, path))
BEFORE(int, truncate64, (text path, off_t size), (path, size), written(AT_FDCWD, path))
BEFORE(int, link, (text from, text path), (from, path), linked(AT_FDCWD, from, AT_FDCWD, path))
BEFORE(int, symlink, (text from, text path), (from, path), linked_by_name(from, AT_FDCWD, path))
BEFORE(int, symlinkat, (text from, int at, text path), (from, at, path),
       linked_by_name(from, at, path))
BEFORE(int, linkat, (int from_at, text from, int at, text path, int flags),
       (from_at, from, at, path, flags), linked(from_at, from, at, path))
BEFORE(int, unlink, (text path), (path), written(AT_FDCWD, path))
BEFORE(int, rmdir, (text path), (path), written(AT_FDCWD, path))
BEFORE(int, remove, (text path), (path), written(AT_FDCWD, path))
BEFORE(int, unlinkat, (int at, text path, int flags), (at, path, flags), written(at, path))
BEFORE(int, rename, (text from, text path), (from, path), moved(AT_FDCWD, from, AT_FDCWD, path))
BEFORE(int, renameat, (int from_at, text from, int at, text path), (from_at, from, at, path),
       moved(from_at, from, at, path))
BEFORE_NEW(renameat2, (int from_at, text from, int at, text path, unsigned flags),
           (from_at, from, at, path, flags), moved(from_at, from, at, path),
           (SYS_renameat2, from_at, from, at, path, flags))
MAKES(char *, mkdtemp, (char *path), (path))
MAKES(int, mkstemp, (char *path), (path))
MAKES(int, mkostemp, (char *path, int flags), (path, flags))
MAKES(int, mkstemps, (char *path, int suffix), (path, suffix))
MAKES(int, mkstemp64, (char *path), (path))
MAKES(int, mkostemp64, (char *path, int flags), (path, flags))
MAKES(int, mkstemps64, (char *path, int suffix), (path, suffix))
/* clang-format on */

#define PRELOAD "LD_PRELOAD="

static text find_preload(words variables) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, PRELOAD, strlen(PRELOAD)) == 0) return *variables;
    return NULL;
}

/* The room that add_library needs; 0 if the variables will do as they are. */
static size_t room_for_library(words variables) {
    const text library = mr_notes_library(), preload = find_preload(variables);
    if (!library || (preload && strstr(preload, library))) return 0;
    size_t count = 0;
    while (variables && variables[count]) count++;
    return (count + 2) * sizeof(char *) + strlen(preload ? preload : PRELOAD) + strlen(library) + 2;
}

static words add_library(words variables, void *room, size_t size) {
    const text preload = find_preload(variables);
    char **next = room;
    for (; variables && *variables; variables++)
        if (*variables != preload) *next++ = *variables;
    next[0] = (char *)(next + 2);
    next[1] = NULL;
    snprintf(next[0], size - (size_t)(next[0] - (char *)room), "%s%s%s",
             preload ? preload : PRELOAD, preload ? ":" : "", mr_notes_library());
    return room;
}

/* A whole hook for a function that runs a program, which is observed even after `env -i`. */
#define RUNS(name, parameters, arguments, searches)                                                \
    PASSING_HOOK(int, name, parameters) {                                                          \
        mr_note_program(path, searches, argv);                                                     \
        const size_t size = room_for_library(variables);                                           \
        if (size > 0) variables = add_library(variables, alloca(size), size);                      \
        return NEXT(name) arguments;                                                               \
    }

/* clang-format off */
RUNS(execve, (text path, words argv, words variables), (path, argv, variables), false)
RUNS(execvpe, (text path, words argv, words variables), (path, argv, variables), true)
RUNS(posix_spawn, (pid_t *pid, text path, void *actions, void *flags, words argv, words variables),
     (pid, path, actions, flags, argv, variables), false)
RUNS(posix_spawnp, (pid_t *pid, text path, void *actions, void *flags, words argv, words variables),
     (pid, path, actions, flags, argv, variables), true)

HOOK(int, execv, (text path, words argv)) { return hook_execve(path, argv, environ); }
HOOK(int, execvp, (text path, words argv)) { return hook_execvpe(path, argv, environ); }
/* clang-format on */

/* How many arguments there are from `first` on, with the NULL that ends them. */
static size_t count_arguments(text first, va_list *rest) {
    size_t count = 1;
    for (text argument = first; argument; argument = va_arg(*rest, text)) count++;
    return count;
}

/* A whole hook for a function that takes a program's arguments one by one. */
#define RUNS_LIST(name, run, variables)                                                            \
    HOOK(int, name, (text path, text first, ...)) {                                                \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        const size_t count = count_arguments(first, &rest);                                        \
        va_end(rest);                                                                              \
        char **argv = alloca(count * sizeof *argv);                                                \
        va_start(rest, first);                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            argv[i] = i == 0 ? (char *)first : va_arg(rest, char *);                               \
        const int outcome = run(path, argv, variables);                                            \
        va_end(rest);                                                                              \
        return outcome;                                                                            \
    }

RUNS_LIST(execl, hook_execve, environ)
RUNS_LIST(execlp, hook_execvpe, environ)
RUNS_LIST(execle, hook_execve, va_arg(rest, words))

/* NOLINTEND(bugprone-macro-parentheses) */
