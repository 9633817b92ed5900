#include "output/shards/shard_reader.h"

#include "base/memory.h"
#include "format/line_style.h"
#include "output/shards/pile.h"

#include <stdlib.h>

#define UNKNOWN UINT64_MAX

/* A block of the current folder. */
typedef struct {
    size_t pile;
    uint64_t entry;    /* UNKNOWN for the pile's first of this folder. */
    uint64_t position; /* Of its first record, as shards count. */
} place;

/* What a pile was last seen to hold after some folder. It saves searching, and often opening. */
typedef struct {
    bool is_known, is_end;
    mr_folder_id after, folder;
    uint64_t entry;
} bookmark;

struct mr_shard_reader {
    const mr_job *job;
    mr_line_style style;
    volatile uint64_t *pulse;
    mr_folder_id folder;
    place start; /* No shard that is still to come starts before this. */
    bookmark *bookmarks;

    mr_pile pile;
    size_t open_pile;
    mr_buffer block;
    uint64_t block_position; /* In the open pile, or UNKNOWN. */
};

mr_shard_reader *mr_shard_reader_new(const mr_job *job, volatile uint64_t *pulse) {
    mr_shard_reader *self = MR_NEW(mr_shard_reader);
    self->job = job;
    self->style = (mr_line_style){.separator = mr_str(job->separator),
                                  .ending = mr_from_binary(job->line_end)};
    self->pulse = pulse;
    self->start.entry = UNKNOWN;
    self->bookmarks = mr_alloc(job->sharding->n_piles, sizeof *self->bookmarks);
    return self;
}

static mr_status open_pile(mr_shard_reader *self, size_t number, mr_error *err) {
    if (self->pile.file.path && self->open_pile == number) return MR_OK;
    mr_pile_close(&self->pile);
    self->open_pile = number;
    self->block_position = UNKNOWN;
    return mr_pile_open(&self->pile, self->job->staging_folder, self->job->sharding->piles[number],
                        err);
}

/* Leaves the entry unknown if the pile is known to have nothing of the folder. */
static mr_status find_folder(mr_shard_reader *self, place *at, mr_error *err) {
    const bookmark *mark = &self->bookmarks[at->pile];
    if (mark->is_known && mr_folder_ids_compare(&mark->after, &self->folder) < 0) {
        const int order = mark->is_end ? 1 : mr_folder_ids_compare(&mark->folder, &self->folder);
        if (order == 0) at->entry = mark->entry;
        if (order >= 0) return MR_OK;
    }
    MR_TRY(open_pile(self, at->pile, err));
    return mr_pile_find(&self->pile, &self->folder, &at->entry, err);
}

static mr_status read_block(mr_shard_reader *self, const mr_pile_entry *entry, uint64_t position,
                            const mr_shard *shard, mr_sink *sink, mr_error *err) {
    if (self->block_position != entry->position)
        MR_TRY(mr_pile_read_block(&self->pile, entry, &self->block, err));
    self->block_position = entry->position;
    const bool by_records = self->job->sharding->part_records > 0;
    const char *at = self->block.data, *end = at + self->block.size;
    for (mr_record record; at < end && position < shard->to;) {
        if (!(at = mr_record_decode(at, end, &record))) return mr_malformed_block(err);
        if (position >= shard->from) MR_TRY(sink->put(sink, record.key, record.value, err));
        position += by_records ? 1 : mr_line_size(&self->style, record.key, record.value);
    }
    return MR_OK;
}

/* Moves on through one pile, as far as the shard or the folder goes. */
static mr_status read_pile(mr_shard_reader *self, place *at, const mr_shard *shard, mr_sink *sink,
                           mr_error *err) {
    const bool by_records = self->job->sharding->part_records > 0;
    MR_TRY(open_pile(self, at->pile, err));
    for (; at->position < shard->to; at->entry++) {
        const bool is_end = at->entry == self->pile.trailer.entry_count;
        mr_pile_entry entry = {0};
        if (!is_end) MR_TRY(mr_pile_entry_at(&self->pile, at->entry, &entry, err));
        if (is_end || mr_folder_ids_compare(&entry.folder, &self->folder) != 0) {
            self->bookmarks[at->pile] = (bookmark){.is_known = true,
                                                   .is_end = is_end,
                                                   .after = self->folder,
                                                   .folder = entry.folder,
                                                   .entry = at->entry};
            break;
        }
        /* Records with no ending may be empty, and so start where their block ends. */
        const uint64_t end = at->position + (by_records ? entry.records : entry.text_size);
        if (at->position < shard->from) self->start = *at;
        if (end >= shard->from) MR_TRY(read_block(self, &entry, at->position, shard, sink, err));
        at->position = end;
        ++*self->pulse;
    }
    return MR_OK;
}

mr_status mr_shard_reader_read(mr_shard_reader *reader, const mr_shard *shard, mr_sink *sink,
                               mr_error *err) {
    const mr_folder_id folder = mr_folder_id_of(mr_str(shard->folder));
    if (mr_folder_ids_compare(&folder, &reader->folder) != 0)
        reader->start = (place){.entry = UNKNOWN};
    reader->folder = folder;
    place at = reader->start;
    for (; at.pile < reader->job->sharding->n_piles && at.position < shard->to; at.pile++) {
        if (at.entry == UNKNOWN) MR_TRY(find_folder(reader, &at, err));
        if (at.entry != UNKNOWN) MR_TRY(read_pile(reader, &at, shard, sink, err));
        at.entry = UNKNOWN;
    }
    return MR_OK;
}

void mr_shard_reader_free(mr_shard_reader *reader) {
    if (!reader) return;
    mr_pile_close(&reader->pile);
    mr_buffer_free(&reader->block);
    free(reader->bookmarks);
    free(reader);
}
