#include "base/machine_fault.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHELL_SIGNAL_BASE = 128 };

static const int ERRORS[] = {ENOSPC, EDQUOT, EFBIG, EIO, ESTALE, EROFS, ENOMEM, EMFILE, ENFILE};

/* What languages and tools say in place of an errno's text. */
static const char *const WORDS[] = {
    "out of memory",      "MemoryError",
    "bad_alloc",          "memory exhausted",
    "cannot allocate",    "memory allocation of",
    "failed to allocate", "disk is full",
    "disk I/O error",     "fork: Resource temporarily unavailable",
};

static volatile bool *watched_flag;
static pid_t watched_process;

bool mr_errno_blames_machine(int number) {
    for (size_t i = 0; i < MR_COUNT(ERRORS); i++)
        if (number == ERRORS[i]) return true;
    return false;
}

/* The kernel sends SIGKILL for want of memory, and SIGBUS when it cannot page a mapped file. */
bool mr_death_blames_machine(int wait_status) {
    const int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status)
                                                : WEXITSTATUS(wait_status) - SHELL_SIGNAL_BASE;
    return number == SIGKILL || number == SIGBUS || number == SIGXFSZ;
}

static bool mentions(mr_bytes text, const char *words) {
    const size_t size = strlen(words);
    for (size_t at = 0; at + size <= text.size; at++)
        if (strncasecmp(text.data + at, words, size) == 0) return true;
    return false;
}

bool mr_complaint_blames_machine(mr_bytes complaint, mr_bytes input) {
    for (size_t i = 0; i < MR_COUNT(WORDS) + MR_COUNT(ERRORS); i++) {
        const char *words = i < MR_COUNT(WORDS) ? WORDS[i] : strerror(ERRORS[i - MR_COUNT(WORDS)]);
        if (mentions(complaint, words) && !mentions(input, words)) return true;
    }
    return false;
}

bool mr_folder_is_full(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_flag & ST_RDONLY || disk.f_blocks == 0) return false;
    return (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0;
}

void mr_note_machine_fault(void) {
    if (mr_errno_blames_machine(errno) && getpid() == watched_process) *watched_flag = true;
}

static void note_crash(int number) {
    mr_note_machine_fault();
    raise(number);
}

void mr_watch_for_machine_fault(volatile bool *flag) {
    if (!watched_flag) atexit(mr_note_machine_fault);
    watched_flag = flag;
    watched_process = getpid();
    const struct sigaction action = {.sa_handler = note_crash, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
}
