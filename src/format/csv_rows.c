/* The format csv. Its syntax is in csv.h. */
#include "base/text.h"
#include "format/csv_scan.h"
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

/* A last CR may yet be followed by its LF. */
static size_t measure_rows(const mr_format_spec *format, mr_bytes text, bool is_last) {
    mr_csv_state state = MR_CSV_FIELD_START;
    const size_t size =
        mr_csv_scan(is_last ? text : mr_without_cr(text), mr_row_syntax_of(format), &state);
    const bool is_whole =
        state != MR_CSV_QUOTED && state != MR_CSV_ESCAPED && state != MR_CSV_MALFORMED;
    return is_last && is_whole ? text.size : size;
}

static bool follow_row(const mr_format_spec *format, mr_bytes more, int *state) {
    mr_csv_state now = (mr_csv_state)*state;
    const bool has_ended = mr_csv_scan(more, mr_row_syntax_of(format), &now) > 0;
    *state = (int)now;
    return has_ended || now == MR_CSV_MALFORMED;
}

/* Follows the whole lines from both states that an LF can leave: see csv_cuts.h. If neither proves
 * wrong and they do not meet, it takes the one that is not left in a long field. */
static mr_start_guess guess_row_start(const mr_format_spec *format, mr_bytes text) {
    const char *first = memchr(text.data, '\n', text.size);
    if (!first) return (mr_start_guess){0};
    const char *last = memrchr(text.data, '\n', text.size);
    const mr_bytes lines = mr_bytes_between(first + 1, last + 1);
    mr_csv_state at_row = MR_CSV_FIELD_START, in_quotes = MR_CSV_QUOTED;
    const size_t rows = mr_csv_scan(lines, mr_row_syntax_of(format), &at_row);
    const size_t other_rows = mr_csv_scan(lines, mr_row_syntax_of(format), &in_quotes);
    mr_start_guess guess = {.is_found = true, .offset = (size_t)(lines.data - text.data)};
    if (at_row == MR_CSV_MALFORMED) {
        guess.is_found = guess.is_sure = in_quotes != MR_CSV_MALFORMED && other_rows > 0;
        guess.offset += other_rows;
    } else if (in_quotes == MR_CSV_MALFORMED) {
        guess.is_sure = true;
    } else if (other_rows > 0) {
        guess.is_sure = rows == other_rows;
        guess.offset += MR_MAX(rows, other_rows);
    }
    return guess;
}

#define UNCLOSED "a quote in this row is never closed"
#define TEXT_AFTER_QUOTE "a field that starts here with a quote has text after its closing quote"
#define TRY_ESCAPE "\n  if \\\" stands for a quote, as Spark writes it, give --escape '\\'"
#define TRY_DOUBLING                                                                               \
    "\n  a quote within quotes must be doubled; if quotes mean nothing in this file, give "        \
    "--format lines and its --separator"

static const char *row_fault(const mr_format_spec *format, mr_bytes text, bool is_last,
                             size_t *at) {
    const mr_row_syntax syntax = mr_row_syntax_of(format);
    mr_csv_state state = MR_CSV_FIELD_START;
    mr_csv_scan(text, syntax, &state);
    if (state != MR_CSV_MALFORMED && !is_last) return NULL;
    *at = mr_csv_last_field(text, syntax);
    mr_bytes rest = mr_bytes_after(text, *at);
    const bool has_escape =
        !syntax.escape && mr_bytes_find(mr_take_written_field(&rest, syntax), mr_str("\\\""));
    if (state == MR_CSV_MALFORMED)
        return has_escape ? TEXT_AFTER_QUOTE TRY_ESCAPE : TEXT_AFTER_QUOTE TRY_DOUBLING;
    return has_escape ? UNCLOSED TRY_ESCAPE : UNCLOSED;
}

const mr_format mr_csv_format = {
    .name = "csv",
    .suffixes = {{".csv"}},
    .revision = 1,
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
    .measure = measure_rows,
    .follow = follow_row,
    .guess_start = guess_row_start,
    .trim = trim_row,
    .fault = row_fault,
    .write_row = mr_write_csv_row,
    .part_suffix = ".csv",
};
