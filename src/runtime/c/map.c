#include "runtime/c/map.h"

#include "base/scan.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum { LINE_BATCH = 512 };
_Static_assert((int)MR_CHUNK_PADDING >= MR_ENTRY_PADDING, "keys are loaded from chunks");

MR_HOT_INLINE mr_status call_map(mr_context *context, mr_bytes record) {
    return mr_context_check(context, context->app->map(&context->task, record));
}

static mr_status call_map_rows(mr_context *context) {
    assert(context->app->map_rows);
    context->input.is_in_batch = true;
    const int returned = context->app->map_rows(&context->task, &context->input.cutter.rows);
    context->input.is_in_batch = false;
    return mr_context_check(context, returned);
}

static mr_status skip(mr_context *context, mr_bytes record, const char *reason) {
    if (context->scout.is_child)
        context->account->skips.count++;
    else
        mr_account_skip(context->account, context->input.reader, record, reason);
    context->err->code = MR_OK;
    return MR_OK;
}

static bool is_builtin(const mr_context *context) {
    return *context->account->job->builtin != '\0';
}

/* Whether map has just failed for its input in a way that left no trace, so that the task can
 * simply go on. A user's app with a teardown may keep traces of its own. */
static bool failed_cleanly(const mr_context *context, uint64_t effects_before) {
    return context->err->code == MR_APP_FAILED && context->progress->callback == MR_IN_MAP &&
           !context->progress->blames_machine && (!context->app->teardown || is_builtin(context)) &&
           context->emitted + context->side_effects == effects_before;
}

/* A record is bad once it has failed twice. Where the failure is clean, both tries happen here,
 * which saves running the whole task again for each. */
static mr_status map_or_skip(mr_context *context, mr_bytes record) {
    mr_skips *skips = &context->account->skips;
    const char *reason = mr_skips_find(skips, context->progress);
    if (!reason) {
        if (mr_scout_is_searching(&context->scout) &&
            !mr_scout_clears(&context->scout, context->account))
            return context->err->code;
        uint64_t effects = context->emitted + context->side_effects;
        for (int tries = 0; tries < 2; tries++) {
            context->err->code = MR_OK;
            errno = 0;
            const mr_status status =
                context->app->map ? call_map(context, record) : call_map_rows(context);
            if (status == MR_OK || context->progress->in_chunk ||
                !failed_cleanly(context, effects) || !mr_skips_has_room(skips))
                return context->err->code;
        }
        reason = context->err->message;
    }
    if (context->input.gets_chunks && record.size > 0 && record.data[record.size - 1] == '\n')
        record.size--;
    return skip(context, record, reason);
}

MR_HOT_INLINE mr_status map_record(mr_context *context, mr_bytes record, uint64_t offset) {
    context->progress->offset = offset;
    if (MR_UNLIKELY(context->may_skip)) return map_or_skip(context, record);
    return call_map(context, record);
}

/* The common case, quickly: lines that end in LF. */
static mr_status map_lines(mr_context *context, mr_chunk chunk) {
    const bool keeps_lf = context->input.gets_chunks;
    const bool drops_cr = context->input.reader->kind->drops_cr;
    const char *const start = chunk.bytes.data;
    mr_bytes rest = chunk.bytes;
    uint32_t ends[LINE_BATCH];
    for (size_t count; (count = mr_find_bytes(rest, '\n', ends, LINE_BATCH)) > 0;) {
        for (size_t i = 0, from = 0; i < count; from = ends[i++] + 1) {
            mr_bytes line = {rest.data + from, ends[i] - from + keeps_lf};
            if (drops_cr) line = mr_without_cr(line);
            MR_TRY(map_record(context, line, chunk.offset + (uint64_t)(line.data - start)));
        }
        context->account->records_in += count;
        rest = mr_bytes_after(rest, ends[count - 1] + 1);
    }
    if (rest.size == 0) return MR_OK;
    context->account->records_in++;
    return map_record(context, rest, chunk.offset + (uint64_t)(rest.data - start));
}

static mr_status map_records(mr_context *context, mr_chunk chunk) {
    mr_app_input *input = &context->input;
    for (mr_chunk record; mr_chunk_take(&chunk, &input->format, &input->cleaned, &record);) {
        input->fields.pair = record.pair;
        MR_TRY(
            map_record(context, record.bytes, mr_reader_file_offset(input->reader, record.offset)));
        context->account->records_in++;
    }
    input->fields.pair = (mr_record){0};
    return MR_OK;
}

/* The app has not seen a record that cannot be cut, so that can be skipped at once. */
static mr_status skip_uncut(mr_context *context, mr_bytes record) {
    mr_skips *skips = &context->account->skips;
    if (!mr_skips_find(skips, context->progress) && !mr_skips_has_room(skips))
        return context->err->code;
    return skip(context, record, context->err->message);
}

