#include "input/locate.h"

#include "base/memory.h"
#include "base/scan.h"
#include "input/content.h"
#include "input/framing.h"

#include <inttypes.h>
#include <stdlib.h>

enum { READ_SIZE = 128 * MR_KIB };

static bool count_lines(mr_line_counter *counter, const mr_format_spec *format, uint64_t offset) {
    mr_error ignored;
    mr_stream *content;
    if (mr_stored_open(counter->input, counter->offset, &content, &ignored) != MR_OK) return false;
    content = mr_content_over(content, counter->input, format, UINT64_MAX);
    char *block = mr_resize(NULL, READ_SIZE, 1);
    /* A file with no LF at all is from an old Mac, if its records end in CR. */
    char line_end = counter->input->content == MR__CONTENT__CR_LINES ? '\r' : '\n';
    for (size_t got = 1; counter->offset < offset && got > 0;) {
        if (content->read(content, block, READ_SIZE, &got, &ignored) != MR_OK) break;
        got = MR_MIN(got, offset - counter->offset);
        counter->lines += mr_count_byte((mr_bytes){block, got}, line_end);
        counter->offset += got;
    }
    free(block);
    mr_stream_close(content);
    return counter->offset == offset;
}

char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input,
                      const mr_format_spec *format, uint64_t offset) {
    if (format->framing == MR__FRAMING__FIXED)
        return mr_format("%s:%" PRIu64, input->name, offset / format->size + 1);
    if (counter->input != input || counter->offset > offset || !mr_input_is_plain(input, format))
        *counter = (mr_line_counter){input};
    if (mr_format_is_per_file(format) || !count_lines(counter, format, offset))
        return mr_strdup(input->name);
    return mr_format("%s:%" PRIu64, input->name, counter->lines + 1);
}
