#include "format/range_index.h"

#include "codec/block_search.h"
#include "codec/gzip_members.h"
#include "format/guessed_cuts.h"
#include "format/indexer.h"

#include <stdlib.h>

enum {
    READ_SIZE = 128 * MR_KIB,
    MAX_FALSE_STARTS = 8,
    MAX_SHORT_CONTENT = 16 * MR_MIB,
    PROBED_MEMBERS = 2,              /* The first may hold only titles. */
    USUAL_BLOCK_SIZE = 256 * MR_KIB, /* Stored. */
};

/* Damage is for a map to report. */
static bool has_short_members(const mr_input_file *input) {
    mr_stream *stored;
    mr_error ignored;
    if (mr_stored_open(input, 0, MR_MAX_GUESSED_MEMBER, &stored, &ignored) != MR_OK) return false;
    mr_stream *content = mr_decompress(stored, MR_GZIP, UINT64_MAX);
    char *room = mr_resize(NULL, READ_SIZE, 1);
    size_t started = 0, got;
    while (started <= PROBED_MEMBERS &&
           content->read(content, room, READ_SIZE, &got, &ignored) == MR_OK && got > 0) {
        const mr_decoder_place place = mr_decompressor_place(content);
        if (place.taken - place.member_start > MR_MAX_GUESSED_MEMBER ||
            place.member_size > MAX_SHORT_CONTENT)
            break;
        if (place.member_size == got) started++;
    }
    free(room);
    mr_stream_close(content);
    return started > PROBED_MEMBERS;
}

/* Whether the entries come from sizes that the file states, which only decoding can prove. */
static bool takes_sizes_on_trust(const mr_input_file *input) {
    return input->codec == MR__CODEC__GZIP || input->codec == MR__CODEC__XZ;
}

static bool has_many_blocks(const mr_input_file *input) {
    if (input->codec == MR__CODEC__GZIP) return has_short_members(input);
    if (input->codec == MR__CODEC__XZ) return mr_input_count_xz_blocks(input) > 1;
    return input->codec == MR__CODEC__BZIP2 || input->codec == MR__CODEC__ZSTD;
}

/* A range of fixed-size records may end without reading on to the next one's entry, and so cannot
 * check it. A comment would mislead the guess at a record. */
static bool suits_ranges(const mr_reader *reader, bool may_guess) {
    if (!mr_reader_is_cut_anywhere(reader))
        return may_guess && reader->kind->guess_start && reader->file_format.comment.len == 0;
    return !takes_sizes_on_trust(reader->input) || (may_guess && !reader->kind->has_fixed_size);
}

bool mr_input_prepare_ranges(mr_input_file *input, const mr_format_spec *format, bool may_guess) {
    if (!mr_input_can_be_indexed(input, &(mr_unpack_rules){.format = format})) return false;
    mr_reader reader = {.format = *format, .decoder_memory = UINT64_MAX};
    mr_error ignored;
    const bool suits =
        mr_reader_open(&reader, input, 0, 1, &ignored) == MR_OK && suits_ranges(&reader, may_guess);
    const bool needs_scan = suits && !mr_reader_is_cut_anywhere(&reader);
    mr_reader_free(&reader);
    if (!suits || !has_many_blocks(input)) return false;
    input->needs_scan = needs_scan;
    return true;
}

typedef struct {
    const mr_input_file *input;
    const mr_unpack_rules *rules;
    uint64_t start, end; /* In the stored bytes. */
    mr_buffer state;
    mr_content_index index;
} range_indexer;

static void add_entry(range_indexer *self, uint64_t stored, uint64_t offset) {
    mr_content_entry entry = MR__CONTENT_ENTRY__INIT;
    entry.stored = stored;
    entry.offset = offset;
    entry.small_state = mr_to_binary(mr_buffer_bytes(&self->state));
    MR_PUSH(self->index.entries, self->index.n_entries, mr_message_copy(&entry));
}

