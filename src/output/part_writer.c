#include "output/part_writer.h"

#include "base/scan.h"
#include "base/text.h"
#include "format/typed/output.h"
#include "store/store.h"

enum { BUFFER_SIZE = 256 * MR_KIB, SHORT_LINE = 4 * MR_KIB };

static void notice_quotes(mr_part_writer *writer, mr_bytes text) {
    if (text.size == 0 || !memchr(text.data, '"', text.size)) return;
    writer->has_quotes = true;
    if (memchr(text.data, '\n', text.size)) writer->spans_lines = true;
}

static size_t count_line(mr_part_writer *writer, mr_bytes key, mr_bytes value) {
    if (writer->job->quotes_keys) {
        notice_quotes(writer, key);
        notice_quotes(writer, value);
    }
    size_t size = mr_line_size(&writer->style, key, value);
    writer->lines++;
    writer->text_size += size;
    return size;
}

/* Writes to the text file or to the copy. */
static mr_status write_text(mr_part_writer *writer, mr_writer *out, mr_bytes text, mr_error *err) {
    if (out != writer->run.out) return mr_writer_put(out, text, err);
    return writer->run.sink.put(&writer->run.sink, *writer->reduce_key, text, err);
}

/* For a line too long to assemble. */
static mr_status write_pieces(mr_part_writer *writer, mr_writer *out, mr_bytes key, mr_bytes value,
                              mr_error *err) {
    const mr_line_pieces line = mr_line_split(&writer->style, key, value);
    for (size_t i = 0; i < MR_COUNT(line.pieces); i++)
        if (line.pieces[i].size > 0) MR_TRY(write_text(writer, out, line.pieces[i], err));
    return MR_OK;
}

MR_HOT_INLINE mr_status write_line(mr_part_writer *writer, mr_writer *out, size_t size,
                                   mr_bytes key, mr_bytes value, mr_error *err) {
    char *room = mr_writer_claim(out, size);
    if (!room) return write_pieces(writer, out, key, value, err);
    mr_line_write(&writer->style, room, key, value);
    return MR_OK;
}

static mr_status put_plain(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    return write_line(writer, &writer->text, count_line(writer, key, value), key, value, err);
}

static mr_status put_plain_padded(mr_sink *sink, mr_batch batch, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    const mr_record *const first = batch.records, *const end = first + batch.count;
    const mr_line_style style = writer->style;
    size_t size = 0;
    for (const mr_record *at = first; at < end; at++)
        size += mr_line_size(&style, at->key, at->value);
    char *const text = mr_writer_claim(&writer->text, size + MR_COPY_PADDING), *to = text;
    if (!text) {
        for (const mr_record *at = first; at < end; at++)
            MR_TRY(put_plain(sink, at->key, at->value, err));
        return MR_OK;
    }
    for (const mr_record *at = first; at < end; at++) to = mr_line_write_padded(&style, to, *at);
    writer->text.used -= MR_COPY_PADDING;
    writer->lines += batch.count;
    writer->text_size += size;
    if (!writer->job->quotes_keys || !memchr(text, '"', size)) return MR_OK;
    for (const mr_record *at = first; at < end; at++) {
        notice_quotes(writer, at->key);
        notice_quotes(writer, at->value);
    }
    return MR_OK;
}

static mr_status put_keyed(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    char line[SHORT_LINE];
    size_t size = count_line(writer, key, value);
    if (size > sizeof line) return write_pieces(writer, &writer->text, key, value, err);
    mr_line_write(&writer->style, line, key, value);
    return write_text(writer, &writer->text, (mr_bytes){line, size}, err);
}

static bool ends_with_cr(mr_bytes text) {
    return text.size > 0 && text.data[text.size - 1] == '\r';
}

MR_HOT_INLINE mr_status write_framed(mr_part_writer *writer, mr_bytes key, mr_bytes value,
                                     mr_error *err) {
    mr_bytes *last = value.data ? &value : &key;
    if (MR_UNLIKELY(ends_with_cr(*last) || mr_without_bom(key).size < key.size)) {
        writer->has_raw_lines = true;
        if (writer->trims_copy) key = mr_without_bom(key);
        if (writer->trims_copy && ends_with_cr(*last)) last->size--;
    }
    return mr_framed_writer_put(&writer->framed, key, value, err);
}

MR_HOT_INLINE mr_status write_copy(mr_part_writer *writer, mr_bytes key, mr_bytes value,
                                   mr_error *err) {
    if (writer->framed.out) return write_framed(writer, key, value, err);
    size_t size = mr_line_size(&writer->style, key, value);
    return write_line(writer, &writer->copy, size, key, value, err);
}

static mr_status put_copy(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    count_line(writer, key, value);
    return write_copy(writer, key, value, err);
}

