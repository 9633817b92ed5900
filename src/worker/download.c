#include "worker/download.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

mr_status mr_download_start(mr_download *download, const mr_code_file *file, const char *path,
                            mr_error *err) {
    if (download->path && strcmp(download->path, path) == 0) return MR_OK;
    mr_download_cancel(download);
    download->path = mr_strdup(path);
    /* Workers that share the folder may be fetching the same file. */
    download->partial_path = mr_sprintf("%s.%016" PRIx64, path, mr_random());
    MR_TRY(mr_file_open(&download->partial, download->partial_path, MR_CREATE, err));
    fchmod(download->partial.fd, S_IRUSR | (file->runnable ? S_IXUSR : 0));
    return MR_OK;
}

static mr_status check_arrival(const mr_code_file *wanted, const char *path, mr_error *err) {
    mr_code_file got;
    MR_TRY(mr_code_file_inspect(path, &got, err));
    if (got.size == wanted->size && (got.size > MR_MAX_HASHED_CODE || got.digest == wanted->digest))
        return MR_OK;
    return mr_error_set(err, MR_FAILED, "%s was changed during the job", wanted->path);
}

mr_status mr_download_take(mr_download *download, const mr_code_file *file, mr_bytes piece,
                           mr_error *err) {
    assert(download->path);
    download->offset += piece.size;
    if (piece.size > 0) return mr_file_write(&download->partial, piece, err);
    MR_TRY(mr_file_finish(&download->partial, false, err));
    MR_TRY(check_arrival(file, download->partial_path, err));
    MR_TRY(mr_rename(download->partial_path, download->path, err));
    mr_log("fetched %s (%s)", file->path, mr_size_text(file->size).text);
    mr_download_cancel(download);
    return MR_OK;
}

void mr_download_cancel(mr_download *download) {
    if (!download->path) return;
    mr_file_close(&download->partial);
    unlink(download->partial_path);
    free(download->partial_path);
    free(download->path);
    *download = (mr_download){0};
}
