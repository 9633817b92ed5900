#include "base/file.h"

#include "base/hash.h"
#include "base/linux.h"
#include "base/memory.h"
#include "base/stopwatch.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { COPY_SIZE = 256 * MR_KIB };

static mr_status adopt(mr_file *file, int fd, const char *path, mr_error *err) {
    *file = (mr_file){0};
    if (fd < 0) return mr_error_errno(err, "cannot open %s", path);
    *file = (mr_file){mr_strdup(path), fd};
    return MR_OK;
}

mr_status mr_file_open(mr_file *file, const char *path, int flags, mr_error *err) {
    return adopt(file, MR_TIMED(MR_ON_DISK, open(path, flags | O_CLOEXEC, 0666)), path, err);
}

mr_status mr_file_create_private(mr_file *file, const char *path, mr_error *err) {
    return adopt(file, MR_TIMED(MR_ON_DISK, open(path, MR_CREATE | O_CLOEXEC, 0600)), path, err);
}

mr_status mr_file_open_temporary(mr_file *file, const char *folder, mr_error *err) {
    char *path = mr_sprintf("%s/spill-XXXXXX", folder);
    mr_status status = adopt(file, mkostemp(path, O_CLOEXEC), path, err);
    if (status == MR_OK) unlink(path);
    free(path);
    return status;
}

mr_status mr_file_open_in_memory(mr_file *file, mr_error *err) {
    return adopt(file, mr_memfd_create("millrace"), "a file in memory", err);
}

mr_status mr_file_duplicate(mr_file *file, int fd, const char *name, mr_error *err) {
    return adopt(file, fcntl(fd, F_DUPFD_CLOEXEC, 0), name, err);
}

/* Whoever shares a pipe or terminal with us may have made it non-blocking. */
static bool worth_retrying(const mr_file *file, short event) {
    if (errno == EAGAIN) poll(&(struct pollfd){file->fd, event, 0}, 1, -1);
    return errno == EAGAIN || errno == EINTR;
}

mr_status mr_file_read(mr_file *file, void *into, size_t size, size_t *got, mr_error *err) {
    ssize_t count;
    while ((count = MR_TIMED(MR_ON_DISK, read(file->fd, into, size))) < 0)
        if (!worth_retrying(file, POLLIN)) return mr_error_errno(err, "read %s", file->path);
    *got = (size_t)count;
    return MR_OK;
}

mr_status mr_file_read_rest(mr_file *file, mr_buffer *out, mr_error *err) {
    for (size_t got = 1; got > 0; out->size += got)
        MR_TRY(mr_file_read(file, mr_buffer_reserve(out, COPY_SIZE), COPY_SIZE, &got, err));
    return MR_OK;
}

mr_status mr_file_read_at(mr_file *file, uint64_t offset, void *into, size_t size, mr_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t count = MR_TIMED(
            MR_ON_DISK, pread(file->fd, (char *)into + done, size - done, (off_t)(offset + done)));
        if (count == 0) return mr_error_set(err, MR_FAILED, "%s was truncated", file->path);
        if (count < 0 && errno != EINTR) return mr_error_errno(err, "read %s", file->path);
        if (count > 0) done += (size_t)count;
    }
    return MR_OK;
}

mr_status mr_file_write(mr_file *file, mr_bytes bytes, mr_error *err) {
    while (bytes.size > 0) {
        ssize_t count = MR_TIMED(MR_ON_DISK, write(file->fd, bytes.data, bytes.size));
        if (count >= 0)
            bytes = mr_bytes_after(bytes, (size_t)count);
        else if (!worth_retrying(file, POLLOUT))
            return mr_error_errno(err, "write %s", file->path);
    }
    return MR_OK;
}

mr_status mr_file_copy(mr_file *from, mr_file *to, mr_error *err) {
    char *buffer = mr_resize(NULL, COPY_SIZE, 1);
    mr_status status;
    size_t got = 0;
    do {
        status = mr_file_read(from, buffer, COPY_SIZE, &got, err);
        if (status == MR_OK) status = mr_file_write(to, (mr_bytes){buffer, got}, err);
    } while (status == MR_OK && got > 0);
    free(buffer);
    return status;
}

