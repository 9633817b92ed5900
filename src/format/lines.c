/* The formats lines, raw, tsv, jsonl and lines:N, and a result's lines that have quoted keys. */
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "format/csv.h"
#include "format/implementations.h"
#include "format/json_writer.h"
#include "format/row_writers.h"
#include "format/text_reader.h"

enum { MAX_GROUP_LINES = 1000000 };

static mr_division divide_lines(const mr_format_spec *format, uint64_t size) {
    return format->exact_cuts ? MR_DIVIDE_BY_SCAN : MR_DIVIDE_BY_LANDMARK;
}

static size_t line_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    if (!format->cr_ends_line) return mr_extent_to(text, mr_str("\n"), is_last);
    size_t end = 0;
    while (end < text.size && text.data[end] != '\n' && text.data[end] != '\r') end++;
    return mr_extent_past_line_end(text, end, is_last);
}

static mr_bytes trim_line_end(const mr_format_spec *format, mr_bytes whole) {
    mr_bytes line = mr_trim_lf(format, whole);
    return line.size < whole.size || format->cr_ends_line ? mr_without_cr(line) : line;
}

static bool ends_in_lf(mr_bytes chunk) {
    return chunk.size > 0 && chunk.data[chunk.size - 1] == '\n';
}

static bool has_only_lf_ends(mr_bytes chunk) {
    return ends_in_lf(chunk) && !memchr(chunk.data, '\r', chunk.size);
}

static uint64_t count_lines(const mr_format_spec *format, const mr_chunk *chunk) {
    return mr_count_byte(chunk->bytes, '\n');
}

const mr_format mr_lines_format = {
    .name = "lines",
    .ends_at_lf = true,
    .can_be_marked = true,
    .is_text = true,
    .is_lines = true,
    .is_made_of_lines = true,
    .has_rows = true,
    .often_has_header = true,
    .drops_cr = true,
    .division = divide_lines,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = line_extent,
    .trim = trim_line_end,
    .is_verbatim = has_only_lf_ends,
    .count = count_lines,
};

const mr_format mr_raw_format = {
    .name = "raw",
    .ends_at_lf = true,
    .can_be_marked = true,
    .is_lines = true,
    .is_made_of_lines = true,
    .has_rows = true,
    .allows_chunks = true,
    .division = divide_lines,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = line_extent,
    .trim = mr_trim_lf,
    .is_verbatim = ends_in_lf,
    .count = count_lines,
};

/* A line with nothing in any cell is no record. */
static mr_bytes trim_filled_line(const mr_format_spec *format, mr_bytes whole) {
    const char blanks[] = {' ', '\t', '\r', mr_format_separator(format), '\0'};
    mr_bytes line = trim_line_end(format, whole);
    return !format->keeps_blank_rows && mr_holds_only(line, blanks) ? MR_NO_VALUE : line;
}

const mr_format mr_tsv_format = {
    .name = "tsv",
    .suffixes = {{".tsv"}},
    .ends_at_lf = true,
    .can_be_marked = true,
    .is_text = true,
    .is_made_of_lines = true,
    .has_rows = true,
    .often_has_header = true,
    .division = divide_lines,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = line_extent,
    .trim = trim_filled_line,
    .part_suffix = ".tsv",
};

const mr_format mr_jsonl_format = {
    .name = "jsonl",
    .suffixes = {{".jsonl"}, {".ndjson"}},
    .ends_at_lf = true,
    .is_text = true,
    .is_made_of_lines = true,
    .holds_json = true,
    .has_rows = true,
    .division = divide_lines,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = line_extent,
    .trim = trim_filled_line,
    .write_row = mr_write_json_row,
    .part_suffix = ".jsonl",
};

static size_t quoted_line_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const size_t end = mr_quoted_line_end(text, mr_format_separator(format), is_last);
    return end == SIZE_MAX ? 0 : mr_extent_past_line_end(text, end, is_last);
}

const mr_format mr_quoted_lines_format = {
    .is_text = true,
    .has_rows = true,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = quoted_line_extent,
    .trim = mr_trim_lf,
    .write_row = mr_write_plain_row,
};

static mr_status parse_group_size(char *argument, mr_format_spec *format, mr_error *err) {
    return mr_parse_count(argument, 1, MAX_GROUP_LINES, &format->size, err);
}

static size_t group_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    size_t size = 0;
    for (uint64_t lines = 0; lines < format->size; lines++) {
        size_t line = line_extent(format, mr_bytes_after(text, size), is_last);
        if (line == 0) return 0;
        size += line;
    }
    return size;
}

static const char *group_fault(const mr_format_spec *format, mr_bytes text, bool is_last,
                               size_t *at) {
    if (!is_last || mr_holds_only(text, " \t\r\n")) return NULL;
    return "the file ends within a record: it has fewer lines left than the N in lines:N";
}

static uint64_t count_groups(const mr_format_spec *format, const mr_chunk *chunk) {
    return count_lines(format, chunk) / format->size;
}

const mr_format mr_line_groups_format = {
    .name = "lines",
    .argument = "N",
    .is_text = true,
    .is_made_of_lines = true,
    .has_rows = true,
    .drops_cr = true,
    .parse = parse_group_size,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = group_extent,
    .trim = trim_line_end,
    .fault = group_fault,
    .is_verbatim = has_only_lf_ends,
    .count = count_groups,
};
