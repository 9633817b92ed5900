#include "format/late_cut.h"

#include "format/buffered.h"
#include "format/indexer.h"

enum { OVERSHOOT_SIZE = 384 * MR_KIB }; /* How far reading usually goes past a share's end. */

bool mr_input_suits_late_cuts(const mr_input_file *input, const mr_format_spec *format) {
    if (input->codec != MR__CODEC__GZIP ||
        !mr_input_can_be_indexed(input, &(mr_unpack_rules){.format = format}))
        return false;
    mr_reader reader = {.format = *format, .decoder_memory = UINT64_MAX};
    mr_error ignored;
    const bool is_readable = mr_reader_open(&reader, input, 0, 1, &ignored) == MR_OK;
    mr_reader_free(&reader);
    return is_readable;
}

static uint64_t share_end(const mr_input_file *input, uint32_t split) {
    return (uint64_t)((__uint128_t)input->size * (split + 1) / input->late_splits);
}

/* A range that reaches the index's size is read to the stream's end, wherever that proves to be. */
void mr_late_range_init(mr_late_range *range, const mr_input_file *input, uint32_t split,
                        const mr_late_cut *start, const mr_late_cut *end) {
    *range = (mr_late_range){.input = *input,
                             .index = MR__CONTENT_INDEX__INIT,
                             .entry = start ? start->entry : NULL,
                             .offset = start ? start->offset : 0};
    range->input.content_index = &range->index;
    range->index.entries = &range->entry;
    range->index.n_entries = range->entry ? 1 : 0;
    range->index.share_end = MR_MIN(share_end(input, split) + OVERSHOOT_SIZE, input->size);
    range->index.size = UINT64_MAX;
    if (start && start->is_end) return;
    range->length = end ? end->offset - range->offset : mr_input_weight(input) / input->late_splits;
    if (!end || end->is_end) range->index.size = range->offset + range->length;
}

typedef struct {
    mr_reader reader;
    uint64_t stored_end;
    bool knows_lines;
    uint64_t lines_before; /* The place from which the reader counts. */
    mr_buffer state;
    mr_content_entry entry;
    mr_late_cut cut;
} search;

static void start_counting_lines(search *self, const mr_late_cut *start) {
    const uint64_t counted = start ? mr_buffered_line_at(&self->reader, start->offset) : 0;
    self->knows_lines = !start || (start->line > 0 && counted > 0);
    self->lines_before = start ? start->line - counted : 0;
}

static uint64_t line_at(const search *self, uint64_t offset) {
    const uint64_t counted = mr_buffered_line_at(&self->reader, offset);
    return self->knows_lines && counted > 0 ? self->lines_before + counted : 0;
}

static void mark_if_past_share(search *self) {
    const mr_reader *reader = &self->reader;
    if (reader->content_ended || mr_entered_taken(reader->content) < self->stored_end) return;
    self->entry = mr_entered_mark(reader->content, &self->state);
    self->entry.small_state = mr_to_binary(mr_buffer_bytes(&self->state));
    self->entry.line = line_at(self, self->entry.offset);
    self->cut.entry = &self->entry;
}

/* Cuts at the first record that can be reached from the entry, if the chunk has one. */
static bool cut_in_chunk(search *self, mr_chunk chunk) {
    for (mr_bytes rest = chunk.bytes; rest.size > 0;
         mr_take_record(&self->reader.file_format, &rest)) {
        const uint64_t offset = chunk.offset + (uint64_t)(rest.data - chunk.bytes.data);
        if (offset < self->entry.offset + MR_ENTRY_MARGIN) continue;
        self->cut.offset = offset;
        self->cut.line = line_at(self, offset);
        return true;
    }
    return false;
}

static mr_status scan(search *self, volatile uint64_t *pulse, mr_error *err) {
    mr_reader *reader = &self->reader;
    for (;;) {
        mr_chunk chunk;
        MR_TRY(mr_reader_next(reader, &chunk, err));
        if (!chunk.bytes.data) break;
        if (pulse) *pulse += chunk.bytes.size;
        if (!self->cut.entry)
            mark_if_past_share(self);
        else if (cut_in_chunk(self, chunk))
            return mr_stored_verify(reader->stored, err);
    }
    self->cut.entry = NULL;
    self->cut.offset = reader->buffer_offset + reader->buffer.size;
    self->cut.is_end = true;
    return MR_OK;
}

mr_status mr_find_late_cut(const mr_input_file *input, const mr_unpack_rules *rules, uint32_t split,
                           const mr_late_cut *start, mr_late_cut **out, mr_error *err) {
    *out = start && start->is_end ? mr_message_copy(start) : NULL;
    if (*out) return MR_OK;
    mr_late_range range;
    mr_late_range_init(&range, input, split, start, NULL);
    search self = {.reader = {.format = *rules->format,
                              .decoder_memory = rules->decoder_memory,
                              .on_damage = rules->on_damage},
                   .stored_end = share_end(input, split),
                   .cut = MR__LATE_CUT__INIT};
    mr_status status = mr_reader_open(&self.reader, &range.input, range.offset, range.length, err);
    if (status == MR_OK) {
        start_counting_lines(&self, start);
        status = scan(&self, rules->bytes_done, err);
    }
    if (status == MR_OK) *out = mr_message_copy(&self.cut);
    mr_reader_free(&self.reader);
    mr_buffer_free(&self.state);
    return status;
}