static mr_status put_both(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    MR_TRY(writer->run.out ? put_keyed(sink, key, value, err) : put_plain(sink, key, value, err));
    return write_copy(writer, key, value, err);
}

static bool is_blank(mr_bytes row) {
    return mr_trimmed(mr_without_bom(row)).size == 0;
}

static mr_status put_in_parquet(mr_part_writer *writer, mr_bytes row, mr_error *err) {
    if (is_blank(row)) return MR_OK;
    writer->lines++;
    writer->text_size += row.size + 1;
    return mr_parquet_writer_put(&writer->parquet, mr_without_bom(row), err);
}

static mr_status survey_titles(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (void *)((char *)sink - offsetof(mr_part_writer, to_survey));
    mr_converter *converter = &writer->converter.converter;
    const mr_bytes object = mr_typed_to_json(key, false, &converter->unmarked);
    MR_TRY(mr_list_cells(&converter->finder, object, true, &converter->row, err));
    return mr_surveyor_add_names(&writer->surveyor, converter->row.titles, converter->row.count,
                                 err);
}

static mr_status survey(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (void *)((char *)sink - offsetof(mr_part_writer, to_survey));
    mr_bytes row;
    MR_TRY(mr_result_format_convert(&writer->converter, key, value, &row, err));
    if (is_blank(row) || mr_surveyor_add(&writer->surveyor, mr_without_bom(row), err) == MR_OK)
        return MR_OK;
    return mr_wrap(err, "write Parquet");
}

mr_status mr_part_writer_put_converted(mr_part_writer *writer, mr_bytes row, mr_error *err) {
    if (writer->parquet.file) return put_in_parquet(writer, row, err);
    const mr_bytes ending = writer->style.ending;
    writer->style.ending = mr_str("\n");
    mr_status status = writer->run.out ? put_keyed(&writer->sink, row, MR_NO_VALUE, err)
                                       : put_plain(&writer->sink, row, MR_NO_VALUE, err);
    writer->style.ending = ending;
    return status;
}

static mr_status convert_and_put(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    mr_bytes row;
    writer->has_wrapped |= mr_typed_is_wrapped(key);
    MR_TRY(mr_result_format_convert(&writer->converter, key, value, &row, err));
    MR_TRY(mr_part_writer_put_converted(writer, row, err));
    return writer->copy.file ? write_copy(writer, key, value, err) : MR_OK;
}

static mr_status put_in_pile(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    writer->has_wrapped |= mr_typed_is_wrapped(key);
    MR_TRY(mr_pile_writer_put(writer->pile, key, value, err));
    count_line(writer, key, value);
    return writer->copy.file ? write_copy(writer, key, value, err) : MR_OK;
}

static mr_status write_titles(mr_writer *out, const mr_shape *shape, mr_bytes ending,
                              mr_error *err) {
    if (mr_shape_title_row(shape).size == 0) return MR_OK;
    MR_TRY(mr_writer_put(out, mr_shape_title_row(shape), err));
    return mr_writer_put(out, ending, err);
}

mr_status mr_part_writer_put_titles(mr_part_writer *writer, mr_error *err) {
    const mr_job *job = writer->job;
    if (writer->has_titles || writer->text_size > 0) return MR_OK;
    writer->has_titles = true;
    if (writer->converter.job) mr_result_format_use_titles(&writer->converter);
    const bool heads_text = writer->text.file && job->heads_parts && !writer->pile;
    if (heads_text && job->result_shape)
        MR_TRY(write_titles(&writer->text, job->result_shape, mr_str("\n"), err));
    else if (heads_text)
        MR_TRY(write_titles(&writer->text, job->shape, writer->style.ending, err));
    if (!writer->copy.file || writer->framed.out) return MR_OK;
    return write_titles(&writer->copy, job->shape, writer->style.ending, err);
}

mr_status mr_part_writer_put_text(mr_part_writer *writer, mr_bytes text, mr_error *err) {
    assert(!writer->framed.out && (writer->pile || !writer->converter.job));
    writer->lines += mr_count_byte(text, '\n');
    writer->text_size += text.size;
    writer->within_line = text.data[text.size - 1] != '\n';
    if (writer->pile)
        MR_TRY(mr_pile_writer_put_text(writer->pile, text, err));
    else if (writer->text.file)
        MR_TRY(write_text(writer, &writer->text, text, err));
    return writer->copy.file ? write_text(writer, &writer->copy, text, err) : MR_OK;
}

mr_status mr_part_writer_end_text(mr_part_writer *writer, mr_error *err) {
    if (writer->pile) return mr_pile_writer_end_text(writer->pile, err);
    bool is_unended = writer->within_line && mr_bytes_equal(writer->style.ending, mr_str("\n"));
    return is_unended ? mr_part_writer_put_text(writer, writer->style.ending, err) : MR_OK;
}

