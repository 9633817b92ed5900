#include "task/feed.h"

#include "base/memory.h"
#include "base/scan.h"
#include "input/text.h"

enum { LINE_BATCH = 512 };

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
    const mr_input_file *input = feed->reader.input;
    if (context->app->input == MR_INPUT_FILES) {
        mr_skips_add(&context->skips, mr_strdup(input->name), reason, mr_str(""));
        return;
    }
    record.size -= record.size > 0 && record.data[record.size - 1] == '\n';
    char *where = mr_input_locate(&feed->lines, input, context->progress->offset);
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

static mr_status map_lines(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    const mr_input input = context->app->input;
    const char *const start = chunk.bytes.data;
    mr_bytes rest = chunk.bytes;
    if (input == MR_INPUT_LINES && chunk.offset == 0) rest = mr_without_bom(rest);
    uint32_t ends[LINE_BATCH];
    for (size_t count; (count = mr_find_bytes(rest, '\n', ends, LINE_BATCH)) > 0;) {
        for (size_t i = 0, from = 0; i < count; from = ends[i++] + 1) {
            mr_bytes line = {rest.data + from, ends[i] - from + (input == MR_INPUT_CHUNKS)};
            if (input == MR_INPUT_LINES) line = mr_without_cr(line);
            MR_TRY(map_record(feed, line, chunk.offset + (uint64_t)(line.data - start)));
        }
        context->records_in += count;
        rest = mr_bytes_after(rest, ends[count - 1] + 1);
    }
    if (rest.size == 0) return MR_OK;
    context->records_in++;
    return map_record(feed, rest, chunk.offset + (uint64_t)(rest.data - start));
}

static mr_status map_chunk(mr_feed *feed, mr_chunk chunk) {
    mr_context *context = feed->context;
    uint64_t records = 1;
    if (context->app->input == MR_INPUT_CHUNKS && !feed->line_by_line)
        records += mr_count_byte((mr_bytes){chunk.bytes.data, chunk.bytes.size - 1}, '\n');
    else if (context->app->input != MR_INPUT_FILES)
        return map_lines(feed, chunk);
    context->records_in += records;
    context->progress->in_chunk = records > 1;
    return map_record(feed, chunk.bytes, chunk.offset);
}

mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length) {
    mr_context *context = feed->context;
    bool whole_file = context->app->input == MR_INPUT_FILES;
    MR_TRY(mr_reader_open(&feed->reader, input, offset, length, whole_file, &context->error));
    for (mr_chunk chunk;;) {
        MR_TRY(mr_reader_next(&feed->reader, &chunk, &context->error));
        if (!chunk.bytes.data) return MR_OK;
        if (feed->padded_input) *feed->padded_input = chunk.bytes;
        context->input_path = input->name;
        context->progress->stage = MR__STAGE__IN_MAP;
        MR_TRY(map_chunk(feed, chunk));
        context->progress->stage = MR__STAGE__IN_ENGINE;
        context->input_path = "";
        if (feed->padded_input) *feed->padded_input = MR_NO_VALUE;
        context->progress->bytes_read = context->bytes_in += chunk.bytes.size;
    }
}
