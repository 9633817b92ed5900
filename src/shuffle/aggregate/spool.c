#include "shuffle/aggregate/spool.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>

static mr_status open_file(mr_spool *spool, mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open_temporary(&file, spool->folder, err));
    free(file.path);
    spool->file = mr_allocated(fdopen(file.fd, "w+"));
    return MR_OK;
}

static mr_status file_failure(const mr_spool *spool, mr_error *err) {
    return mr_error_errno(err, "cannot keep a large group's values in %s", spool->folder);
}

mr_status mr_spool_append(mr_spool *spool, mr_bytes piece, mr_error *err) {
    spool->size += piece.size;
    if (piece.size <= spool->memory.size - spool->used) {
        mr_put_bytes(spool->memory.data + spool->used, piece);
        spool->used += piece.size;
        return MR_OK;
    }
    if (!spool->file) MR_TRY(open_file(spool, err));
    spool->pieces_in_file++;
    if (fwrite(&piece.size, sizeof piece.size, 1, spool->file) != 1 ||
        fwrite(piece.data, piece.size, 1, spool->file) != 1)
        return file_failure(spool, err);
    return MR_OK;
}

mr_status mr_spool_read(mr_spool *spool, mr_spool_visitor *visit, void *owner, mr_error *err) {
    if (spool->used > 0) MR_TRY(visit(owner, (mr_bytes){spool->memory.data, spool->used}, err));
    if (spool->file && fseek(spool->file, 0, SEEK_SET) != 0) return file_failure(spool, err);
    for (uint64_t i = 0; spool->file && i < spool->pieces_in_file; i++) {
        size_t size;
        if (fread(&size, sizeof size, 1, spool->file) != 1 ||
            fread(mr_buffer_reserve(&spool->piece, size), size, 1, spool->file) != 1)
            return file_failure(spool, err);
        MR_TRY(visit(owner, (mr_bytes){spool->piece.data, size}, err));
    }
    return MR_OK;
}

void mr_spool_clear(mr_spool *spool) {
    if (spool->file) fclose(spool->file);
    mr_buffer_free(&spool->piece);
    *spool = (mr_spool){.memory = spool->memory, .folder = spool->folder};
}
