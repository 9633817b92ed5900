#include "plan/heads.h"

#include "base/log.h"
#include "base/units.h"
#include "format/layout.h"
#include "format/reader.h"
#include "format/snapshot.h"
#include "format/sniff.h"

enum {
    MAX_LOCAL_HEADS = 64, /* Of each input. */
    MAX_REMOTE_HEADS = 4,
    MAX_REMARKS = 5,
};

/* A decoder is the user's code, which only tasks run. */
static bool is_worth_opening(const mr_input_file *file, const mr_format_spec *own) {
    if (file->shape || *own->decode || mr_format_is_per_file(own)) return false;
    if (mr_format_of(own)->has_schema) return false;
    if (mr_layout_needs_rows(own, file)) return true;
    return mr_content_decides(file, own) && file->content != MR__CONTENT__UNREMARKABLE &&
           file->content != MR__CONTENT__UNSEEN;
}

/* Returns whether there was anything to say. */
static bool add_remark(const mr_reader *reader, const mr_format_spec *expected, mr_buffer *out) {
    const char separator = mr_format_separator(&reader->file_format);
    const bool has_other_separator = separator != mr_format_separator(expected);
    if (!has_other_separator && reader->title_rows == 0) return false;
    mr_buffer_printf(out, "\n  read: %s", mr_input_shown_name(reader->input));
    if (has_other_separator)
        mr_buffer_printf(out, " with %s as its separator",
                         separator == '\t' ? "a tab" : mr_quote((mr_bytes){&separator, 1}).text);
    if (reader->title_rows > 0)
        mr_buffer_printf(out, "%s less %zu row%s above its table", has_other_separator ? "," : "",
                         reader->title_rows, mr_plural(reader->title_rows));
    return true;
}

mr_status mr_inputs_read_heads(mr_inputs *inputs, const mr_format_spec *format, mr_buffer *remarks,
                               mr_error *err) {
    mr_reader reader = {.format = *format, .decoder_memory = UINT64_MAX};
    mr_status status = MR_OK;
    size_t opened = 0, remarked = 0;
    for (size_t i = 0; i < inputs->count && status == MR_OK; i++) {
        mr_input_file *file = &inputs->files[i];
        if (i > 0 && file->input != file[-1].input) opened = 0;
        if (opened >= (mr_input_store(file)->is_local ? MAX_LOCAL_HEADS : MAX_REMOTE_HEADS))
            continue;
        const mr_format_spec expected = mr_format_spec_of_file(format, file);
        if (!is_worth_opening(file, &expected)) continue;
        opened++;
        status = mr_reader_open(&reader, file, 0, 1, err);
        if (status == MR_OK) {
            file->needs_scan = reader.kind->division(&reader.file_format, 0) == MR_DIVIDE_BY_SCAN;
            if (remarked < MAX_REMARKS) remarked += add_remark(&reader, &expected, remarks);
        }
        /* Its task reports or skips a damaged file, and tries again after other failures. */
        if (status != MR_BAD_INPUT) status = MR_OK;
    }
    mr_reader_free(&reader);
    return status;
}
