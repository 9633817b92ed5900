/* Writes the files of one attempt, and stages those that outlast the shuffle.
 * Call order: open, write to its files, finish, free. It must not be moved. */
#pragma once

#include "base/file.h"
#include "output/named_outputs.h"
#include "output/part_writer.h"
#include "output/side_files.h"

/* A zeroed one has no files, and its `named` keeps nothing. */
typedef struct {
    const mr_job *job;
    const mr_assignment *assignment;
    mr_file main; /* A map's output, or the part of the result. */
    mr_file copy; /* The part for later rounds. */
    mr_named_outputs named;
    mr_side_files side;

    mr_staged_files staged;  /* The result borrows these. */
    mr_step_part *step_part; /* It borrows this too. */
    mr_buffer survey;        /* And this. */
    char *main_path, *copy_path;
    bool is_finished;
} mr_attempt_output;

/* Opens the files that the job asks for. Borrows both arguments. Free it even on failure. */
mr_status mr_attempt_output_open(mr_attempt_output *output, const mr_job *job,
                                 const mr_assignment *assignment, mr_error *err);
/* The open files, as a part writer takes them. A map that feeds a shuffle writes to their `text`.
 */
mr_part_files mr_attempt_output_files(mr_attempt_output *output);
/* Closes and stages the files, and lists them in the result. `pulse` goes up meanwhile. */
mr_status mr_attempt_output_finish(mr_attempt_output *output, mr_task_result *result,
                                   volatile uint64_t *pulse, mr_error *err);
/* Also deletes the files, unless it was finished. */
void mr_attempt_output_free(mr_attempt_output *output);
