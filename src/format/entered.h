/* The content of a compressed file that has an index, entered at any offset.
 *
 * Decoding starts at the last entry before that offset. Each member that the index lists is checked
 * as reading passes it. A range reads past the entry of the range after it, so once all the ranges
 * of a file have been read, every entry has been proved from the file's first byte on. */
#pragma once

#include "base/stream.h"
#include "job/job.h"

typedef Mr__ContentIndex mr_content_index;
typedef Mr__ContentEntry mr_content_entry;

/* How far after an entry a range may start, for its reader to find a landmark before that. */
enum { MR_ENTRY_MARGIN = 256 };

/* How many entries lie at or before `offset`. */
size_t mr_entries_up_to(const mr_content_index *index, uint64_t offset);
/* The entry whose guessed cut is at `offset`, or NULL. */
const mr_content_entry *mr_entry_of_cut(const mr_content_index *index, uint64_t offset);
/* The part of an index that the reader of a range needs. It borrows from `index`. */
mr_content_index mr_index_of_range(const mr_content_index *index, uint64_t offset, uint64_t length);

/* Opens the content from `offset` on. *content owns *stored, and both borrow `input`. */
mr_status mr_entered_open(const mr_input_file *input, uint64_t offset, uint64_t likely_end,
                          uint64_t decoder_memory, mr_stream **stored, mr_stream **content,
                          mr_error *err);
/* How far into the stored bytes its decoder has got. */
uint64_t mr_entered_taken(mr_stream *content);
/* The latest place from which the content could be read again. Appends any state
 * that this would need. If `state` is NULL, it is the start of the latest member. */
mr_content_entry mr_entered_mark(mr_stream *content, mr_buffer *state);
