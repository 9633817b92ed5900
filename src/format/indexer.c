#include "format/indexer.h"

#include "base/memory.h"
#include "codec/convert.h"
#include "codec/xz.h"
#include "format/buffered.h"

#include <stdlib.h>

enum {
    ENTRIES_PER_SPLIT = 16, /* Reaching a split from its entry then costs little. */
    MAX_ENTRIES = 16384,
    MIN_STATE_SPACING = 512 * MR_KIB, /* A state takes about 22 KB. */
    MAX_FIRST_FRAME_SIZE = 64 * MR_MIB,
    HEAD_SIZE = 16,
    MAX_SMALL_STATE_SIZE = 16,
};

typedef struct {
    mr_input_file *input;
    const mr_unpack_rules *rules;
    mr_content_index *index;
    mr_reader reader;
    uint64_t spacing;
    size_t blocks; /* As far as an index of its own says; else 0. */

    const char *states_path;
    mr_file states;
    uint64_t states_size;
    mr_buffer state;
} indexer;

/* Gives what it can of the content's first bytes, in `room`. */
static mr_bytes read_head(const mr_input_file *input, char room[HEAD_SIZE]) {
    mr_stream *stored, *content;
    mr_error ignored;
    size_t size = 0;
    if (mr_entered_open(input, 0, 0, UINT64_MAX, &stored, &content, &ignored) != MR_OK)
        return mr_str("");
    mr_stream_fill(content, room, HEAD_SIZE, &size, &ignored);
    mr_stream_close(content);
    return (mr_bytes){room, size};
}

bool mr_input_is_only_compressed(const mr_input_file *input, const mr_format_spec *format) {
    return input->codec && !*format->decode && !*format->encoding;
}

bool mr_input_can_be_indexed(const mr_input_file *input, const mr_unpack_rules *rules) {
    if (!mr_input_is_only_compressed(input, rules->format)) return false;
    if (rules->records_per_split && input->codec != MR__CODEC__GZIP) return false;
    mr_content_index none = MR__CONTENT_INDEX__INIT;
    mr_input_file entered = *input;
    entered.content_index = &none;
    char room[HEAD_SIZE];
    const char *encoding = mr_marked_encoding(read_head(&entered, room));
    return !encoding || strcmp(encoding, "UTF-8") == 0;
}

uint64_t mr_entry_spacing(const mr_input_file *input, const mr_unpack_rules *rules) {
    return MR_MAX(rules->split_size / ENTRIES_PER_SPLIT, mr_input_weight(input) / MAX_ENTRIES);
}

uint64_t mr_longest_first_frame(const mr_input_file *input) {
    return MR_CLAMP(mr_input_weight(input) / 2, MR_MIB, MAX_FIRST_FRAME_SIZE);
}

static void add_entry(mr_content_index *index, mr_content_entry entry) {
    MR_PUSH(index->entries, index->n_entries, mr_message_copy(&entry));
}

static uint64_t last_cut(const mr_input_file *input) {
    return input->n_cuts > 0 ? input->cuts[input->n_cuts - 1] : 0;
}

static bool saves_states(const indexer *self) {
    return self->input->codec == MR__CODEC__GZIP && self->states_path;
}

bool mr_reader_is_cut_anywhere(const mr_reader *reader) {
    const mr_division division = reader->kind->division(&reader->file_format, reader->input->size);
    return division == MR_DIVIDE_ANYWHERE || division == MR_DIVIDE_BY_LANDMARK;
}

static bool read_at(const void *input, uint64_t offset, void *into, size_t size) {
    mr_stream *stored;
    mr_error ignored;
    if (mr_stored_open(input, offset, offset + size, &stored, &ignored) != MR_OK) return false;
    size_t done = 0, got = 1;
    while (done < size && got > 0 &&
           stored->read(stored, (char *)into + done, size - done, &got, &ignored) == MR_OK)
        done += got;
    mr_stream_close(stored);
    return done == size;
}

bool mr_input_list_xz_blocks(const mr_input_file *input, mr_member_search *search) {
    return input->codec == MR__CODEC__XZ && mr_list_xz_blocks(read_at, input, input->size, search);
}

size_t mr_input_count_xz_blocks(const mr_input_file *input) {
    mr_member_search search = {.end = UINT64_MAX};
    mr_input_list_xz_blocks(input, &search);
    free(search.starts);
    return search.count;
}

