#include "task/part_writer.h"

enum { BUFFER_SIZE = 256 * MR_KIB, SHORT_LINE = 4 * MR_KIB };

static size_t count_line(mr_part_writer *writer, mr_bytes key, mr_bytes value) {
    size_t size = key.size + (value.data ? writer->separator.size : 0) + value.size + 1;
    writer->lines++;
    writer->text_size += size;
    return size;
}

MR_HOT_INLINE void format_line(const mr_part_writer *writer, char *to, mr_bytes key,
                               mr_bytes value) {
    to = mr_put_bytes(to, key);
    if (value.data) to = mr_put_bytes(mr_put_bytes(to, writer->separator), value);
    *to = '\n';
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
    return put_text(writer, mr_str("\n"), err);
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

void mr_part_writer_start(mr_part_writer *writer, const mr_job *job, mr_file *file,
                          mr_arena *memory) {
    *writer = (mr_part_writer){.sink = {job->keyed_parts ? put_keyed : put_plain},
                               .out = mr_writer_start(file, mr_arena_take(memory, BUFFER_SIZE))};
    writer->separator = mr_str(job->separator);
    writer->out.eager = job->sync;
    if (job->keyed_parts) writer->run = mr_run_writer_start(&writer->out, memory);
}

mr_status mr_part_writer_flush(mr_part_writer *writer, mr_error *err) {
    return writer->run.out ? mr_run_writer_flush(&writer->run, err)
                           : mr_writer_flush(&writer->out, err);
}
