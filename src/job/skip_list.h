/* Lines of skipped.tsv. A task's travel in its result, so they are kept compressed, as a series of
 * zstd frames. */
#pragma once

#include "base/file.h"
#include "job/job.h"

enum { MR_MAX_SAVED_REASON = 200 };
#define MR_REASON_NOT_SAVED "not saved, as the list is too long"

/* Appends the line for one record or file. */
void mr_skip_line_append(mr_buffer *out, const mr_skipped *skipped);

/* A zeroed one is empty. */
typedef struct {
    mr_buffer frames;
    mr_buffer lines; /* Those that are not in a frame yet. */
} mr_skip_list;

/* Adds a line. Once the list is large, that has only the record's place. */
void mr_skip_list_add(mr_skip_list *list, mr_skipped skipped);
/* Lends the frames of all the lines. */
mr_bytes mr_skip_list_frames(mr_skip_list *list);
/* Frees the lines and the frames. */
void mr_skip_list_free(mr_skip_list *list);

/* Writes the lines that some frames hold. */
mr_status mr_skip_list_write(mr_bytes frames, mr_file *out, mr_error *err);
