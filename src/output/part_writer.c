#include "output/part_writer.h"

#include "base/scan.h"

enum { BUFFER_SIZE = 256 * MR_KIB, SHORT_LINE = 4 * MR_KIB };

static size_t count_line(mr_part_writer *writer, mr_bytes key, mr_bytes value) {
    size_t size =
        key.size + (value.data ? writer->separator.size : 0) + value.size + writer->line_end.size;
    writer->lines++;
    writer->text_size += size;
    return size;
}

MR_HOT_INLINE void format_line(const mr_part_writer *writer, char *to, mr_bytes key,
                               mr_bytes value) {
    to = mr_put_bytes(to, key);
    if (value.data) to = mr_put_bytes(mr_put_bytes(to, writer->separator), value);
    if (MR_LIKELY(writer->line_end.size == 1))
        *to = *writer->line_end.data;
    else
        mr_put_bytes(to, writer->line_end);
}

static mr_status put_text(mr_part_writer *writer, mr_bytes text, mr_error *err) {
    if (!writer->run.out) return mr_writer_put(&writer->out, text, err);
    return writer->run.sink.put(&writer->run.sink, *writer->reduce_key, text, err);
}

/* For a line too long to assemble. */
static mr_status put_pieces(mr_part_writer *writer, mr_bytes key, mr_bytes value, mr_error *err) {
    MR_TRY(put_text(writer, key, err));
    if (value.data) {
        MR_TRY(put_text(writer, writer->separator, err));
        MR_TRY(put_text(writer, value, err));
    }
    return put_text(writer, writer->line_end, err);
}

static mr_status put_plain(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    char *room = mr_writer_claim(&writer->out, count_line(writer, key, value));
    if (!room) return put_pieces(writer, key, value, err);
    format_line(writer, room, key, value);
    return MR_OK;
}

static mr_status put_keyed(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_part_writer *writer = (mr_part_writer *)sink;
    char line[SHORT_LINE];
    size_t size = count_line(writer, key, value);
    if (size > sizeof line) return put_pieces(writer, key, value, err);
    format_line(writer, line, key, value);
    return put_text(writer, (mr_bytes){line, size}, err);
}

mr_status mr_part_writer_put_text(mr_part_writer *writer, mr_bytes text, mr_error *err) {
    writer->lines += mr_count_byte(text, '\n');
    writer->text_size += text.size;
    writer->within_line = text.data[text.size - 1] != '\n';
    return put_text(writer, text, err);
}

mr_status mr_part_writer_end_text(mr_part_writer *writer, mr_error *err) {
    bool is_unended = writer->within_line && mr_bytes_equal(writer->line_end, mr_str("\n"));
    return is_unended ? mr_part_writer_put_text(writer, writer->line_end, err) : MR_OK;
}

void mr_part_writer_start(mr_part_writer *writer, const mr_job *job, mr_file *file,
                          mr_arena *memory) {
    *writer = (mr_part_writer){.sink = {job->keyed_parts ? put_keyed : put_plain},
                               .out = mr_writer_start(file, mr_arena_take(memory, BUFFER_SIZE))};
    writer->separator = mr_str(job->separator);
    writer->line_end = mr_from_binary(job->line_end);
    if (job->part_codec)
        writer->out.compressor = mr_compressor_new((mr_compression)job->part_codec);
    writer->out.eager = job->sync;
    if (job->keyed_parts) writer->run = mr_run_writer_start(&writer->out, memory);
}

mr_status mr_part_writer_finish(mr_part_writer *writer, mr_task_result *result, mr_error *err) {
    struct stat info;
    MR_TRY(writer->run.out ? mr_run_writer_flush(&writer->run, err)
                           : mr_writer_finish(&writer->out, err));
    MR_TRY(mr_file_stat(writer->out.file, &info, err));
    result->size = (uint64_t)info.st_size;
    result->records_out = writer->lines;
    result->bytes_out = writer->text_size;
    return MR_OK;
}

void mr_part_writer_free(mr_part_writer *writer) {
    mr_compressor_free(writer->out.compressor);
}
