/* Groups a task's records by the folder that each goes to, and writes them as a pile: see
 * pile_layout.h. Any number of folders take the same memory, and three open files.
 * Call order: new, put (any number), finish, free. */
#pragma once

#include "codec/writer.h"
#include "job/job.h"
#include "job/record.h"

typedef struct mr_pile_writer mr_pile_writer;

/* Borrows `out`, which must be empty and uncompressed, and the job, which has a `sharding`. Takes
 * at least MR_PILE_MEMORY from `memory`. */
mr_pile_writer *mr_pile_writer_new(mr_writer *out, const mr_job *job, mr_arena *memory);
/* Borrows a sink, which then gets each whole record before the pile does. */
void mr_pile_writer_show(mr_pile_writer *writer, mr_sink *observer);
/* A record whose fields cannot be told is MR_APP_FAILED. */
mr_status mr_pile_writer_put(mr_pile_writer *writer, mr_bytes key, mr_bytes value, mr_error *err);
/* Cuts text that a command printed into records, where those do not end at LF. */
mr_status mr_pile_writer_put_text(mr_pile_writer *writer, mr_bytes text, mr_error *err);
/* Takes what is left of that text for one more record. */
mr_status mr_pile_writer_end_text(mr_pile_writer *writer, mr_error *err);
/* The caller then finishes `out`. */
mr_status mr_pile_writer_finish(mr_pile_writer *writer, mr_error *err);
/* Accepts NULL. */
void mr_pile_writer_free(mr_pile_writer *writer);