mr_status mr_file_send(mr_file *from, mr_file *to, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(to, &info, err));
    /* A file needs a copy in any case, and the kernel's small pieces take twice as long. */
    if (S_ISREG(info.st_mode)) return mr_file_copy(from, to, err);
    for (ssize_t sent; (sent = sendfile(to->fd, from->fd, NULL, MR_GIB)) != 0;) {
        if (sent > 0 || worth_retrying(to, POLLOUT)) continue;
        /* It refuses whatever is open for appending, and some devices. */
        if (errno == EINVAL) return mr_file_copy(from, to, err);
        if (errno == EIO) return mr_error_errno(err, "copy %s to %s", from->path, to->path);
        return mr_error_errno(err, "write %s", to->path);
    }
    return MR_OK;
}

mr_status mr_file_punch(mr_file *file, uint64_t offset, uint64_t size, mr_error *err) {
    if (fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size) == 0)
        return MR_OK;
    return mr_error_errno(err, "free part of %s", file->path);
}

mr_status mr_file_stat(mr_file *file, struct stat *out, mr_error *err) {
    return fstat(file->fd, out) == 0 ? MR_OK : mr_error_errno(err, "examine %s", file->path);
}

mr_status mr_file_finish(mr_file *file, bool sync, mr_error *err) {
    mr_status status = MR_OK;
    if (sync && MR_TIMED(MR_ON_DISK, fsync(file->fd)) != 0)
        status = mr_error_errno(err, "sync %s", file->path);
    if (MR_TIMED(MR_ON_DISK, close(file->fd)) != 0 && status == MR_OK)
        status = mr_error_errno(err, "close %s", file->path);
    free(file->path);
    *file = (mr_file){0};
    return status;
}

void mr_file_close(mr_file *file) {
    mr_error ignored;
    if (file->path) mr_file_finish(file, false, &ignored);
}

mr_status mr_read_file(const char *path, mr_buffer *out, mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    mr_status status = mr_file_read_rest(&file, out, err);
    mr_file_close(&file);
    return status;
}

mr_status mr_sync_file(const char *path, mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    return mr_file_finish(&file, true, err);
}

mr_status mr_digest_file(const char *path, uint64_t *out, mr_error *err) {
    mr_file file;
    struct stat info = {0};
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    char *block = mr_resize(NULL, COPY_SIZE, 1);
    uint64_t digest = 0;
    mr_status status = mr_file_stat(&file, &info, err);
    for (uint64_t at = 0; status == MR_OK && at < (uint64_t)info.st_size; at += COPY_SIZE) {
        size_t size = MR_MIN((uint64_t)info.st_size - at, COPY_SIZE);
        status = mr_file_read_at(&file, at, block, size, err);
        if (status == MR_OK) digest = mr_hash(digest, (mr_bytes){block, size});
    }
    *out = MR_MAX(digest, 1);
    free(block);
    mr_file_close(&file);
    return status;
}

mr_status mr_replace_file(const char *path, mr_bytes bytes, bool sync, mr_error *err) {
    char *draft = mr_sprintf("%s.new", path);
    mr_file file;
    mr_status status = mr_file_open(&file, draft, MR_CREATE, err);
    if (status == MR_OK) status = mr_file_write(&file, bytes, err);
    if (status == MR_OK) status = mr_file_finish(&file, sync, err);
    if (status == MR_OK) status = mr_rename(draft, path, err);
    if (status != MR_OK) unlink(draft);
    mr_file_close(&file);
    free(draft);
    return status;
}

mr_status mr_rename(const char *from, const char *to, mr_error *err) {
    return rename(from, to) == 0 ? MR_OK : mr_error_errno(err, "rename %s to %s", from, to);
}

mr_status mr_remove_file(const char *path, mr_error *err) {
    return unlink(path) == 0 || errno == ENOENT ? MR_OK : mr_error_errno(err, "remove %s", path);
}
