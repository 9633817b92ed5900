#include "format/pin.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/sniff.h"

#include <errno.h>
#include <unistd.h>

enum { FINGERPRINT_EDGE = 1024 };

/* Enough to tell a file that was appended to from one that was rewritten with more bytes. */
static mr_status fingerprint(mr_file *file, uint64_t size, char edges[2 * FINGERPRINT_EDGE],
                             uint64_t *out, mr_error *err) {
    size_t head = MR_MIN(size, FINGERPRINT_EDGE), tail = MR_MIN(size - head, FINGERPRINT_EDGE);
    MR_TRY(mr_file_read_at(file, 0, edges, head, err));
    MR_TRY(mr_file_read_at(file, size - tail, edges + head, tail, err));
    *out = mr_hash(0, (mr_bytes){edges, head + tail});
    return MR_OK;
}

static mr_status pin_open_file(mr_input_file *input, mr_file *file, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(file, &info, err));
    input->size = (uint64_t)info.st_size;
    input->inode = info.st_ino;
    input->modified_ns = mr_nanoseconds(info.st_mtim);
    input->changed_ns = mr_nanoseconds(info.st_ctim);
    char edges[2 * FINGERPRINT_EDGE];
    MR_TRY(fingerprint(file, input->size, edges, &input->fingerprint, err));
    if (!input->codec || input->decoded)
        mr_input_sniff(input, (mr_bytes){edges, MR_MIN(input->size, FINGERPRINT_EDGE)});
    return MR_OK;
}

static mr_status changed(const mr_input_file *input, const char *how, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT,
                        "%s was %s during the job; run it again once the input has settled",
                        input->name, how);
}

/* The listing has found its ETag, but a copy may since have taken the place of its size. */
static mr_status pin_object(mr_input_file *input, bool *pinned, mr_error *err) {
    mr_s3_object object;
    MR_TRY(mr_s3_examine(input->name, &object, err));
    input->size = object.size;
    *pinned = object.url;
    mr_s3_object_free(&object);
    return *pinned ? MR_OK : changed(input, "removed", err);
}

mr_status mr_input_pin(mr_input_file *input, bool *pinned, mr_error *err) {
    if (mr_input_is_object(input)) return pin_object(input, pinned, err);
    mr_file file;
    MR_TRY(mr_file_open(&file, input->name, O_RDONLY, err));
    /* Kernel files claim a size of 0 or of a page. A real read error recurs when it is spooled. */
    char byte;
    *pinned = pin_open_file(input, &file, err) == MR_OK &&
              (input->size > 0 || read(file.fd, &byte, 1) == 0);
    mr_file_close(&file);
    return MR_OK;
}

mr_status mr_input_pin_copy(mr_input_file *input, mr_error *err) {
    mr_file copy;
    MR_TRY(mr_file_open(&copy, input->copy, O_RDONLY, err));
    mr_status status = pin_open_file(input, &copy, err);
    mr_file_close(&copy);
    return status;
}

/* The time of the last change, unlike that of the last modification, cannot be set back. */
uint64_t mr_input_identity(const mr_input_file *input) {
    if (*input->copy) return input->digest;
    if (mr_input_is_object(input)) return mr_hash_text(input->size, input->etag);
    const uint64_t facts[] = {input->size, input->inode, input->fingerprint, input->modified_ns,
                              input->from_step ? 0 : input->changed_ns};
    return mr_hash(0, (mr_bytes){(const char *)facts, sizeof facts});
}

mr_status mr_input_spool(mr_input_file *input, const char *path, mr_error *err) {
    mr_file stream, copy = {0};
    MR_TRY(strcmp(input->name, "-") == 0
               ? mr_file_duplicate(&stream, STDIN_FILENO, "standard input", err)
               : mr_file_open(&stream, input->name, O_RDONLY, err));
    input->copy = mr_strdup(path);
    mr_status status = mr_file_open(&copy, path, MR_CREATE, err);
    if (status == MR_OK) status = mr_file_copy(&stream, &copy, err);
    if (status == MR_OK) status = mr_file_finish(&copy, false, err);
    if (status == MR_OK) status = mr_input_pin_copy(input, err);
    if (status == MR_OK) status = mr_digest_file(path, &input->digest, err);
    mr_file_close(&copy);
    mr_file_close(&stream);
    return status;
}

mr_status mr_input_open(const mr_input_file *input, mr_file *out, mr_error *err) {
    /* Non-blocking, in case a named pipe has taken its place. */
    const char *path = mr_input_path_on_disk(input);
    if (mr_file_open(out, path, O_RDONLY | O_NONBLOCK, err) != MR_OK)
        return errno == ENOENT ? changed(input, "removed", err) : err->code;
    mr_status status = mr_input_verify(input, out, err);
    if (status != MR_OK) mr_file_close(out);
    return status;
}

mr_status mr_input_verify(const mr_input_file *input, mr_file *file, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(file, &info, err));
    uint64_t size = (uint64_t)info.st_size, print;
    if (info.st_ino != input->inode) return changed(input, "replaced", err);
    if (size < input->size) return changed(input, "truncated", err);
    if (size == input->size) {
        if (mr_nanoseconds(info.st_mtim) == input->modified_ns) return MR_OK;
        /* An append sets the time before the size. Seeking to data waits for one in progress. */
        lseek(file->fd, 0, SEEK_DATA);
        if (lseek(file->fd, 0, SEEK_END) == info.st_size) return changed(input, "modified", err);
    }
    char edges[2 * FINGERPRINT_EDGE];
    MR_TRY(fingerprint(file, input->size, edges, &print, err));
    return print == input->fingerprint ? MR_OK : changed(input, "rewritten", err);
}
