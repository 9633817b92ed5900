/* Files whose every error names the path. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <fcntl.h>
#include <sys/stat.h>

/* A zeroed mr_file is closed. */
typedef struct {
    char *path; /* Owned; NULL when closed. */
    int fd;
} mr_file;

/* Some of a file's bytes. A zeroed slice is empty. */
typedef struct {
    mr_file *file;
    uint64_t offset, size;
} mr_slice;

#define MR_CREATE (O_WRONLY | O_CREAT | O_TRUNC)

/* On failure, errno says why. */
mr_status mr_file_open(mr_file *file, const char *path, int flags, mr_error *err);
/* Creates or empties a file, for writing, that only this user may read. */
mr_status mr_file_create_private(mr_file *file, const char *path, mr_error *err);
/* A file in `folder` with no name, so that nothing is left of it however the process ends. */
mr_status mr_file_open_temporary(mr_file *file, const char *folder, mr_error *err);
mr_status mr_file_open_in_memory(mr_file *file, mr_error *err);
/* A second handle on an open descriptor, such as standard output. */
mr_status mr_file_duplicate(mr_file *file, int fd, const char *name, mr_error *err);

/* Reads up to `size` bytes from the current position. *got is 0 only at the end. */
mr_status mr_file_read(mr_file *file, void *into, size_t size, size_t *got, mr_error *err);
/* Appends all that is left to `out`. */
mr_status mr_file_read_rest(mr_file *file, mr_buffer *out, mr_error *err);
/* Reads exactly `size` bytes: a file that ends sooner is an error. */
mr_status mr_file_read_at(mr_file *file, uint64_t offset, void *into, size_t size, mr_error *err);
mr_status mr_file_write(mr_file *file, mr_bytes bytes, mr_error *err);
/* Writes the rest of `from` to `to`. */
mr_status mr_file_copy(mr_file *from, mr_file *to, mr_error *err);
/* As mr_file_copy, but a pipe, a socket or a device is only lent the pages. So nothing may write to
 * `from` afterwards, though it may be deleted. */
mr_status mr_file_send(mr_file *from, mr_file *to, mr_error *err);
/* Frees a range, which then reads as zeros. Not every file system can. */
mr_status mr_file_punch(mr_file *file, uint64_t offset, uint64_t size, mr_error *err);
mr_status mr_file_stat(mr_file *file, struct stat *out, mr_error *err);

/* Closes a file that was written, after syncing it if asked. Network file systems may report a
 * failed write only here. */
mr_status mr_file_finish(mr_file *file, bool sync, mr_error *err);
/* Accepts a closed file. */
void mr_file_close(mr_file *file);

/* Appends a whole file to `out`. On failure to open it, errno says why. */
mr_status mr_read_file(const char *path, mr_buffer *out, mr_error *err);
/* Makes a closed file's bytes durable. */
mr_status mr_sync_file(const char *path, mr_error *err);
/* A hash of a whole file. Never 0. */
mr_status mr_digest_file(const char *path, uint64_t *out, mr_error *err);
/* Readers of `path` see the old bytes or the new, never a mixture. */
mr_status mr_replace_file(const char *path, mr_bytes bytes, bool sync, mr_error *err);
mr_status mr_rename(const char *from, const char *to, mr_error *err);
/* A file that is already gone is no error. */
mr_status mr_remove_file(const char *path, mr_error *err);

static inline uint64_t mr_nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
