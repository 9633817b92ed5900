#include "format/guessed_cuts.h"

#include "format/entered.h"

enum {
    FIRST_LOOK_SIZE = 4 * MR_KIB,
    LOOK_GROWTH = 4,
    MIN_LONGEST_LOOK = 64 * MR_KIB,
    MAX_LONGEST_LOOK = 4 * MR_MIB,
    LOOKS_PER_SPLIT = 16, /* CSV without quotes always takes the longest look. */
};

typedef struct {
    const mr_unpack_rules *rules;
    mr_input_file input; /* With the range for its index. */
    mr_reader reader;    /* It has found the file's format. */
    mr_buffer text;
} guesser;

static mr_status look(guesser *self, mr_stream *content, mr_start_guess *out, mr_error *err) {
    const size_t longest =
        MR_CLAMP(self->rules->split_size / LOOKS_PER_SPLIT, MIN_LONGEST_LOOK, MAX_LONGEST_LOOK);
    mr_buffer *text = &self->text;
    text->size = 0;
    for (size_t size = FIRST_LOOK_SIZE;; size = MR_MIN(size * LOOK_GROWTH, longest)) {
        const size_t wanted = size - text->size;
        char *room = mr_buffer_reserve(text, wanted + MR_CHUNK_PADDING);
        size_t got;
        MR_TRY(mr_stream_fill(content, room, wanted, &got, err));
        memset(room + got, 0, MR_CHUNK_PADDING);
        text->size += got;
        if (self->rules->bytes_done) *self->rules->bytes_done += got;
        *out = self->reader.kind->guess_start(&self->reader.file_format, mr_buffer_bytes(text));
        if (out->is_sure || got < wanted || size == longest) return MR_OK;
    }
}

/* Damage leaves the entry without a cut, for a map to report. */
static mr_status guess_after(guesser *self, mr_content_entry *entry, mr_error *err) {
    mr_stream *stored, *content;
    MR_TRY(mr_entered_open(&self->input, entry->offset, 0, self->rules->decoder_memory, &stored,
                           &content, err));
    mr_start_guess guess = {0};
    const mr_status status = look(self, content, &guess, err);
    mr_stream_close(content);
    if (status == MR_BAD_FILE) return err->code = MR_OK;
    if (status != MR_OK || !guess.is_found) return status;
    entry->cut = entry->offset + guess.offset;
    entry->is_unsure = !guess.is_sure;
    return MR_OK;
}

static mr_status guess_all(guesser *self, mr_content_index *range, mr_error *err) {
    const uint64_t splits = MR_MAX(mr_divide_up(range->size, self->rules->split_size), 1);
    const uint64_t step = MR_MAX(range->size / splits, 1);
    uint64_t due = step;
    for (size_t i = 1; i < range->n_entries; i++) {
        mr_content_entry *entry = range->entries[i];
        if (entry->offset < MR_MIN(due, range->size)) continue;
        MR_TRY(guess_after(self, entry, err));
        if (entry->cut > 0) due = (entry->cut / step + 1) * step;
    }
    return MR_OK;
}

mr_status mr_guess_cuts(const mr_input_file *input, const mr_unpack_rules *rules,
                        mr_content_index *range, mr_error *err) {
    guesser self = {.rules = rules,
                    .input = *input,
                    .reader = {.format = *rules->format, .decoder_memory = rules->decoder_memory}};
    self.input.content_index = range;
    mr_status status = mr_reader_open(&self.reader, input, 0, 1, err);
    if (status == MR_OK && self.reader.kind->guess_start) status = guess_all(&self, range, err);
    mr_reader_free(&self.reader);
    mr_buffer_free(&self.text);
    return status;
}
