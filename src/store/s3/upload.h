/* Multipart uploads. Nothing shows at an upload's URL until it is completed, and any process can do
 * that, so completing is to an object what renaming is to a file. */
#pragma once

#include "store/s3/object.h"

/* S3 takes up to 10,000 pieces, each but the last of at least 5 MiB. */
enum { MR_S3_MIN_PIECE_SIZE = 16 * MR_MIB, MR_S3_MAX_PIECES = 10000 };

typedef struct {
    const char *url;
    uint64_t mark; /* For the object to carry. */
    char *id;
    mr_strings etags; /* Of its pieces. */
    bool is_nested;   /* Goes with the mark. */
    uint64_t size;
    bool is_unsupported; /* It failed because the server copies no pieces, as GCS does not. */
    bool is_gone;        /* It could not be completed because the server has dropped it. */
} mr_s3_upload;

/* Given the URL, the mark and the size, uploads a whole file and fills in the rest. `pulse` goes up
 * with each piece. A failed upload is aborted. Free it in any case. */
mr_status mr_s3_upload_file(mr_s3_upload *upload, mr_file *file, volatile uint64_t *pulse,
                            mr_error *err);
/* Like mr_s3_upload_file, but the server copies the pieces from the object at `source`. */
mr_status mr_s3_upload_copy(mr_s3_upload *upload, const char *source, volatile uint64_t *pulse,
                            mr_error *err);
/* Frees the id and the ETags, and leaves the upload ready to be made again. */
void mr_s3_upload_free(mr_s3_upload *upload);

mr_status mr_s3_upload_exists(const mr_s3_upload *upload, bool *exists, mr_error *err);
/* Succeeds also if the object is there already, by its mark. */
mr_status mr_s3_upload_complete(mr_s3_upload *upload, mr_error *err);
/* Aborts every upload to this very URL, except the one with `kept_id`, which may be NULL. */
mr_status mr_s3_abort_uploads(const char *url, const char *kept_id, mr_error *err);

/* Finds whether objects can be written in a folder, and leaves none there. The trial is an upload
 * to its MR_S3_TRIAL_NAME. */
mr_status mr_s3_check_writable(const char *folder, mr_error *err);
#define MR_S3_TRIAL_NAME "_SUCCESS"