/* Adds an entry for where the decoder stands, unless the last is near. */
static mr_status mark(indexer *self, mr_error *err) {
    const mr_reader *reader = &self->reader;
    mr_content_index *index = self->index;
    const uint64_t position = reader->buffer_offset + reader->buffer.size;
    const uint64_t last = index->n_entries > 0 ? index->entries[index->n_entries - 1]->offset : 0;
    if (position - last < self->spacing || reader->content_ended) return MR_OK;
    self->state.size = 0;
    const bool wants_member = self->input->codec == MR__CODEC__GZIP && !saves_states(self);
    mr_content_entry entry = mr_entered_mark(reader->content, wants_member ? NULL : &self->state);
    if (entry.offset <= last) return MR_OK;
    entry.line = mr_buffered_line_at(reader, entry.offset);
    if (self->state.size <= MAX_SMALL_STATE_SIZE) {
        entry.small_state = mr_to_binary(mr_buffer_bytes(&self->state));
        add_entry(index, entry);
        return MR_OK;
    }
    entry.state_offset = self->states_size;
    entry.state_size = (uint32_t)self->state.size;
    add_entry(index, entry);
    if (self->states_size == 0)
        MR_TRY(mr_file_create_private(&self->states, self->states_path, err));
    self->states_size += self->state.size;
    return mr_file_write(&self->states, mr_buffer_bytes(&self->state), err);
}

/* The size at which the current split is to end: just after an entry, unless those are anywhere. */
static uint64_t split_size(const indexer *self) {
    const uint64_t size = self->rules->split_size, start = last_cut(self->input);
    if (saves_states(self)) return size;
    const size_t passed = mr_entries_up_to(self->index, start + size - 1);
    if (passed == self->index->n_entries) return UINT64_MAX;
    return self->index->entries[passed]->offset + MR_ENTRY_MARGIN - start;
}

/* Decoding on would most likely only show that nothing can be cut. */
static bool seems_one_frame(const indexer *self) {
    if (self->blocks > 0) return self->blocks == 1;
    if (saves_states(self) || self->input->codec == MR__CODEC__BZIP2) return false;
    return self->index->n_entries == 0 &&
           self->reader.buffer_offset > mr_longest_first_frame(self->input);
}

/* As a plain file of this size is divided. */
static void cut_evenly(mr_input_file *input, uint64_t size, uint64_t split_size) {
    input->n_cuts = 0;
    uint64_t cut = 0;
    for (uint64_t left = mr_divide_up(size, split_size); left > 1 && input->n_cuts <= MR_MAX_SPLITS;
         left--) {
        cut += (size - cut) / left;
        MR_PUSH(input->cuts, input->n_cuts, cut);
    }
}

static mr_status scan(indexer *self, mr_error *err) {
    mr_reader *reader = &self->reader;
    mr_input_file *input = self->input;
    mr_unpack_rules rules = *self->rules;
    if (saves_states(self)) self->spacing = MR_MAX(self->spacing, MIN_STATE_SPACING);
    uint64_t records = 0;
    while (!seems_one_frame(self)) {
        mr_chunk chunk;
        MR_TRY(mr_reader_next(reader, &chunk, err));
        if (!chunk.bytes.data) break;
        MR_TRY(mark(self, err));
        rules.split_size = split_size(self);
        if (input->n_cuts <= MR_MAX_SPLITS)
            mr_cut_chunk(input, &rules, chunk, &reader->file_format, &records);
        if (rules.bytes_done) *rules.bytes_done += chunk.bytes.size;
    }
    if (!reader->done) return MR_OK;
    self->index->size = reader->buffer_offset + reader->buffer.size;
    self->index->is_cut_anywhere = mr_reader_is_cut_anywhere(reader);
    if (saves_states(self) && self->index->is_cut_anywhere && !rules.records_per_split)
        cut_evenly(input, self->index->size, self->rules->split_size);
    return self->states_size > 0 ? mr_file_finish(&self->states, false, err) : MR_OK;
}

mr_status mr_input_make_index(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                              mr_error *err) {
    mr_content_index index = MR__CONTENT_INDEX__INIT;
    indexer self = {.input = input,
                    .rules = rules,
                    .index = &index,
                    .reader = {.format = *rules->format,
                               .decoder_memory = rules->decoder_memory,
                               .on_damage = rules->on_damage},
                    .spacing = mr_entry_spacing(input, rules),
                    .blocks = mr_input_count_xz_blocks(input),
                    .states_path = path};
    input->content_index = &index;
    mr_status status = mr_reader_open(&self.reader, input, 0, UINT64_MAX, err);
    if (status == MR_OK) status = scan(&self, err);
    mr_reader_free(&self.reader);
    input->content_index = status == MR_OK && index.size > 0 ? mr_message_copy(&index) : NULL;
    mr_messages_free(index.entries, index.n_entries);
    mr_file_close(&self.states);
    mr_buffer_free(&self.state);
    return status;
}
