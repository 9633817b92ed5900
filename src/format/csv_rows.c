/* The format csv. Its syntax is in csv.h. */
#include "base/text.h"
#include "format/csv.h"
#include "format/implementations.h"
#include "format/row_writers.h"
#include "format/text_reader.h"

static size_t row_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    size_t end = mr_csv_row_end(text, mr_row_syntax_of(format));
    return end == SIZE_MAX ? 0 : mr_extent_past_line_end(text, end, is_last);
}

/* A row with nothing in any cell is no record. */
static mr_bytes trim_row(const mr_format_spec *format, mr_bytes whole) {
    const char blanks[] = {mr_format_separator(format), ' ', '\0'};
    mr_bytes row = mr_without_cr(mr_without_ending(whole, mr_str("\n")));
    return mr_holds_only(row, blanks) ? MR_NO_VALUE : row;
}

static const char *row_fault(const mr_format_spec *format, mr_bytes text, bool is_last,
                             size_t *at) {
    if (!is_last) return NULL;
    return "a quote in this row is never closed";
}

const mr_format mr_csv_format = {
    .name = "csv",
    .can_be_marked = true,
    .is_text = true,
    .has_rows = true,
    .often_has_header = true,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = row_extent,
    .trim = trim_row,
    .fault = row_fault,
    .write_row = mr_write_csv_row,
    .part_suffix = ".csv",
};
