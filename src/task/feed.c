#include "task/feed.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"

enum { LINE_BATCH = 512 };
_Static_assert((int)MR_CHUNK_PADDING >= MR_ENTRY_PADDING, "keys are loaded from chunks");

MR_HOT_INLINE mr_status call_map(mr_context *context, mr_bytes record) {
    return mr_context_check(context, context->app->map(&context->task, record));
}

/* Whether map has just failed in a way that left no trace, so that the task can simply go on.
 * An app with a teardown may keep traces of its own. */
static bool failed_cleanly(const mr_context *context, uint64_t effects_before) {
    return context->error.code == MR_APP_FAILED && context->progress->stage == MR__STAGE__IN_MAP &&
           !context->progress->in_chunk && !context->app->teardown &&
           context->emitted + context->counted == effects_before;
}

static void skip_record(mr_feed *feed, mr_bytes record, const char *reason) {
    mr_context *context = feed->context;
    if (mr_format_is_per_file(&context->format)) record.size = 0;
    if (mr_context_maps_chunks(context))
        record.size -= record.size > 0 && record.data[record.size - 1] == '\n';
    char *where = mr_reader_locate(&feed->reader, context->progress->offset);
    mr_skips_add(&context->skips, where, reason, record);
}

/* A record is bad once it has failed twice. Where the failure is clean, both tries happen here,
 * which saves running the whole task again for each. */
static mr_status map_or_skip(mr_feed *feed, mr_bytes record) {
    mr_context *context = feed->context;
    const char *reason = mr_skips_find(&context->skips, context->progress);
    if (!reason) {
        uint64_t effects = context->emitted + context->counted;
        for (int tries = 0; tries < 2; tries++) {
            context->error.code = MR_OK;
            if (call_map(context, record) == MR_OK || !failed_cleanly(context, effects) ||
                !mr_skips_has_room(&context->skips))
                return context->error.code;
        }
        reason = context->error.message;
    }
    skip_record(feed, record, reason);
    return context->error.code = MR_OK;
}

MR_HOT_INLINE mr_status map_record(mr_feed *feed, mr_bytes record, uint64_t offset) {
    mr_context *context = feed->context;
    context->progress->offset = offset;
    return MR_UNLIKELY(context->skips.allowed) ? map_or_skip(feed, record)
                                               : call_map(context, record);
}

/* The common case, quickly: lines that end in LF. */
static mr_status map_lines(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    const bool keeps_lf = mr_context_maps_chunks(context);
    const bool drops_cr = context->format.framing == MR__FRAMING__LINES;
    const char *const start = chunk.bytes.data;
    mr_bytes rest = chunk.bytes;
    uint32_t ends[LINE_BATCH];
    for (size_t count; (count = mr_find_bytes(rest, '\n', ends, LINE_BATCH)) > 0;) {
        for (size_t i = 0, from = 0; i < count; from = ends[i++] + 1) {
            mr_bytes line = {rest.data + from, ends[i] - from + keeps_lf};
            if (drops_cr) line = mr_without_cr(line);
            MR_TRY(map_record(feed, line, chunk.offset + (uint64_t)(line.data - start)));
        }
        context->records_in += count;
        rest = mr_bytes_after(rest, ends[count - 1] + 1);
    }
    if (rest.size == 0) return MR_OK;
    context->records_in++;
    return map_record(feed, rest, chunk.offset + (uint64_t)(rest.data - start));
}

static mr_status pipe_record(mr_feed *feed, mr_bytes record, uint64_t offset) {
    mr_context *context = feed->context;
    context->progress->offset = offset;
    const char *reason = mr_skips_find(&context->skips, context->progress);
    if (reason) {
        skip_record(feed, record, reason);
        return MR_OK;
    }
    const mr_mapper_text text = mr_mapper_text_of(&feed->mapper, record, offset);
    for (size_t i = 0; i < MR_COUNT(text.pieces); i++)
        MR_TRY(mr_mapper_write(&feed->mapper, &feed->reader, text.pieces[i], &context->error));
    return MR_OK;
}

typedef mr_status record_fn(mr_feed *feed, mr_bytes record, uint64_t offset);

static mr_status each_record(mr_feed *feed, mr_chunk chunk, record_fn *take) {
    mr_context *context = feed->context;
    if (mr_format_is_per_file(&context->format)) {
        context->records_in++;
        return take(feed, chunk.bytes, 0);
    }
    for (mr_chunk record; mr_chunk_take(&chunk, &context->format, &feed->cleaned, &record);
         context->records_in++)
        MR_TRY(take(feed, record.bytes, record.offset));
    return MR_OK;
}

