/* The log in which hooks note the paths that user code touches. It is shared memory, so a note
 * costs no write, and survives a program that closes every descriptor.
 *
 * It lies in the same anonymous file as the library of hooks, at MR_LOG_OFFSET. So LD_PRELOAD alone
 * leads a process to both, and a process that is killed leaves nothing on any disk. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    MR_LOG_OFFSET = 1 << 20,
    MR_LOG_CAPACITY = 8 << 20, /* Only the pages that are used take memory. */
    MR_LOG_RECENT = 1024,
};

/* What was done with a path. */
typedef enum {
    MR_PATH_READ = 1,   /* Or looked at, or sought in vain. */
    MR_PATH_RUN,        /* As a program. */
    MR_PATH_RUN_UNSEEN, /* As a program whose calls do not pass through the hooks. */
    MR_PATH_WRITTEN,    /* Created, truncated, appended to or removed. */
} mr_path_use;

/* An entry of the log. The next starts at a multiple of 8 bytes. */
typedef struct {
    _Atomic uint32_t use; /* Set last, so 0 if its process was killed meanwhile. */
    uint32_t size;        /* Of the whole entry. */
    uint64_t stamp;       /* Of the file just before it was used. */
    char path[];          /* Absolute. */
} mr_log_entry;

typedef struct {
    _Atomic uint64_t used;                  /* Beyond MR_LOG_CAPACITY if entries were lost. */
    _Atomic uint64_t recent[MR_LOG_RECENT]; /* Hashes of entries, which need not be made again. */
    char entries[MR_LOG_CAPACITY];
} mr_path_log;

/* Tells one state of a file from another on one machine. It is 0 for a file that is not there. */
static inline uint64_t mr_path_stamp(const struct stat *info) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    if (!S_ISREG(info->st_mode)) return info->st_mode & S_IFMT;
    uint64_t stamp = (uint64_t)info->st_size;
    stamp = stamp * odd + (uint64_t)info->st_mtim.tv_sec;
    stamp = stamp * odd + (uint64_t)info->st_mtim.tv_nsec;
    return stamp * odd | UINT64_C(1) << 63;
}
