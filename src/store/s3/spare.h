/* The spare of a staged file: a whole, hidden object from which its upload can be made again.
 * Servers drop open uploads, often after a day, and a job may last longer or be resumed later.
 *
 * The spare of FOLDER/NAME is FOLDER/.millrace/staged/NAME/MARK, with the mark in hexadecimal. Each
 * function is given the file's own upload, of which it uses the URL, the mark and the size. */
#pragma once

#include "store/s3/upload.h"

/* Sends the file as the spare, and makes the upload from that. Free the upload in any case. */
mr_status mr_s3_spare_stage(mr_s3_upload *upload, mr_file *file, volatile uint64_t *pulse,
                            mr_error *err);
/* Sets *exists if the spare is there, and whole. */
mr_status mr_s3_spare_exists(const mr_s3_upload *upload, bool *exists, mr_error *err);
/* Completes the upload, or copies the spare if the upload is gone. Then removes the spare. */
mr_status mr_s3_spare_commit(mr_s3_upload *upload, mr_error *err);
/* Removes every spare of this URL, whole or not, except the one with `kept_mark`, which may be 0.
 */
mr_status mr_s3_remove_spares(const char *url, uint64_t kept_mark, mr_error *err);
