/* Where one record ends and the next begins, for each --format. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Reads the value of --format into `format`, whose delimiter then borrows from `text` and alters
 * it. */
mr_status mr_framing_parse(char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --separator likewise. */
mr_status mr_separator_parse(char *text, mr_format_spec *format, mr_error *err);

/* The job's format, with MR__FRAMING__AS_APP settled. It borrows from `given`, which may be NULL.
 */
mr_format_spec mr_format_for(const mr_format_spec *given, mr_input input);

static inline bool mr_format_is_per_file(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__FILES || format->framing == MR__FRAMING__PATHS;
}

static inline bool mr_format_is_lines(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__LINES || format->framing == MR__FRAMING__RAW;
}

/* Whether it reads text, and so drops a byte order mark. */
bool mr_format_is_text(const mr_format_spec *format);
static inline char mr_format_separator(const mr_format_spec *format) {
    if (format->separator.len > 0) return (char)*format->separator.data;
    return format->framing == MR__FRAMING__CSV ? ',' : '\t';
}

/* Bytes that end a record wherever they occur, so that a reader can start anywhere and find its
 * feet. Empty if there are none: a newline in CSV or FASTQ may be in the middle of a record. */
mr_bytes mr_format_landmark(const mr_format_spec *format);

/* The size of the first record, with whatever ends it; 0 if it is not all there. With `is_last`,
 * nothing follows the text, which may end a record too. */
size_t mr_record_extent(const mr_format_spec *format, mr_bytes text, bool is_last);
/* The size of the longest run of whole records at the front. */
size_t mr_whole_records(const mr_format_spec *format, mr_bytes text, bool is_last);

/* Takes a record off the front of whole records, less whatever ends it. Its `data` is NULL if it is
 * to be passed over, as an empty row of CSV is. */
mr_bytes mr_take_record(const mr_format_spec *format, mr_bytes *records);

/* Drops the CR of each CRLF inside a record of several lines. It may be copied to `room`. */
mr_bytes mr_clean_record(const mr_format_spec *format, mr_bytes record, mr_buffer *room);
/* What to write after a record, for it to be read again in this format. */
mr_bytes mr_record_ending(const mr_format_spec *format);

/* Says what is wrong with text that is left over at the end of a file; NULL if nothing is. */
const char *mr_leftover_fault(const mr_format_spec *format, mr_bytes leftover);