/* map_record is always inlined, so it cannot be passed itself. */
static mr_status call_map_on(mr_feed *feed, mr_bytes record, uint64_t offset) {
    return map_record(feed, record, offset);
}

static mr_status map_chunk(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    if (!mr_format_is_lines(&context->format) || context->format.cr_ends_line)
        return each_record(feed, chunk, call_map_on);
    if (!mr_context_maps_chunks(context) || context->assignment->line_by_line)
        return map_lines(feed, chunk);
    uint64_t records = 1 + mr_count_byte((mr_bytes){chunk.bytes.data, chunk.bytes.size - 1}, '\n');
    context->records_in += records;
    context->progress->in_chunk = records > 1;
    return map_record(feed, chunk.bytes, chunk.offset);
}

static mr_status call_map_on_chunk(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    if (context->table) context->table->padded_input = chunk.bytes;
    context->input_path = feed->reader.input->name;
    context->progress->stage = MR__STAGE__IN_MAP;
    MR_TRY(map_chunk(feed, chunk));
    context->progress->stage = MR__STAGE__IN_ENGINE;
    context->input_path = "";
    if (context->table) context->table->padded_input = MR_NO_VALUE;
    return MR_OK;
}

static uint64_t count_records(const mr_format_spec *format, mr_chunk chunk) {
    if (format->framing == MR__FRAMING__FILES) return chunk.offset == 0 && chunk.bytes.size > 0;
    uint64_t units =
        format->framing == MR__FRAMING__FIXED ? chunk.bytes.size : mr_count_byte(chunk.bytes, '\n');
    return units / MR_MAX(format->size, 1);
}

static mr_status pipe_chunk(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    bool must_look =
        context->skips.known_count > 0 && context->format.framing != MR__FRAMING__FILES;
    if (must_look || !mr_mapper_takes_as_is(&feed->mapper, chunk.bytes))
        return each_record(feed, chunk, pipe_record);
    context->records_in += count_records(&context->format, chunk);
    return mr_mapper_write(&feed->mapper, &feed->reader, chunk.bytes, &context->error);
}

/* A command reads a whole-file record in pieces, so that one is looked up before the first. */
static bool skips_piped_file(mr_feed *feed) {
    mr_context *context = feed->context;
    if (!feed->reader.in_pieces) return false;
    context->progress->offset = 0;
    const char *reason = mr_skips_find(&context->skips, context->progress);
    if (reason) skip_record(feed, mr_str(""), reason);
    return reason;
}

mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length) {
    mr_context *context = feed->context;
    const mr_command *command = feed->mapper.filter.command;
    mr_reader *reader = &feed->reader;
    MR_TRY(mr_reader_open(reader, input, offset, length, &context->error));
    if (skips_piped_file(feed)) return MR_OK;
    context->bom_size = reader->bom_size;
    context->file_index = input->index;
    context->fields.path = input->name;
    context->fields.header = mr_buffer_bytes(&reader->header);
    context->fields.count = 0;
    if (command) MR_TRY(mr_mapper_open(&feed->mapper, reader, &context->error));
    for (mr_chunk chunk;;) {
        MR_TRY(mr_reader_next(reader, &chunk, &context->error));
        if (!chunk.bytes.data) break;
        MR_TRY(command ? pipe_chunk(feed, chunk) : call_map_on_chunk(feed, chunk));
        context->bytes_in += chunk.bytes.size;
        context->progress->bytes_read = context->progress->bytes_done = context->bytes_in;
        if (feed->glances && !reader->in_pieces) break;
    }
    return command && !context->job->commands->shares_mapper ? mr_feed_finish(feed) : MR_OK;
}

void mr_feed_start(mr_feed *feed, mr_context *context, mr_part_writer *part) {
    const mr_command *command = mr_job_mapper(context->job, context->input_number);
    *feed =
        (mr_feed){.context = context,
                  .reader = {context->format, context->decoder_memory,
                             .in_pieces = command && context->format.framing == MR__FRAMING__FILES,
                             .folder = mr_job_spill_folder(context->job)}};
    if (command) feed->mapper.filter = mr_filter_new(context, command, "map", context->sink);
    feed->mapper.filter.part = part;
}

mr_status mr_feed_finish(mr_feed *feed) {
    mr_filter *filter = &feed->mapper.filter;
    MR_TRY(mr_filter_finish(filter, &feed->context->error));
    feed->context->emitted += filter->lines;
    filter->lines = 0;
    return MR_OK;
}

void mr_feed_free(mr_feed *feed) {
    mr_filter_free(&feed->mapper.filter);
    mr_reader_free(&feed->reader);
    mr_buffer_free(&feed->cleaned);
}
