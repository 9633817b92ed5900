#include "task/aligner.h"

#include "base/log.h"
#include "base/text.h"
#include "format/schema.h"

#include <stdlib.h>

static bool has_rows(const mr_shape *shape) {
    return mr_format_of(mr_shape_format(shape))->has_rows;
}

static bool is_json(const mr_shape *shape) {
    return mr_format_holds_json(mr_shape_format(shape));
}

static mr_status check_can_convert(const mr_shape *found, const mr_shape *wanted, const char *name,
                                   mr_error *err) {
    const mr_format *kind = mr_format_of(mr_shape_format(wanted));
    const bool takes_objects = is_json(wanted) || mr_shape_has_title_row(wanted);
    if (kind->view || (mr_format_view(mr_shape_format(found)) && !takes_objects))
        return mr_error_set(
            err, MR_BAD_INPUT,
            "%s is not %s, as the first file is, so their records cannot be written "
            "together\n  choose the fields that they share with select -p "
            "fields=..., or read lines with --format raw",
            name, kind->name ? kind->name : "lines");
    if (mr_shape_has_title_row(found) && mr_shape_has_title_row(wanted) &&
        !mr_titles_agree(found, wanted))
        return mr_error_set(err, MR_BAD_INPUT,
                            "the files of one table need the same columns, but %s has %s where the "
                            "first has %s\n  choose those that they share first, with select -p "
                            "fields=...",
                            name, mr_quote(mr_without_cr(mr_shape_title_row(found))).text,
                            mr_quote(mr_without_cr(mr_shape_title_row(wanted))).text);
    if (is_json(found) != is_json(wanted) && !mr_shape_has_title_row(found) &&
        !mr_shape_has_title_row(wanted))
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s is %s, unlike the first file, and rows without titles cannot be "
                            "matched with JSON; give --header if they have them",
                            name, is_json(found) ? "JSON" : "not JSON");
    return MR_OK;
}

/* The view gives records as a framed file would, so that they may hold any bytes. */
static void start_converting(mr_aligner *self, const mr_reader *reader) {
    mr_input_file like = MR__INPUT_FILE__INIT;
    like.shape = (mr_shape *)self->wanted;
    self->is_active = true;
    mr_converter_start(&self->converter, self->found, self->wanted);
    self->view = *reader;
    self->view.file_format = mr_format_spec_of_file(&reader->format, &like);
    self->view.file_format.delimiter = mr_to_binary(mr_str("\n"));
    self->view.kind = mr_format_of(&self->view.file_format);
    self->view.header = (mr_buffer){.data = (char *)self->wanted->title_row.data,
                                    .size = self->wanted->title_row.len};
    self->view.stands_for = (mr_reader *)reader;
    self->view.added = NULL;
}

/* Objects need no converting, and a reader that makes them puts their members in the new order. */
static mr_status align_schema(mr_reader *reader, const mr_shape *wanted, Mr__Alignment alignment,
                              mr_error *err) {
    mr_error why;
    if (mr_schemas_check(reader->file_format.schema, wanted->schema, reader->input->name, &why) ==
        MR_OK)
        reader->file_format.schema = wanted->schema;
    else if (alignment == MR__ALIGNMENT__ALIGNED)
        return (*err = why).code;
    return MR_OK;
}

mr_status mr_aligner_begin(mr_aligner *aligner, mr_account *account, mr_reader *reader) {
    const mr_job *job = account->job;
    const mr_format_spec *format = &reader->file_format;
    const Mr__Alignment alignment =
        account->input < job->n_input_shapes ? job->alignment : MR__ALIGNMENT__UNALIGNED;
    const bool shows_views = mr_code_gets_views(job, format) && alignment != MR__ALIGNMENT__ALIGNED;
    aligner->is_active = false;
    if (alignment == MR__ALIGNMENT__UNALIGNED && !shows_views) return MR_OK;
    mr_converter_free(&aligner->converter);
    mr_message_free(aligner->found);
    mr_message_free(aligner->shown);
    const mr_shape *found = aligner->found =
        mr_shape_new(format, mr_buffer_bytes(&reader->header), (mr_chunk){0});
    aligner->shown = shows_views ? mr_shape_for_code(job, format, mr_str(""), (mr_chunk){0}) : NULL;
    const mr_shape *wanted = aligner->wanted =
        shows_views ? aligner->shown : job->input_shapes[account->input];
    if (shows_views) {
        start_converting(aligner, reader);
        return MR_OK;
    }
    if (reader->done && !mr_shape_has_title_row(found)) return MR_OK;
    if (found->schema && wanted->schema)
        return align_schema(reader, wanted, alignment, &account->error);
    if (!has_rows(found) || !has_rows(wanted) || mr_shapes_agree(found, wanted)) return MR_OK;
    if (alignment == MR__ALIGNMENT__ALIGNED)
        MR_TRY(check_can_convert(found, wanted, reader->input->name, &account->error));
    else if (!mr_shape_has_title_row(found) || !mr_shape_has_title_row(wanted) ||
             !mr_titles_agree(found, wanted))
        return MR_OK;
    start_converting(aligner, reader);
    return MR_OK;
}

