/* The format delimiter:TEXT. */
#include "format/escapes.h"
#include "format/implementations.h"
#include "format/text_reader.h"

enum { MAX_DELIMITER_SIZE = 256 };

static mr_status parse_delimiter(char *argument, mr_format_spec *format, mr_error *err) {
    format->delimiter = mr_to_binary(mr_unescape(argument));
    if (format->delimiter.len > 0 && format->delimiter.len <= MAX_DELIMITER_SIZE) return MR_OK;
    return mr_error_set(err, MR_USAGE, "a delimiter has 1 to %d bytes", MAX_DELIMITER_SIZE);
}

/* In "a\n\n\nb", which two newlines are the delimiter "\n\n" depends on where one starts to look.
 */
static bool overlaps_itself(mr_bytes text) {
    for (size_t size = 1; size < text.size; size++)
        if (memcmp(text.data, text.data + text.size - size, size) == 0) return true;
    return false;
}

static mr_division divide(const mr_format_spec *format, uint64_t size) {
    if (format->exact_cuts || overlaps_itself(mr_delimiter_ending(format)))
        return MR_DIVIDE_BY_SCAN;
    return MR_DIVIDE_BY_LANDMARK;
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return mr_extent_to(text, mr_delimiter_ending(format), is_last);
}

const mr_format mr_delimited_format = {
    .name = "delimiter",
    .argument = "TEXT",
    .is_text = true,
    .has_rows = true,
    .parse = parse_delimiter,
    .division = divide,
    .ending = mr_delimiter_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = extent,
    .trim = mr_trim_delimiter,
};
