#include "format/line_counter.h"

#include "base/memory.h"
#include "base/scan.h"
#include "format/content.h"

#include <stdlib.h>

enum { READ_SIZE = 128 * MR_KIB };

uint64_t mr_count_lines(const mr_input_file *input, const mr_format_spec *format, mr_bytes text) {
    bool from_old_mac = input->content == MR__CONTENT__CR_LINES && !*format->decode;
    return mr_count_byte(text, from_old_mac ? '\r' : '\n');
}

static bool count_up_to(mr_line_counter *counter, const mr_format_spec *format, uint64_t offset) {
    mr_error ignored;
    mr_stream *content;
    if (mr_stored_open(counter->input, counter->offset, offset, &content, &ignored) != MR_OK)
        return false;
    content = mr_content_over(content, counter->input, format, UINT64_MAX);
    char *block = mr_resize(NULL, READ_SIZE, 1);
    for (size_t got = 1; counter->offset < offset && got > 0;) {
        if (content->read(content, block, READ_SIZE, &got, &ignored) != MR_OK) break;
        got = MR_MIN(got, offset - counter->offset);
        counter->lines += mr_count_lines(counter->input, format, (mr_bytes){block, got});
        counter->offset += got;
    }
    free(block);
    mr_stream_close(content);
    return counter->offset == offset;
}

uint64_t mr_line_number(mr_line_counter *counter, const mr_input_file *input,
                        const mr_format_spec *format, uint64_t offset) {
    if (counter->input != input || counter->offset > offset || !mr_input_is_plain(input, format))
        *counter = (mr_line_counter){.input = input};
    return count_up_to(counter, format, offset) ? counter->lines + 1 : 0;
}
