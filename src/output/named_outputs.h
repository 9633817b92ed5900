/* Writes one attempt's share of each named output, as a file in a folder of the attempt's own.
 *
 * Lines are kept plain until the task's work is over, and no file stays open, so any number of
 * outputs needs one compressor and one allowance for buffers.
 *
 * Call order: start, put or collect (any number), finish, free. One that is zeroed and never
 * started, as in a sample or a replay, keeps nothing. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "output/staging.h"

typedef struct {
    const mr_job *job;
    const mr_assignment *assignment;
    char *folder;       /* Absolute. NULL if nothing is kept. */
    mr_buffer *pending; /* By output. */
    bool *has_file;     /* By output. */
    mr_buffer line;     /* The text of a typed record that a built-in puts. */
} mr_named_outputs;

/* Borrows the job and the assignment. */
mr_status mr_named_outputs_start(mr_named_outputs *named, const mr_job *job,
                                 const mr_assignment *assignment, mr_error *err);
/* Adds a line to Job.named_outputs[output]. */
mr_status mr_named_outputs_put(mr_named_outputs *named, size_t output, mr_bytes key, mr_bytes value,
                               mr_error *err);

/* The file to which a program may write an output's lines. The caller frees it. */
char *mr_named_outputs_program_path(const mr_named_outputs *named, size_t output);
/* Takes what a program that has ended wrote, so that its next run cannot write over that. */
mr_status mr_named_outputs_collect(mr_named_outputs *named, mr_error *err);

/* Compresses and stages the files, and adds them to `staged`, which owns them. A task that writes a
 * part has a file for every output, and any other has no empty one. */
mr_status mr_named_outputs_finish(mr_named_outputs *named, mr_staged_files *staged,
                                  volatile uint64_t *pulse, mr_error *err);
/* Also deletes the files, unless it `keeps_files`. */
void mr_named_outputs_free(mr_named_outputs *named, bool keeps_files);
