/* Writes emitted records as a part: as lines of text, as a copy for later steps, or as both.
 * Call order: open, put the titles, put through the sink (any number), finish, free. It must not be
 * moved. */
#pragma once

#include "format/framed_writer.h"
#include "format/parquet/schemas.h"
#include "format/parquet/writer.h"
#include "job/job.h"
#include "output/result_format.h"
#include "output/shards/pile_writer.h"
#include "shuffle/run.h"

/* Where a part goes. At least one of the files is set. */
typedef struct {
    mr_file *text;     /* Gets `key<TAB>value` or the key alone; compressed or keyed by the job. */
    mr_file *copy;     /* Gets the same records for later steps, never compressed or keyed. */
    bool text_is_pile; /* It gets the records as they are, for a later stage to write. */
    bool copy_is_framed; /* Otherwise the copy is text, as it must be for what a command prints. */
    mr_step_part *step_part; /* If set, finish says here what a framed copy holds. */
    mr_buffer *survey;       /* If set, finish leaves here what the result's `survey` borrows. */
} mr_part_files;

typedef struct {
    mr_sink sink;
    const mr_job *job;
    mr_line_style style;
    bool has_titles;
    bool within_line;
    bool trims_copy; /* See MR_HANDED_AS_LINES. */
    uint64_t lines, text_size;

    mr_writer text, copy;       /* One that is not wanted has no file. */
    mr_result_format converter; /* Zeroed unless the text's records must be converted. */
    mr_pile_writer *pile;       /* If set, `text` is written through this. */
    mr_parquet_writer parquet;  /* Zeroed unless it writes the text's file, in place of `text`. */
    mr_surveyor surveyor;       /* Zeroed unless the pile has a draft schema. */
    mr_sink to_survey;
    mr_buffer *survey;
    mr_framed_writer framed;
    mr_step_part *step_part;
    bool has_raw_lines;

    /* A keyed part is a run of (reduce key, text), so that parts can be merged by key whatever
     * their lines hold. This points to the key being reduced. */
    const mr_bytes *reduce_key;
    mr_run_writer run;
    bool has_quotes;  /* As in TaskResult. */
    bool spans_lines; /* As in TaskResult. */
    bool has_wrapped; /* As in TaskResult. */
} mr_part_writer;

/* Borrows the files and the job, and takes its buffers from `memory`. */
void mr_part_writer_open(mr_part_writer *writer, const mr_part_files *files, const mr_job *job,
                         mr_arena *memory);
/* Heads the files that are text with the job's titles, unless they have been begun. */
mr_status mr_part_writer_put_titles(mr_part_writer *writer, mr_error *err);
/* Writes a row that has the job's `result_shape` already. There must be no copy. */
mr_status mr_part_writer_put_converted(mr_part_writer *writer, mr_bytes row, mr_error *err);
/* Writes text that a command printed, in pieces that are not empty. The copy must not be framed. */
mr_status mr_part_writer_put_text(mr_part_writer *writer, mr_bytes text, mr_error *err);
/* Gives the last line of that text any LF that it lacks. */
mr_status mr_part_writer_end_text(mr_part_writer *writer, mr_error *err);
/* Writes the last bytes, and fills in how many records and bytes of text the result has. */
mr_status mr_part_writer_finish(mr_part_writer *writer, mr_task_result *result, mr_error *err);
/* Leaves the files open. */
void mr_part_writer_free(mr_part_writer *writer);
