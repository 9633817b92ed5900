#include "store/local/range.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "store/input_errors.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { FINGERPRINT_EDGE = 1024, NS_PER_SECOND = 1000000000 };

/* Older kernels' headers lack these. */
static const uint32_t FUSE_TYPE = 0x65735546, CIFS_TYPE = 0xff534d42, SMB2_TYPE = 0xfe534d42;

typedef struct {
    mr_range range;
    const char *name;
    mr_snapshot snapshot;
    mr_file file;
} file_range;

/* Enough to tell a file that was appended to from one that was rewritten with more bytes. */
static mr_status fingerprint(mr_file *file, uint64_t size, char edges[2 * FINGERPRINT_EDGE],
                             uint64_t *out, mr_error *err) {
    size_t head = MR_MIN(size, FINGERPRINT_EDGE), tail = MR_MIN(size - head, FINGERPRINT_EDGE);
    MR_TRY(mr_file_read_at(file, 0, edges, head, err));
    MR_TRY(mr_file_read_at(file, size - tail, edges + head, tail, err));
    *out = mr_hash(0, (mr_bytes){edges, head + tail});
    return MR_OK;
}

static mr_status describe_open_file(mr_file *file, mr_snapshot *out, mr_head *head, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(file, &info, err));
    *out = (mr_snapshot){.size = (uint64_t)info.st_size,
                         .inode = info.st_ino,
                         .modified_ns = mr_nanoseconds(info.st_mtim),
                         .changed_ns = mr_nanoseconds(info.st_ctim)};
    char edges[2 * FINGERPRINT_EDGE];
    MR_TRY(fingerprint(file, out->size, edges, &out->fingerprint, err));
    _Static_assert(sizeof head->data <= FINGERPRINT_EDGE, "the first edge holds the head");
    head->is_known = true;
    head->size = MR_MIN(out->size, sizeof head->data);
    memcpy(head->data, edges, head->size);
    return MR_OK;
}

mr_status mr_local_take_snapshot(const char *path, mr_snapshot *out, mr_head *head, bool *is_stream,
                                 mr_error *err) {
    *out = (mr_snapshot){0};
    head->is_known = false;
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    mr_status status = describe_open_file(&file, out, head, err);
    if (is_stream) {
        /* Kernel files claim a size of 0 or of a page. A real error recurs when it is spooled. */
        char byte;
        *is_stream = status != MR_OK || (out->size == 0 && read(file.fd, &byte, 1) != 0);
        status = MR_OK;
    }
    mr_file_close(&file);
    return status;
}

/* Such a file system may number its files anew on each client, and whenever it has forgotten one.
 */
static bool may_invent_inodes(const mr_file *file) {
    struct statfs system;
    if (fstatfs(file->fd, &system) != 0) return false;
    const uint32_t type = (uint32_t)system.f_type;
    return type == FUSE_TYPE || type == V9FS_MAGIC || type == CIFS_TYPE || type == SMB2_TYPE;
}

/* Whether the times are as sshfs gives them: one for both, in whole seconds. */
static bool are_coarse(uint64_t modified_ns, uint64_t changed_ns) {
    return modified_ns == changed_ns && modified_ns % NS_PER_SECOND == 0;
}

static bool has_same_times(const mr_snapshot *snapshot, const struct stat *info) {
    const uint64_t modified_ns = mr_nanoseconds(info->st_mtim);
    const uint64_t changed_ns = mr_nanoseconds(info->st_ctim);
    if (are_coarse(modified_ns, changed_ns) ||
        are_coarse(snapshot->modified_ns, snapshot->changed_ns))
        return modified_ns / NS_PER_SECOND == snapshot->modified_ns / NS_PER_SECOND;
    return modified_ns == snapshot->modified_ns && changed_ns == snapshot->changed_ns;
}

/* For a file whose inode is not the snapshot's. That proves it another file, unless a client has
 * invented either number. All else that is known of the file must then agree. */
static mr_status verify_renumbered(file_range *self, const struct stat *info, mr_error *err) {
    const mr_snapshot *snapshot = &self->snapshot;
    const uint64_t size = (uint64_t)info->st_size;
    const bool may_be_invented =
        may_invent_inodes(&self->file) || are_coarse(snapshot->modified_ns, snapshot->changed_ns);
    if (may_be_invented &&
        (size > snapshot->size || (size == snapshot->size && has_same_times(snapshot, info)))) {
        char edges[2 * FINGERPRINT_EDGE];
        uint64_t print;
        MR_TRY(fingerprint(&self->file, snapshot->size, edges, &print, err));
        if (print == snapshot->fingerprint) return MR_OK;
    }
    return mr_input_changed(self->name, "replaced", err);
}

static mr_status verify(mr_range *range, mr_error *err) {
    file_range *self = (file_range *)range;
    const mr_snapshot *snapshot = &self->snapshot;
    struct stat info;
    MR_TRY(mr_file_stat(&self->file, &info, err));
    uint64_t size = (uint64_t)info.st_size, print;
    if (info.st_ino != snapshot->inode) return verify_renumbered(self, &info, err);
    if (size < snapshot->size) return mr_input_changed(self->name, "truncated", err);
    if (size == snapshot->size) {
        if (mr_nanoseconds(info.st_mtim) == snapshot->modified_ns) return MR_OK;
        /* An append sets the time before the size. Seeking to data waits for one in progress. */
        lseek(self->file.fd, 0, SEEK_DATA);
        if (lseek(self->file.fd, 0, SEEK_END) == info.st_size)
            return mr_input_changed(self->name, "modified", err);
    }
    char edges[2 * FINGERPRINT_EDGE];
    MR_TRY(fingerprint(&self->file, snapshot->size, edges, &print, err));
    return print == snapshot->fingerprint ? MR_OK : mr_input_changed(self->name, "rewritten", err);
}

static mr_status read_file(mr_stream *stream, char *into, size_t size, size_t *got, mr_error *err) {
    file_range *self = (file_range *)stream;
    *got = MR_MIN(size, self->snapshot.size - self->range.position);
    if (mr_file_read_at(&self->file, self->range.position, into, *got, err) != MR_OK) {
        verify(&self->range, err); /* It may know the cause better. */
        return err->code;
    }
    self->range.position += *got;
    return MR_OK;
}

static void close_file(mr_stream *stream) {
    mr_file_close(&((file_range *)stream)->file);
    free(stream);
}

mr_status mr_local_open(const mr_range_request *request, mr_range **out, mr_error *err) {
    mr_file file; /* Non-blocking, in case a named pipe has taken its place. */
    if (mr_file_open(&file, request->path, O_RDONLY | O_NONBLOCK, err) != MR_OK)
        return errno == ENOENT ? mr_input_changed(request->name, "removed", err) : err->code;
    file_range *self = MR_NEW(file_range);
    *self = (file_range){.range = {.stream = {read_file, close_file},
                                   .verify = verify,
                                   .position = MR_MIN(request->offset, request->snapshot.size)},
                         .name = request->name,
                         .snapshot = request->snapshot,
                         .file = file};
    mr_status status = verify(&self->range, err);
    if (status == MR_OK)
        *out = &self->range;
    else
        close_file(&self->range.stream);
    return status;
}
