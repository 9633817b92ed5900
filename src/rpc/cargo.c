#include "rpc/cargo.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>

char *mr_cargo_name(const mr_cargo_file *file) {
    return mr_format("code-%016" PRIx64 "%s", file->digest, file->runnable ? "x" : "");
}

mr_status mr_cargo_inspect(const char *path, mr_cargo_file *out, mr_error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return mr_error_set(err, MR_FAILED, "%s is not a regular file", path);
    out->size = (uint64_t)info.st_size;
    out->runnable = (info.st_mode & S_IXUSR) != 0;
    if (out->size <= MR_MAX_HASHED_CARGO) return mr_digest_file(path, &out->digest, err);
    out->digest = mr_hash_number(mr_hash_text(out->size, path), (uint64_t)info.st_mtime);
    return MR_OK;
}
