#include "format/entered.h"

#include "base/memory.h"
#include "format/content.h"

#include <fcntl.h>
#include <stdlib.h>

enum { SKIP_SIZE = 128 * MR_KIB };

typedef struct {
    mr_stream stream;
    mr_stream *decoded;
    const mr_content_index *index;
    uint64_t stored_start; /* Of `decoded`. */
    uint64_t position, wanted;
    size_t next; /* The first entry that has not been passed. */
} entered;

size_t mr_entries_up_to(const mr_content_index *index, uint64_t offset) {
    size_t low = 0;
    for (size_t high = index->n_entries; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (index->entries[middle]->offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const mr_content_entry *mr_entry_of_cut(const mr_content_index *index, uint64_t offset) {
    for (size_t i = mr_entries_up_to(index, offset); offset > 0 && i > 0; i--)
        if (index->entries[i - 1]->cut == offset) return index->entries[i - 1];
    return NULL;
}

mr_content_index mr_index_of_range(const mr_content_index *index, uint64_t offset,
                                   uint64_t length) {
    const size_t before = mr_entries_up_to(index, offset - MR_MIN(offset, MR_ENTRY_MARGIN));
    const size_t first = before > 0 ? before - 1 : 0;
    const size_t end = MR_MIN(mr_entries_up_to(index, offset + length) + 1, index->n_entries);
    mr_content_index part = *index;
    if (first > 0) part.entries += first;
    part.n_entries = end - first;
    return part;
}

/* One read gives bytes of one member. */
static bool agrees_with_guess(entered *self, size_t got) {
    const mr_content_index *index = self->index;
    if (got == 0) return self->position == index->size;
    if (self->position + got > index->size) return false;
    const mr_decoder_place place = mr_decompressor_place(self->decoded);
    for (; self->next < index->n_entries; self->next++) {
        const mr_content_entry *entry = index->entries[self->next];
        if (entry->offset >= self->position + got) break;
        if (entry->offset != self->position || place.member_size != got ||
            entry->stored != self->stored_start + place.member_start)
            return false;
    }
    return true;
}

static mr_status read_on(entered *self, char *into, size_t size, size_t *got, mr_error *err) {
    MR_TRY(self->decoded->read(self->decoded, into, size, got, err));
    if (self->index->is_guessed && !agrees_with_guess(self, *got))
        return mr_error_set(err, MR_BAD_FILE, "its members are not where they seemed to be");
    self->position += *got;
    return MR_OK;
}

static mr_status skip_to_wanted(entered *self, mr_error *err) {
    char *skipped = mr_resize(NULL, SKIP_SIZE, 1);
    mr_status status = MR_OK;
    for (size_t got = 1; status == MR_OK && got > 0 && self->position < self->wanted;)
        status =
            read_on(self, skipped, MR_MIN(self->wanted - self->position, SKIP_SIZE), &got, err);
    free(skipped);
    return status;
}

static mr_status read_entered(mr_stream *stream, char *into, size_t size, size_t *got,
                              mr_error *err) {
    entered *self = (entered *)stream;
    if (self->position < self->wanted) MR_TRY(skip_to_wanted(self, err));
    return read_on(self, into, size, got, err);
}

static void close_entered(mr_stream *stream) {
    mr_stream_close(((entered *)stream)->decoded);
    free(stream);
}

static bool load_state(const mr_content_index *index, const mr_content_entry *entry,
                       mr_buffer *out) {
    mr_buffer_append(out, mr_from_binary(entry->small_state));
    if (entry->state_size == 0) return true;
    mr_file file = {0};
    mr_error ignored;
    char *room = mr_buffer_reserve(out, entry->state_size);
    out->size = entry->state_size;
    const bool is_read =
        mr_file_open(&file, index->states, O_RDONLY, &ignored) == MR_OK &&
        mr_file_read_at(&file, entry->state_offset, room, out->size, &ignored) == MR_OK;
    mr_file_close(&file);
    return is_read;
}

/* Where a late cut falls follows the decoder's steps, so those must not follow the network's. */
typedef struct {
    mr_stream stream;
    mr_stream *stored;
} steady_stream;

static mr_status read_steadily(mr_stream *stream, char *into, size_t size, size_t *got,
                               mr_error *err) {
    return mr_stream_fill(((steady_stream *)stream)->stored, into, size, got, err);
}

static void close_steady(mr_stream *stream) {
    mr_stream_close(((steady_stream *)stream)->stored);
    free(stream);
}

static mr_stream *steadied(mr_stream *stored) {
    steady_stream *self = MR_NEW(steady_stream);
    *self = (steady_stream){{read_steadily, close_steady}, stored};
    return &self->stream;
}

/* `entry` is NULL for the file's start. Leaves `decoded` NULL if its state cannot be restored. */
static mr_status start_decoding(entered *self, const mr_input_file *input,
                                const mr_content_entry *entry, uint64_t stored_end, uint64_t memory,
                                mr_stream **stored, mr_error *err) {
    self->stored_start = entry ? entry->stored : 0;
    self->position = entry ? entry->offset : 0;
    self->next = mr_entries_up_to(self->index, self->position);
    MR_TRY(mr_stored_open(input, self->stored_start, stored_end, stored, err));
    mr_stream *source = self->index->share_end > 0 && stored_end > 0 ? steadied(*stored) : *stored;
    self->decoded = mr_decompress(source, (mr_compression)input->codec, memory);
    mr_buffer state = {0};
    if (entry && !(load_state(self->index, entry, &state) &&
                   mr_decompressor_resume(self->decoded, mr_buffer_bytes(&state)))) {
        mr_stream_close(self->decoded);
        self->decoded = NULL;
    }
    mr_buffer_free(&state);
    return MR_OK;
}

/* An entry is only a short cut. Its state is gone once the job is, as when a task is replayed. */
mr_status mr_entered_open(const mr_input_file *input, uint64_t offset, uint64_t likely_end,
                          uint64_t decoder_memory, mr_stream **stored, mr_stream **content,
                          mr_error *err) {
    const mr_content_index *index = input->content_index;
    const size_t before = mr_entries_up_to(index, offset);
    const size_t after = mr_entries_up_to(index, MR_MAX(likely_end, offset));
    uint64_t end = index->share_end > 0 ? index->share_end : input->size;
    if (after < index->n_entries) end = index->entries[after]->stored;
    if (likely_end <= offset) end = 0;
    entered self = {.stream = {read_entered, close_entered}, .index = index, .wanted = offset};
    if (before > 0)
        MR_TRY(start_decoding(&self, input, index->entries[before - 1], end, decoder_memory, stored,
                              err));
    if (!self.decoded) MR_TRY(start_decoding(&self, input, NULL, end, decoder_memory, stored, err));
    entered *made = MR_NEW(entered);
    *made = self;
    *content = &made->stream;
    return MR_OK;
}

uint64_t mr_entered_taken(mr_stream *content) {
    const entered *self = (entered *)content;
    return self->stored_start + mr_decompressor_place(self->decoded).taken;
}

mr_content_entry mr_entered_mark(mr_stream *content, mr_buffer *state) {
    const entered *self = (entered *)content;
    const mr_decoder_place place = mr_decompressor_place(self->decoded);
    const bool is_here = state && mr_decompressor_save(self->decoded, state);
    mr_content_entry entry = MR__CONTENT_ENTRY__INIT;
    entry.stored = self->stored_start + (is_here ? place.taken : place.member_start);
    entry.offset = is_here ? self->position : self->position - place.member_size;
    return entry;
}