/* With no titles to go by, only the number of cells shows that a file is of the same table. */
static mr_status check_width(const mr_aligner *self, mr_bytes record, mr_error *err) {
    const mr_shape *wanted = self->wanted;
    const size_t width = mr_shape_has_title_row(wanted) ? wanted->n_titles : wanted->width;
    const size_t count = self->converter.row.count;
    if (mr_shape_has_title_row(self->found) || is_json(self->found) || width == 0 || count == width)
        return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the first file has another format, and %zu fields where %s has %zu; give "
                        "--format if the files are alike",
                        width, mr_quote(record).text, count);
}

/* Each record is a chunk of its own, since it must keep its offset in the file. */
static mr_status convert(mr_aligner *self, mr_chunk record, mr_chunk *out, mr_error *err) {
    mr_bytes text;
    MR_TRY(mr_convert_record(&self->converter, record.bytes, &text, err));
    MR_TRY(check_width(self, record.bytes, err));
    self->text.size = 0;
    mr_buffer_append(&self->text, text);
    mr_buffer_append(&self->text, mr_str("\n"));
    memset(mr_buffer_reserve(&self->text, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
    char *table = mr_buffer_reserve(&self->table, (size_t)2 * MR_VARINT_SIZE);
    const char *end = mr_put_varint(mr_put_varint(table, text.size), 0);
    *out =
        (mr_chunk){.bytes = mr_buffer_bytes(&self->text),
                   .offset = record.offset,
                   .sizes = {.table = mr_bytes_between(table, end), .count = 1, .ending_size = 1}};
    return MR_OK;
}

static mr_status blame(mr_account *account, mr_reader *reader, uint64_t offset) {
    char *where = mr_reader_locate(reader, offset);
    const bool can_skip =
        mr_format_view(&reader->file_format) && account->error.code == MR_APP_FAILED;
    account->error.code = MR_BAD_INPUT;
    mr_wrap(&account->error, "%s", where);
    if (can_skip)
        mr_error_append(&account->error,
                        "\n  to leave out such records, give or raise --skip-bad-records N");
    free(where);
    return MR_BAD_INPUT;
}

/* A record that has no view is a bad record. The code has not seen it, so it is skipped at once. */
static bool skip(mr_account *account, mr_reader *reader, mr_chunk record) {
    if (!mr_format_view(&reader->file_format) || account->error.code != MR_APP_FAILED ||
        !mr_skips_has_room(&account->skips))
        return false;
    account->progress->offset = record.offset;
    account->records_in++;
    mr_account_skip(account, reader, record.bytes, account->error.message);
    account->error.code = MR_OK;
    return true;
}

mr_status mr_aligner_map(mr_aligner *aligner, mr_runtime *runtime, mr_account *account,
                         mr_reader *reader, mr_chunk chunk) {
    assert(aligner->is_active);
    for (mr_chunk record, converted;
         mr_chunk_take(&chunk, &reader->file_format, &aligner->room, &record);) {
        if (record.bytes.size == 0) continue;
        record.offset = mr_reader_file_offset(reader, record.offset);
        if (convert(aligner, record, &converted, &account->error) == MR_OK)
            MR_TRY(runtime->ops->map(runtime, converted));
        else if (!skip(account, reader, record))
            return blame(account, reader, record.offset);
    }
    return MR_OK;
}

void mr_aligner_free(mr_aligner *aligner) {
    mr_converter_free(&aligner->converter);
    mr_message_free(aligner->found);
    mr_message_free(aligner->shown);
    mr_buffer_free(&aligner->room);
    mr_buffer_free(&aligner->table);
    mr_buffer_free(&aligner->text);
}
