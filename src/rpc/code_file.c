#include "rpc/code_file.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>

enum { PIECE_SIZE = 256 * MR_KIB };

char *mr_code_file_name(const mr_code_file *file) {
    return mr_sprintf("code-%016" PRIx64 "%s", file->digest, file->runnable ? "x" : "");
}

mr_status mr_code_file_inspect(const char *path, mr_code_file *out, mr_error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return mr_error_set(err, MR_FAILED, "%s is not a regular file", path);
    out->size = (uint64_t)info.st_size;
    out->runnable = (info.st_mode & S_IXUSR) != 0;
    if (out->size <= MR_MAX_HASHED_CODE) return mr_digest_file(path, &out->digest, err);
    out->digest = mr_hash_number(mr_hash_text(out->size, path), (uint64_t)info.st_mtime);
    return MR_OK;
}

mr_status mr_code_file_read(const mr_stage_setup *setup, const mr_code_request *wanted,
                            mr_buffer *out, mr_error *err) {
    if (wanted->index >= setup->n_code || wanted->offset > setup->code[wanted->index]->size)
        return mr_error_set(err, MR_FAILED, "its request is malformed");
    const mr_code_file *code = setup->code[wanted->index];
    size_t size = MR_MIN(code->size - wanted->offset, PIECE_SIZE);
    mr_file file;
    MR_TRY(mr_file_open(&file, code->path, O_RDONLY, err));
    mr_status status =
        mr_file_read_at(&file, wanted->offset, mr_buffer_reserve(out, size), size, err);
    out->size += size;
    mr_file_close(&file);
    return status;
}
