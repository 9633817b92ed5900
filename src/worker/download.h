/* Brings one file of the job's code from the coordinator, a piece at a time. The file appears under
 * its name only when it is whole and has been checked. */
#pragma once

#include "base/file.h"
#include "rpc/code_file.h"

/* A zeroed one is idle. */
typedef struct {
    char *path; /* Where the file is to be. */
    char *partial_path;
    mr_file partial;
    uint64_t offset; /* Of the piece to ask for next. */
} mr_download;

/* Starts on `file`, or goes on from where it was if it is already bound for `path`. */
mr_status mr_download_start(mr_download *download, const mr_code_file *file, const char *path,
                            mr_error *err);
/* Takes the next piece. An empty one ends the file, and leaves the download idle. */
mr_status mr_download_take(mr_download *download, const mr_code_file *file, mr_bytes piece,
                           mr_error *err);
/* Removes what has come of an unfinished file, and leaves the download idle. */
void mr_download_cancel(mr_download *download);
