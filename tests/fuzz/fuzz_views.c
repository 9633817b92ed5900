/* Reads text as WARC, FASTQ or FASTA, and each record through its view.
 *
 *     line 1   the value of --format
 *     rest     the file
 *
 * A record's end must not depend on how much has been read. Its view must be UTF-8 and one line of
 * JSON with every field, and the record must read back as it is written.
 */
#include "support.h"

#include "format/fields.h"

#include <utf8proc.h>

static bool is_utf8(mr_bytes text) {
    while (text.size > 0) {
        utf8proc_int32_t character;
        const utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &character);
        if (size <= 0) return false;
        text = mr_bytes_after(text, (size_t)size);
    }
    return true;
}

static void check_view(const mr_format_spec *format, mr_bytes record) {
    mr_field_finder finder = {.format = format, .path = "input", .header = mr_str("")};
    mr_cell_list cells = {0};
    if (mr_list_cells(&finder, record, true, &cells, &fuzz_error) == MR_OK) {
        const mr_bytes view = mr_buffer_bytes(&finder.viewed);
        require(cells.count == mr_format_view(format)->field_count);
        require(is_utf8(view) && !memchr(view.data, '\n', view.size));
    } else {
        require(strstr(fuzz_error.message, "body"));
    }
    mr_cell_list_free(&cells);
    mr_field_finder_free(&finder);
}

static void check_written(const mr_format_spec *format, mr_bytes record) {
    mr_buffer text = {0};
    for (int copies = 0; copies < 2; copies++) {
        mr_buffer_append(&text, record);
        mr_buffer_append(&text, mr_record_ending(format));
    }
    mr_bytes rest = temp_copy(mr_buffer_bytes(&text));
    require(mr_whole_records(format, rest, true) == rest.size);
    require(mr_bytes_equal(mr_take_record(format, &rest), record));
    mr_buffer_free(&text);
}

void fuzz_one(mr_bytes input) {
    mr_format_spec format = MR__FORMAT__INIT;
    if (mr_format_parse(take_line(&input), &format, &fuzz_error) != MR_OK ||
        !mr_format_view(&format))
        return;
    for (size_t size; (size = mr_record_extent(&format, input, true)) > 0;) {
        const mr_bytes start = temp_copy((mr_bytes){input.data, size - 1});
        require(mr_record_extent(&format, start, false) == 0);
        const mr_bytes record = mr_take_record(&format, &input);
        if (!record.data) continue;
        check_view(&format, temp_copy(record));
        check_written(&format, record);
    }
}