static mr_status list_blocks(range_indexer *self, mr_stream *content, char *room, mr_error *err) {
    mr_content_index *index = &self->index;
    const uint64_t spacing = mr_entry_spacing(self->input, self->rules);
    for (size_t got;; index->size += got) {
        MR_TRY(content->read(content, room, READ_SIZE, &got, err));
        if (got == 0) return MR_OK;
        if (self->rules->bytes_done) *self->rules->bytes_done += got;
        const mr_decoder_place place = mr_decompressor_place(content);
        if (self->start == 0 && place.member_size == index->size + got &&
            self->input->codec == MR__CODEC__ZSTD &&
            index->size > mr_longest_first_frame(self->input))
            return mr_error_set(err, MR_BAD_FILE, "it seems to be one frame");
        if (place.member_size > got) continue;
        const uint64_t stored = self->start + place.member_start;
        if (stored >= self->end || index->n_entries == 0 ||
            index->size - index->entries[index->n_entries - 1]->offset >= spacing) {
            self->state.size = 0;
            mr_decompressor_save(content, &self->state);
            add_entry(self, stored, index->size);
        }
        if (stored >= self->end) return MR_OK;
    }
}

static mr_status decode(range_indexer *self, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(self->input, self->start, self->end, &stored, err));
    mr_stream *content =
        mr_decompress(stored, (mr_compression)self->input->codec, self->rules->decoder_memory);
    if (self->start > 0) mr_decompressor_resume(content, mr_buffer_bytes(&self->state));
    char *room = mr_resize(NULL, READ_SIZE, 1);
    mr_status status = list_blocks(self, content, room, err);
    if (status == MR_OK) status = mr_stored_verify(stored, err);
    free(room);
    mr_stream_close(content);
    return status;
}

/* Lists gzip's members or xz's blocks, and decodes almost nothing. */
static mr_status list_stated_sizes(range_indexer *self, mr_error *err) {
    const mr_input_file *input = self->input;
    uint64_t unwatched = 0;
    mr_member_search search = {
        .start = self->start,
        .end = self->end,
        .spacing = mr_entry_spacing(input, self->rules),
        .longest = MR_MAX(self->rules->split_size, mr_input_weight(input) / 4),
        .pulse = self->rules->bytes_done ? self->rules->bytes_done : &unwatched};
    bool is_listed;
    if (input->codec == MR__CODEC__XZ) {
        is_listed = mr_input_list_xz_blocks(input, &search);
        mr_buffer_append(&self->state, (mr_bytes){(const char *)&search.state, 1});
    } else {
        mr_stream *stored;
        MR_TRY(mr_stored_open(input, self->start, self->end + USUAL_BLOCK_SIZE, &stored, err));
        is_listed = mr_guess_gzip_members(stored, &search);
        mr_stream_close(stored);
    }
    for (size_t i = 0; is_listed && i < search.count; i++)
        add_entry(self, search.starts[i].stored, search.starts[i].offset);
    free(search.starts);
    /* A few members may have been those of a gzip file that a true member holds. */
    if (is_listed || search.size > MAX_SHORT_CONTENT) self->index.size = search.size;
    return is_listed ? MR_OK : mr_error_set(err, MR_BAD_FILE, "its members cannot be listed");
}

static mr_status list_from_start(range_indexer *self, mr_error *err) {
    return takes_sizes_on_trust(self->input) ? list_stated_sizes(self, err) : decode(self, err);
}

/* Moves the start on to a block, or to the end. */
static mr_status find_start(range_indexer *self, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(self->input, self->start, self->start + USUAL_BLOCK_SIZE, &stored, err));
    uint64_t skipped;
    self->state.size = 0;
    const mr_status status = mr_find_block(stored, (mr_compression)self->input->codec,
                                           self->end - self->start, &skipped, &self->state, err);
    self->start += skipped;
    mr_stream_close(stored);
    return status;
}

/* A start that gives no content was a mark by chance. */
static mr_status list_from_first_block(range_indexer *self, mr_error *err) {
    if (self->start == 0 || self->input->codec == MR__CODEC__XZ) return list_from_start(self, err);
    for (int tries = 1;; tries++, self->start++) {
        MR_TRY(find_start(self, err));
        if (self->start == self->end) return MR_OK;
        const mr_status status = list_from_start(self, err);
        if (status != MR_BAD_FILE || self->index.size > 0 || tries == MAX_FALSE_STARTS)
            return status;
    }
}