static mr_writer start_file(mr_file *file, const mr_job *job, mr_arena *memory) {
    mr_writer out = mr_writer_start(file, mr_arena_take(memory, BUFFER_SIZE));
    out.eager = job->sync;
    return out;
}

static void start_survey(mr_part_writer *writer, mr_buffer *outcome) {
    mr_result_format_start(&writer->converter, writer->job);
    mr_surveyor_start_from(&writer->surveyor, writer->job->draft_schema);
    writer->survey = outcome;
    writer->to_survey.put = mr_job_surveys_titles(writer->job) ? survey_titles : survey;
    mr_pile_writer_show(writer->pile, &writer->to_survey);
}

void mr_part_writer_open(mr_part_writer *writer, const mr_part_files *files, const mr_job *job,
                         mr_arena *memory) {
    assert(files->text || files->copy);
    *writer = (mr_part_writer){
        .job = job,
        .style = {.separator = mr_str(job->separator), .ending = mr_from_binary(job->line_end)}};
    if (files->text && !files->text_is_pile && job->result_schema) {
        mr_parquet_writer_start(&writer->parquet, files->text, job->result_schema, job->part_codec);
    } else if (files->text) {
        writer->sink.put = job->keyed_parts ? put_keyed : put_plain;
        writer->text = start_file(files->text, job, memory);
        if (!mr_store_for(job->output_folder)->stages_in_place) writer->text.eager = false;
        if (job->part_codec && !job->keyed_parts && !files->text_is_pile)
            writer->text.compressor = mr_compressor_new((mr_compression)job->part_codec);
        if (job->keyed_parts) writer->run = mr_run_writer_start(&writer->text, memory);
    }
    if (files->copy) {
        writer->sink.put = files->text ? put_both : put_copy;
        writer->copy = start_file(files->copy, job, memory);
        writer->step_part = files->step_part;
        writer->trims_copy = files->copy_is_framed && job->handover == MR_HANDED_AS_LINES;
        if (files->copy_is_framed)
            writer->framed = mr_framed_writer_start(&writer->copy, writer->style, memory);
    }
    if (files->text_is_pile) {
        writer->sink.put = put_in_pile;
        writer->pile = mr_pile_writer_new(&writer->text, job, memory);
        if (job->draft_schema) start_survey(writer, files->survey);
    } else if (files->text && job->result_shape) {
        writer->sink.put = convert_and_put;
        mr_result_format_start(&writer->converter, job);
    }
    if (writer->sink.put == put_plain) writer->sink.put_padded = put_plain_padded;
}

mr_status mr_part_writer_finish(mr_part_writer *writer, mr_task_result *result, mr_error *err) {
    if (writer->pile) MR_TRY(mr_pile_writer_finish(writer->pile, err));
    if (writer->parquet.file)
        MR_TRY(mr_parquet_writer_finish(&writer->parquet, err));
    else if (writer->run.out)
        MR_TRY(mr_run_writer_flush(&writer->run, err));
    else if (writer->text.file)
        MR_TRY(mr_writer_finish(&writer->text, err));
    if (writer->framed.out) MR_TRY(mr_framed_writer_finish(&writer->framed, err));
    if (writer->step_part) {
        writer->step_part->text_size = writer->framed.text_size;
        writer->step_part->has_raw_lines = writer->has_raw_lines;
        mr_step_part *part = writer->step_part;
        mr_shape *shape = part->shape ? part->shape : part->text_shape;
        if (shape) shape->quotes_breaks = writer->has_quotes;
        if (shape) shape->spans_lines = writer->spans_lines;
    }
    if (writer->step_part && writer->job->titles_are_tentative && !writer->has_titles) {
        mr_message_free(writer->step_part->text_shape);
        writer->step_part->text_shape = NULL;
    }
    if (writer->copy.file) MR_TRY(mr_writer_finish(&writer->copy, err));

    if (writer->survey) {
        mr_message_pack(writer->surveyor.root, writer->survey);
        result->survey = mr_to_binary(mr_buffer_bytes(writer->survey));
    }
    result->has_quotes = writer->has_quotes;
    result->spans_lines = writer->spans_lines;
    result->has_wrapped = writer->has_wrapped;
    result->records_out = writer->lines;
    result->bytes_out = writer->text_size;
    return MR_OK;
}

void mr_part_writer_free(mr_part_writer *writer) {
    mr_pile_writer_free(writer->pile);
    mr_result_format_free(&writer->converter);
    mr_parquet_writer_free(&writer->parquet);
    mr_surveyor_free(&writer->surveyor);
    mr_compressor_free(writer->text.compressor);
}
