/* The text of a mapper's input, as a file that its script can open by name. An earlier step's part
 * is framed, and so will not do. A zeroed one is closed. */
#pragma once

#include "base/file.h"
#include "job/job.h"

typedef struct {
    mr_input_file input; /* Describes the copy, once it is open. */
    mr_file file;
    mr_buffer pending;
    uint64_t size;
} mr_text_copy;

/* Whether it has been written to and not closed. */
static inline bool mr_text_copy_is_open(const mr_text_copy *copy) {
    return copy->input.copy;
}

/* Appends to it. The first call makes it, with no name, in the job's folder for spills. */
mr_status mr_text_copy_write(mr_text_copy *copy, const mr_job *job, mr_bytes bytes, mr_error *err);
/* Lends the text that starts at `offset`, or as much as suits, once all has been written. The whole
 * text is then in the file. At the end *out is empty. */
mr_status mr_text_copy_read(mr_text_copy *copy, uint64_t offset, mr_bytes *out, mr_error *err);
/* Leaves it zeroed. */
void mr_text_copy_close(mr_text_copy *copy);