static uint64_t stored_share(const mr_input_file *input, uint64_t weight) {
    return (uint64_t)((__uint128_t)weight * input->size / mr_input_weight(input));
}

mr_status mr_index_range(const mr_input_file *input, const mr_unpack_rules *rules, uint64_t offset,
                         uint64_t length, mr_content_index **out, mr_error *err) {
    range_indexer self = {.input = input,
                          .rules = rules,
                          .start = offset > 0 ? stored_share(input, offset) + 1 : 0,
                          .end = MR_MIN(stored_share(input, offset + length) + 1, input->size),
                          .index = MR__CONTENT_INDEX__INIT};
    mr_status status = list_from_first_block(&self, err);
    if (status == MR_OK && self.index.n_entries > 1 && input->needs_scan)
        status = mr_guess_cuts(input, rules, &self.index, err);
    *out = status == MR_OK && self.index.n_entries > 0 ? mr_message_copy(&self.index) : NULL;
    mr_messages_free(self.index.entries, self.index.n_entries);
    mr_buffer_free(&self.state);
    if (status == MR_BAD_FILE) return err->code = MR_OK; /* The map will say what is wrong. */
    return status;
}

void mr_index_walk_add(mr_index_walk *walk, const mr_input_file *input, bool is_first,
                       const mr_content_index *range) {
    if (!range || range->n_entries == 0 || walk->has_ended) return;
    if (is_first) {
        walk->index = mr_message_copy(&(mr_content_index)MR__CONTENT_INDEX__INIT);
        walk->index->is_cut_anywhere = !input->needs_scan;
        walk->index->is_guessed = takes_sizes_on_trust(input) || input->needs_scan;
    }
    mr_content_index *index = walk->index;
    if (!index) return;
    const mr_content_entry *start =
        index->n_entries > 0 ? index->entries[index->n_entries - 1] : NULL;
    if (!is_first && (!start || start->stored != range->entries[0]->stored)) return;
    /* The walk has the first entry already, or needs none for the file's start. */
    for (size_t i = is_first && range->size == 0 ? 0 : 1; i < range->n_entries; i++) {
        mr_content_entry *entry = mr_message_copy(range->entries[i]);
        entry->offset += index->size;
        if (entry->cut > 0) entry->cut += index->size;
        if (start)
            mr_complete_state((mr_compression)input->codec, entry->small_state.data,
                              entry->small_state.len, mr_from_binary(start->small_state));
        MR_PUSH(index->entries, index->n_entries, entry);
    }
    index->size += range->size;
    walk->has_ended = range->entries[range->n_entries - 1]->offset < range->size;
}

/* Guessed cuts are about a split apart already, except where ranges are short. */
static void choose_cuts(mr_input_file *input, uint64_t split_size) {
    const mr_content_index *index = input->content_index;
    const uint64_t least = index->is_cut_anywhere ? split_size : split_size / 2 + 1;
    input->n_cuts = 0;
    for (uint64_t last = 0, i = 0; i < index->n_entries; i++) {
        mr_content_entry *entry = index->entries[i];
        const uint64_t cut = index->is_cut_anywhere ? entry->offset + MR_ENTRY_MARGIN : entry->cut;
        if (cut < last + least || cut >= index->size) {
            entry->cut = 0;
            continue;
        }
        MR_PUSH(input->cuts, input->n_cuts, cut);
        last = cut;
    }
}

bool mr_index_walk_finish(mr_index_walk *walk, mr_input_file *input, uint64_t split_size) {
    enum { FEW_SPLITS = 4 };
    mr_content_index *index = walk->index;
    bool has_served = !takes_sizes_on_trust(input);
    if (walk->has_ended) {
        input->content_index = index;
        input->decoded_size = index->size;
        choose_cuts(input, split_size);
        has_served =
            index->is_cut_anywhere || input->n_cuts > 0 || index->size / FEW_SPLITS < split_size;
    } else {
        mr_message_free(index);
    }
    *walk = (mr_index_walk){0};
    return has_served;
}