/* A built-in skips a bad record with no new attempt. One that aggregates checks a whole batch
 * before it adds any row, so it can go back over that. The others get one row at a time. */
static bool needs_single_rows(const mr_context *context) {
    const mr_account *account = context->account;
    if (account->assignment->line_by_line || account->skips.known_count > 0) return true;
    return context->may_skip && is_builtin(context) && !context->app->fold &&
           !(context->app->flags & MR_AGGREGATES);
}

static mr_status map_batch(mr_context *context, mr_status cut) {
    const mr_row_cutter *cutter = &context->input.cutter;
    context->progress->offset = *cutter->offsets;
    context->progress->in_chunk = cutter->rows.count > 1;
    if (cut != MR_OK) return skip_uncut(context, *cutter->records);
    return context->may_skip ? map_or_skip(context, *cutter->records) : call_map_rows(context);
}

static mr_status map_batches(mr_context *context, mr_chunk chunk) {
    mr_row_cutter *cutter = &context->input.cutter;
    const mr_reader *reader = context->input.reader;
    size_t singles = needs_single_rows(context) ? SIZE_MAX : 0;
    MR_TRY(mr_row_cutter_start(cutter, chunk, context->err));
    for (;;) {
        const mr_chunk before = cutter->chunk;
        const uint64_t effects = context->emitted + context->side_effects;
        const mr_status cut =
            mr_row_cutter_next(cutter, singles > 0 ? 1 : MR_MAX_ROWS, context->err);
        if (singles > 0) singles--;
        for (size_t row = 0; reader->added && row < cutter->rows.count; row++)
            cutter->offsets[row] = mr_reader_file_offset(reader, cutter->offsets[row]);
        if (cutter->rows.count > 0 && map_batch(context, cut) != MR_OK) {
            if (!context->may_skip || !is_builtin(context) || cutter->rows.count == 1 ||
                !failed_cleanly(context, effects))
                return context->err->code;
            context->err->code = MR_OK;
            cutter->chunk = before;
            singles = cutter->rows.count;
            continue;
        }
        context->account->records_in += cutter->rows.count + cutter->left_out;
        if (cutter->rows.count == 0) return MR_OK;
    }
}

/* An app that asks for chunks gets an earlier step's records so too, wherever each is a line. */
static bool is_lines_for_app(const mr_app_input *input, const mr_chunk *chunk) {
    if (input->reader->added) return false;
    if (input->reader->kind->is_lines) return !input->format.cr_ends_line;
    return input->wants_chunks && mr_text_format_of(&input->format)->is_lines &&
           mr_bytes_equal(mr_record_ending(&input->format), mr_str("\n")) &&
           mr_count_byte(chunk->bytes, '\n') == mr_chunk_count(&input->format, chunk);
}

static mr_status map_chunk(mr_context *context, mr_chunk chunk) {
    mr_app_input *input = &context->input;
    mr_account *account = context->account;
    if (context->app->map_rows) return map_batches(context, chunk);
    if (input->reader->kind->is_per_file) {
        account->records_in++;
        return map_record(context, chunk.bytes, 0);
    }
    const bool is_lines = is_lines_for_app(input, &chunk);
    input->gets_chunks = input->wants_chunks && is_lines;
    if (!is_lines) return map_records(context, chunk);
    if (!input->gets_chunks || account->assignment->line_by_line) return map_lines(context, chunk);
    uint64_t records = 1 + mr_count_byte((mr_bytes){chunk.bytes.data, chunk.bytes.size - 1}, '\n');
    account->records_in += records;
    context->progress->in_chunk = records > 1;
    return map_record(context, chunk.bytes, chunk.offset);
}

mr_status mr_app_map(mr_context *context, mr_chunk chunk) {
    mr_target_show_input(context->to, chunk.bytes);
    const mr_input_file *file = context->input.reader->input;
    context->input.path = file->name;
    if (file->step > 0) { /* A step's parts go by one name, however many there are. */
        snprintf(context->input.step_name, sizeof context->input.step_name, "step:%u", file->step);
        context->input.path = context->input.step_name;
    }
    errno = 0;
    context->progress->callback = MR_IN_MAP;
    context->progress->in_chunk = false;
    mr_json_expect(&context->input.fields.json, chunk.bytes);
    const mr_status status = map_chunk(context, chunk);
    mr_json_expect(&context->input.fields.json, MR_NO_VALUE);
    MR_TRY(status);
    context->progress->callback = MR_IN_ENGINE;
    context->input.path = "";
    mr_target_show_input(context->to, MR_NO_VALUE);
    return MR_OK;
}
