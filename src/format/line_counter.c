#include "format/line_counter.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "format/reader.h"

#include <stdlib.h>

enum { READ_SIZE = 128 * MR_KIB };

uint64_t mr_count_lines(const mr_input_file *input, const mr_format_spec *format, mr_bytes text) {
    bool from_old_mac = input->content == MR__CONTENT__CR_LINES && !*format->decode;
    return mr_count_byte(text, from_old_mac ? '\r' : '\n');
}

static bool count_up_to(mr_line_counter *counter, const mr_format_spec *format, uint64_t offset) {
    mr_error ignored;
    mr_stream *stored, *content;
    if (mr_content_open(counter->input, format, counter->offset, offset, UINT64_MAX, &stored,
                        &content, &ignored) != MR_OK)
        return false;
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

/* Returns whether the counter is at `offset` already. */
static bool rewind_for(mr_line_counter *counter, const mr_input_file *input,
                       const mr_format_spec *format, uint64_t offset) {
    if (counter->input == input && counter->offset == offset) return true;
    if (counter->input != input || counter->offset > offset || !mr_input_has_ranges(input, format))
        *counter = (mr_line_counter){.input = input};
    return false;
}

uint64_t mr_line_number(mr_line_counter *counter, const mr_input_file *input,
                        const mr_format_spec *format, uint64_t offset) {
    if (rewind_for(counter, input, format, offset)) return counter->lines + 1;
    const mr_content_index *index = input->content_index;
    const size_t passed = index ? mr_entries_up_to(index, offset) : 0;
    const mr_content_entry *entry = passed > 0 ? index->entries[passed - 1] : NULL;
    if (entry && entry->line > 0 && entry->offset > counter->offset)
        *counter = (mr_line_counter){input, entry->offset, entry->line - 1};
    return count_up_to(counter, format, offset) ? counter->lines + 1 : 0;
}

uint64_t mr_count_records(const mr_format_spec *format, mr_bytes text) {
    uint64_t count = 0;
    for (text = mr_without_bom(text); text.size > 0;) {
        if (mr_record_extent(format, text, true) == 0) return count + 1; /* A damaged one. */
        count += mr_take_record(format, &text).data != NULL;
    }
    return count;
}

static mr_status count_damaged(mr_reader *reader, mr_chunk record, const char *fault,
                               mr_error *err) {
    ((mr_line_counter *)reader->damage_context)->lines++;
    return MR_OK;
}

uint64_t mr_record_number(mr_line_counter *counter, const mr_input_file *input,
                          const mr_format_spec *format, uint64_t offset) {
    if (rewind_for(counter, input, format, offset) || offset == 0) return counter->lines + 1;
    mr_reader reader = {.format = *format,
                        .decoder_memory = UINT64_MAX,
                        .on_damage = count_damaged,
                        .damage_context = counter};
    mr_error ignored;
    mr_status status =
        mr_reader_open(&reader, input, counter->offset, offset - counter->offset, &ignored);
    reader.end = offset; /* Even if the file has no ranges. */
    for (mr_chunk chunk = {{"", 0}}; status == MR_OK && chunk.bytes.data;) {
        status = mr_reader_next(&reader, &chunk, &ignored);
        counter->lines += mr_count_records(format, chunk.bytes);
    }
    mr_reader_free(&reader);
    counter->offset = offset;
    if (status == MR_OK) return counter->lines + 1;
    counter->input = NULL;
    return 0;
}
