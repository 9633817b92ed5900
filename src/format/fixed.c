/* The format fixed:N. */
#include "base/units.h"
#include "format/implementations.h"
#include "format/text_reader.h"

static mr_status parse_size(char *argument, mr_format_spec *format, mr_error *err) {
    return mr_parse_count(argument, 1, MR_MAX_RECORD_SIZE, &format->size, err);
}

/* A file that ends within a record is bad as a whole, so it must not be cut unseen. */
static mr_division divide(const mr_format_spec *format, uint64_t size) {
    return size % format->size == 0 ? MR_DIVIDE_ANYWHERE : MR_DIVIDE_BY_SCAN;
}

static mr_bytes ending(const mr_format_spec *format) {
    return mr_str("");
}

static uint64_t number(mr_line_counter *counter, const mr_input_file *input,
                       const mr_format_spec *format, uint64_t offset) {
    return offset / format->size + 1;
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return text.size >= format->size ? format->size : 0;
}

static const char *fault(const mr_format_spec *format, mr_bytes text, bool is_last, size_t *at) {
    if (!is_last) return NULL;
    return "the file ends within a record: its size is no multiple of the N in fixed:N";
}

static uint64_t count(const mr_format_spec *format, const mr_chunk *chunk) {
    return chunk->bytes.size / format->size;
}

const mr_format mr_fixed_format = {
    .name = "fixed",
    .argument = "N",
    .has_fixed_size = true,
    .parse = parse_size,
    .division = divide,
    .ending = ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = number,
    .extent = extent,
    .trim = mr_trim_nothing,
    .fault = fault,
    .is_verbatim = mr_always_verbatim,
    .count = count,
};
