/* Writes emitted records as the lines of a part: `key<TAB>value`, or the key alone.
 * Call order: start, put through the sink (any number), finish, free. */
#pragma once

#include "job/job.h"
#include "shuffle/run.h"

typedef struct {
    mr_sink sink;
    mr_writer out;
    mr_bytes separator, line_end;
    bool within_line;
    uint64_t lines, text_size;

    /* A keyed part is a run of (reduce key, text), so that parts can be merged by key whatever
     * their lines hold. This points to the key being reduced. */
    const mr_bytes *reduce_key;
    mr_run_writer run;
} mr_part_writer;

/* Borrows `file`, and takes its buffers from `memory`. */
void mr_part_writer_start(mr_part_writer *writer, const mr_job *job, mr_file *file,
                          mr_arena *memory);
/* Text that a command printed, in pieces that are not empty. Its last line is given any LF it
 * lacks. */
mr_status mr_part_writer_put_text(mr_part_writer *writer, mr_bytes text, mr_error *err);
mr_status mr_part_writer_end_text(mr_part_writer *writer, mr_error *err);
/* Fills in what the result says of the output. */
mr_status mr_part_writer_finish(mr_part_writer *writer, mr_task_result *result, mr_error *err);
void mr_part_writer_free(mr_part_writer *writer);
