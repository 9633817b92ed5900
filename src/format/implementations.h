/* The implementations of mr_format, and the operations that several of them share. */
#pragma once

#include "format/format.h"

/* Each is in the file of its family. */
extern const mr_format mr_lines_format, mr_raw_format, mr_line_groups_format;
extern const mr_format mr_tsv_format, mr_jsonl_format, mr_quoted_lines_format;
extern const mr_format mr_csv_format;
extern const mr_format mr_json_format;
extern const mr_format mr_delimited_format;
extern const mr_format mr_fixed_format;
extern const mr_format mr_files_format, mr_paths_format;
extern const mr_format mr_framed_format;
extern const mr_format mr_warc_format;
extern const mr_format mr_parquet_format;
extern const mr_format mr_fastq_format, mr_fasta_format;

/* The `ending` of records that are written as lines. */
static inline mr_bytes mr_newline_ending(const mr_format_spec *format) {
    return mr_str("\n");
}

/* The `ending` of records that are written with the spec's delimiter. */
static inline mr_bytes mr_delimiter_ending(const mr_format_spec *format) {
    return mr_from_binary(format->delimiter);
}

/* The `division` of a format whose ending may also occur inside a record. */
static inline mr_division mr_divide_by_scan(const mr_format_spec *format, uint64_t size) {
    return MR_DIVIDE_BY_SCAN;
}

/* The `trim` of records that nothing ends. */
static inline mr_bytes mr_trim_nothing(const mr_format_spec *format, mr_bytes whole) {
    return whole;
}

/* Whether the text starts with CR or LF. Some formats pass over such a byte between records. */
static inline bool mr_starts_with_line_end(mr_bytes text) {
    return text.size > 0 && (*text.data == '\n' || *text.data == '\r');
}

/* The `is_verbatim` of a format that neither drops nor adds a byte. */
static inline bool mr_always_verbatim(mr_bytes chunk) {
    return true;
}

/* The `extent` of a record that stops at the first `ending`, which is not empty. */
static inline size_t mr_extent_to(mr_bytes text, mr_bytes ending, bool is_last) {
    const char *found = mr_bytes_find(text, ending);
    if (found) return (size_t)(found - text.data) + ending.size;
    return is_last ? text.size : 0;
}

/* The `extent` of a record that stops at `end`, where LF, CRLF or a lone CR starts or the text
 * ends. */
static inline size_t mr_extent_past_line_end(mr_bytes text, size_t end, bool is_last) {
    if (end == text.size || (text.data[end] == '\r' && end + 1 == text.size))
        return is_last ? text.size : 0;
    bool is_crlf = text.data[end] == '\r' && text.data[end + 1] == '\n';
    return end + (is_crlf ? 2 : 1);
}

/* The record less `ending`, if it ends with that. */
static inline mr_bytes mr_without_ending(mr_bytes record, mr_bytes ending) {
    if (record.size >= ending.size &&
        mr_bytes_equal(mr_bytes_after(record, record.size - ending.size), ending))
        record.size -= ending.size;
    return record;
}

/* The `trim` of records that end with LF. */
static inline mr_bytes mr_trim_lf(const mr_format_spec *format, mr_bytes whole) {
    return mr_without_ending(whole, mr_str("\n"));
}

/* The `trim` of records that end with the spec's delimiter. */
static inline mr_bytes mr_trim_delimiter(const mr_format_spec *format, mr_bytes whole) {
    return mr_without_ending(whole, mr_delimiter_ending(format));
}

/* Whether every byte of the text is one of `bytes`. */
static inline bool mr_holds_only(mr_bytes text, const char *bytes) {
    for (size_t i = 0; i < text.size; i++) {
        const char *match = bytes; /* For so few bytes, a call of strchr costs more. */
        while (*match && *match != text.data[i]) match++;
        if (!*match) return false;
    }
    return true;
}
