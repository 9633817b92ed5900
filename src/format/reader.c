#include "format/reader.h"

#include "base/folder.h"
#include "format/buffered.h"
#include "format/local_copy.h"

mr_status mr_pass_over_damage(mr_reader *reader, mr_chunk record, const char *fault,
                              mr_error *err) {
    return MR_OK;
}

static void leave_input(mr_reader *reader) {
    mr_stream_close(reader->content);
    reader->content = reader->stored = NULL;
    mr_local_copy_remove(&reader->local_copy);
    mr_folder_columns_free(reader->added);
    reader->added = NULL;
}

static mr_status take_input(mr_reader *reader, const mr_input_file *input, mr_error *err) {
    leave_input(reader);
    reader->input = input;
    reader->file_format = mr_format_spec_of_file(&reader->format, input);
    reader->kind = mr_format_of(&reader->file_format);
    if (!mr_input_needs_local_copy(input, &reader->file_format)) return MR_OK;
    MR_TRY(mr_local_copy_make(input, reader->folder ? reader->folder : mr_temporary_folder(),
                              &reader->local_copy, err));
    reader->input = &reader->local_copy;
    return MR_OK;
}

mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, mr_error *err) {
    MR_TRY(take_input(reader, input, err));
    reader->header.size = reader->lent = reader->bom_size = reader->title_rows = 0;
    reader->done = false;
    reader->only_fields = NULL;
    reader->wants_records = false;
    reader->number_fields = 0;
    reader->commented = (mr_chunk){0};
    MR_TRY(reader->kind->open(reader, offset, length, err));
    if (!reader->is_for_code || reader->kind->has_schema) return MR_OK;
    return mr_folder_columns_open(input, &reader->file_format, &reader->header, &reader->added,
                                  err);
}

static mr_status next_chunk(mr_reader *reader, mr_chunk *out, mr_error *err) {
    mr_buffered_discard(reader, reader->lent);
    reader->lent = 0;
    *out = (mr_chunk){0};
    if (!reader->done) MR_TRY(reader->kind->next(reader, out, err));
    return out->bytes.data || !reader->stored ? MR_OK : mr_stored_verify(reader->stored, err);
}

static mr_status next_uncommented(mr_reader *reader, mr_chunk *out, mr_error *err) {
    if (reader->file_format.comment.len == 0) return next_chunk(reader, out, err);
    do {
        if (reader->commented.bytes.size == 0) MR_TRY(next_chunk(reader, &reader->commented, err));
        *out = reader->commented;
        if (!out->bytes.data) break;
        *out = mr_chunk_take_uncommented(&reader->file_format, &reader->commented);
    } while (out->bytes.size == 0);
    return MR_OK;
}

mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err) {
    if (!reader->added) return next_uncommented(reader, out, err);
    if (!mr_folder_columns_have_more(reader->added)) {
        MR_TRY(next_uncommented(reader, out, err));
        if (!out->bytes.data) return MR_OK;
        mr_folder_columns_give(reader->added, *out);
    }
    *out = mr_folder_columns_next(reader->added);
    return MR_OK;
}

void mr_reader_give_up(mr_reader *reader, mr_bytes bytes) {
    if (!reader->stands_for) mr_buffered_give_up(reader, bytes);
}

char *mr_reader_locate(mr_reader *reader, uint64_t offset) {
    return mr_buffered_locate(reader->stands_for ? reader->stands_for : reader, offset);
}

void mr_reader_free(mr_reader *reader) {
    leave_input(reader);
    if (reader->state) reader->state->free(reader->state);
    reader->state = NULL;
    mr_buffer_free(&reader->buffer);
    mr_buffer_free(&reader->header);
}
