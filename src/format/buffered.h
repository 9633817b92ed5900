/* A reader's buffer, which the implementations fill at its end and empty from its front. */
#pragma once

#include "format/reader.h"

/* How far a read goes beyond the range. It usually finishes the range's last record. */
enum { MR_OVERREAD_SIZE = MR_KIB };

/* Empties the buffer, to go on from `offset` in the content. `likely_end` is a hint. */
mr_status mr_buffered_start_at(mr_reader *reader, uint64_t offset, uint64_t likely_end,
                               mr_error *err);
/* Appends more content, with padding after it, or sets `content_ended`. */
mr_status mr_buffered_read_more(mr_reader *reader, mr_error *err);
/* Removes bytes from the front. */
void mr_buffered_discard(mr_reader *reader, size_t size);
/* Implements mr_reader_give_up. */
void mr_buffered_give_up(mr_reader *reader, mr_bytes bytes);
/* Implements mr_reader_locate. */
char *mr_buffered_locate(mr_reader *reader, uint64_t offset);
/* The number of the line at `offset`, in decoded content, if the line at which reading last
 * started is 1. It is 0 unless the buffer holds that place. */
uint64_t mr_buffered_line_at(const mr_reader *reader, uint64_t offset);
/* Fails with "PATH:LINE: why" for the record at the front. */
mr_status mr_buffered_refuse(mr_reader *reader, mr_status code, const char *why, mr_error *err);
/* Fails because the record at the front exceeds MR_MAX_RECORD_SIZE. */
mr_status mr_buffered_too_large(mr_reader *reader, mr_error *err);
