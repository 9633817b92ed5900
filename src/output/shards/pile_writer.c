/* Most results have few folders, or a few that get most of the records. So each of the first that
 * are met has a lane: a block in memory, which is written when it is full. The records of any
 * others go through a sorter, and are written at the end. The lanes' entries go through it too, so
 * all come out in the order of the index. */
#include "output/shards/pile_writer.h"

#include "base/log.h"
#include "base/text.h"
#include "format/fields.h"
#include "format/line_style.h"
#include "format/shape.h"
#include "format/typed/output.h"
#include "output/shards/folder_name.h"
#include "output/shards/pile_layout.h"
#include "shuffle/sorter.h"

#include <stdlib.h>

enum { LANES = 32, MAX_OPEN_ROW_SIZE = 64 * MR_MIB };

/* In the sorter, a key is a folder's id, one of these, and the folder's name. */
enum { SORTED_ENTRY = 'e', SORTED_RECORD = 'r', KEY_HEAD_SIZE = sizeof(mr_folder_id) + 1 };

typedef struct {
    mr_pile_entry entry; /* Of the block that is being filled. */
    char *block;
    mr_buffer name;
} lane;

struct mr_pile_writer {
    mr_writer *out;
    const mr_job *job;
    mr_sink *observer; /* May be NULL. */
    mr_line_style style;
    lane lanes[LANES];
    size_t lane_count;
    mr_arena blocks;
    mr_sorter sorter;
    mr_buffer sort_key, stored;

    mr_field_finder finder;
    uint64_t found_fields;
    mr_buffer line, name, unmarked;
    bool joins_lines;   /* The records are a program's lines, which make rows of CSV. */
    mr_buffer open_row; /* The lines of a row whose quotes have not closed. */
    mr_buffer unended;  /* The start of a record that comes as text. */

    /* While it finishes. */
    mr_writer index;
    uint64_t entry_count;
    mr_pile_entry last;
};

mr_pile_writer *mr_pile_writer_new(mr_writer *out, const mr_job *job, mr_arena *memory) {
    const mr_shape *shape = job->sharding->shape;
    mr_pile_writer *self = MR_NEW(mr_pile_writer);
    self->out = out;
    self->job = job;
    self->style = (mr_line_style){.separator = mr_str(job->separator),
                                  .ending = mr_from_binary(job->line_end)};
    self->finder = (mr_field_finder){.format = mr_shape_format(shape),
                                     .path = "the result",
                                     .header = mr_shape_title_row(shape)};
    const bool is_as_printed = job->commands && (job->partitions == 0 || job->commands->reduce);
    self->joins_lines = is_as_printed && mr_format_quotes_fields(self->finder.format);
    const size_t spare = memory->size - MR_MIN(memory->size, MR_PILE_MEMORY + 12 * MR_MIB);
    mr_arena own =
        mr_arena_take(memory, MR_PILE_MEMORY + (job->sharding->n_fields ? spare / 4 : 0));
    self->blocks = mr_arena_take(&own, (size_t)LANES * MR_PILE_BLOCK_SIZE);
    mr_sorter_start(&self->sorter, own, mr_job_spill_folder(job));
    return self;
}

void mr_pile_writer_show(mr_pile_writer *writer, mr_sink *observer) {
    writer->observer = observer;
}

static mr_status sort(mr_pile_writer *self, const mr_folder_id *folder, char kind, mr_bytes name,
                      mr_bytes value, mr_error *err) {
    mr_buffer *key = &self->sort_key;
    key->size = 0;
    mr_buffer_append(key, (mr_bytes){(const char *)folder, sizeof *folder});
    mr_buffer_append_byte(key, kind);
    mr_buffer_append(key, name);
    return self->sorter.sink.put(&self->sorter.sink, mr_buffer_bytes(key), value, err);
}

/* Gives the folder's name a place in the file, if this is its first entry. */
static mr_status add_to_index(mr_pile_writer *self, mr_pile_entry entry, mr_bytes name,
                              mr_error *err) {
    entry.name_position = self->last.name_position;
    entry.name_size = name.size;
    if (self->entry_count++ == 0 || mr_folder_ids_compare(&entry.folder, &self->last.folder) != 0) {
        entry.name_position = mr_writer_size(self->out);
        MR_TRY(mr_writer_put(self->out, name, err));
    }
    entry.own_hash = MR_PILE_HASH(&entry);
    self->last = entry;
    return mr_writer_put(&self->index, (mr_bytes){(const char *)&entry, sizeof entry}, err);
}

/* Writes the block that a lane's entry counts, and leaves the lane empty. */
static mr_status write_block(mr_pile_writer *self, lane *from, mr_bytes block, mr_error *err) {
    if (block.size == 0) return MR_OK;
    mr_pile_entry entry = from->entry;
    from->entry = (mr_pile_entry){.folder = entry.folder};
    entry.position = mr_writer_size(self->out);
    entry.size = block.size;
    entry.hash = mr_hash(0, block);
    MR_TRY(mr_writer_put(self->out, block, err));
    const mr_bytes name = mr_buffer_bytes(&from->name);
    if (self->index.file) return add_to_index(self, entry, name, err);
    return sort(self, &entry.folder, SORTED_ENTRY, name,
                (mr_bytes){(const char *)&entry, sizeof entry}, err);
}

static mr_status flush(mr_pile_writer *self, lane *from, mr_error *err) {
    return write_block(self, from, (mr_bytes){from->block, from->entry.size}, err);
}

/* Lends a record's stored form until the next call. */
static mr_bytes stored_form(mr_pile_writer *self, mr_bytes key, mr_bytes value) {
    char *room = mr_buffer_reserve(&self->stored, mr_record_size_bound(key, value));
    return mr_bytes_between(room, mr_record_encode(room, key, value));
}

static mr_status add_to_lane(mr_pile_writer *self, lane *to, mr_bytes key, mr_bytes value,
                             mr_error *err) {
    const size_t bound = mr_record_size_bound(key, value);
    if (to->entry.size + bound > MR_PILE_BLOCK_SIZE) MR_TRY(flush(self, to, err));
    to->entry.records++;
    to->entry.text_size += mr_line_size(&self->style, key, value);
    if (bound > MR_PILE_BLOCK_SIZE)
        return write_block(self, to, stored_form(self, key, value), err);
    to->entry.size =
        (uint64_t)(mr_record_encode(to->block + to->entry.size, key, value) - to->block);
    return MR_OK;
}

static void turn_lane(lane *to, mr_folder_id folder, mr_bytes name) {
    to->entry = (mr_pile_entry){.folder = folder};
    to->name.size = 0;
    mr_buffer_append(&to->name, name);
}

/* NULL if the folder has none, and none is free. */
static lane *lane_for(mr_pile_writer *self, mr_folder_id folder, mr_bytes name) {
    for (size_t i = 0; i < self->lane_count; i++)
        if (mr_folder_ids_compare(&self->lanes[i].entry.folder, &folder) == 0)
            return &self->lanes[i];
    if (self->lane_count == LANES) return NULL;
    lane *fresh = &self->lanes[self->lane_count];
    fresh->block = self->blocks.data + self->lane_count++ * MR_PILE_BLOCK_SIZE;
    turn_lane(fresh, folder, name);
    return fresh;
}

static mr_bytes text_of(mr_pile_writer *self, mr_bytes key, mr_bytes value) {
    if (!value.data) return key.data ? key : mr_str("");
    self->line.size = 0;
    mr_buffer_append(&self->line, key);
    mr_buffer_append(&self->line, self->style.separator);
    mr_buffer_append(&self->line, value);
    return mr_buffer_bytes(&self->line);
}

static mr_status name_folder(mr_pile_writer *self, mr_bytes record, mr_error *err) {
    const mr_sharding *sharding = self->job->sharding;
    mr_cell cells[MR_MAX_KEY_FIELDS];
    assert(sharding->n_fields <= MR_COUNT(cells));
    if (!mr_format_view(self->finder.format)) record = mr_without_cr(mr_without_bom(record));
    if (self->finder.format->is_typed) record = mr_typed_to_json(record, false, &self->unmarked);
    if (mr_find_cells(&self->finder, record, (const char *const *)sharding->fields, cells,
                      sharding->n_fields, err) != MR_OK)
        return mr_wrap(err, "--partition-by");
    self->name.size = 0;
    for (size_t i = 0; i < sharding->n_fields; i++) {
        if (cells[i].kind != MR_CELL_ABSENT) self->found_fields |= 1u << i;
        mr_folder_name_add(&self->name, mr_str(sharding->columns[i]), cells[i],
                           self->finder.in_json);
    }
    return MR_OK;
}

static mr_status put_record(mr_pile_writer *self, mr_bytes key, mr_bytes value, mr_error *err) {
    if (self->job->sharding->n_fields > 0) {
        const mr_bytes record = text_of(self, key, value);
        MR_TRY(name_folder(self, record, err));
        if (self->finder.in_json && mr_trimmed(mr_without_cr(record)).size == 0)
            return MR_OK; /* No record. */
    }
    if (self->observer) MR_TRY(self->observer->put(self->observer, key, value, err));
    const mr_bytes name = mr_buffer_bytes(&self->name);
    const mr_folder_id folder = mr_folder_id_of(name);
    lane *to = lane_for(self, folder, name);
    if (to) return add_to_lane(self, to, key, value, err);
    return sort(self, &folder, SORTED_RECORD, name, stored_form(self, key, value), err);
}

static mr_status refuse_open_row(const mr_pile_writer *self, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT,
                        "the result has a row whose quotes never close, so it cannot be cut into "
                        "parts: %s",
                        mr_quote(mr_buffer_bytes(&self->open_row)).text);
}

/* Whether a row is within quotes after one more of its lines. */
static bool ends_in_quotes(const mr_pile_writer *self, mr_bytes line, bool in_quotes) {
    if (!memchr(line.data, '"', line.size)) return in_quotes;
    const char separator = mr_format_separator(self->finder.format);
    bool may_open = !in_quotes;
    for (size_t i = 0; i < line.size; i++) {
        const bool toggles = line.data[i] == '"' && (in_quotes || may_open);
        if (toggles) in_quotes = !in_quotes;
        may_open = toggles || line.data[i] == separator;
    }
    return in_quotes;
}

mr_status mr_pile_writer_put(mr_pile_writer *writer, mr_bytes key, mr_bytes value, mr_error *err) {
    if (!writer->joins_lines) return put_record(writer, key, value, err);
    mr_buffer *row = &writer->open_row;
    const mr_bytes line = text_of(writer, key, value);
    const bool stays_open = ends_in_quotes(writer, line, row->size > 0);
    if (row->size == 0 && !stays_open) return put_record(writer, key, value, err);
    mr_buffer_append(row, line);
    if (row->size > MAX_OPEN_ROW_SIZE) return refuse_open_row(writer, err);
    if (stays_open) {
        mr_buffer_append(row, writer->style.ending);
        return MR_OK;
    }
    const mr_bytes whole = mr_buffer_bytes(row);
    row->size = 0;
    return put_record(writer, whole, MR_NO_VALUE, err);
}

/* The size of the first record in a program's text, with its ending; 0 if it is not all there. So
 * many bytes are known to end no record. Records with neither an ending nor a size are lines. */
static size_t printed_extent(const mr_pile_writer *self, mr_bytes text, size_t scanned) {
    const mr_format_spec *format = self->job->format;
    if (mr_format_of(format)->has_fixed_size) return text.size >= format->size ? format->size : 0;
    const mr_bytes ending = self->style.ending.size > 0 ? self->style.ending : mr_str("\n");
    scanned -= MR_MIN(scanned, ending.size);
    const char *end = memmem(text.data + scanned, text.size - scanned, ending.data, ending.size);
    return end ? (size_t)(end - text.data) + ending.size : 0;
}

mr_status mr_pile_writer_put_text(mr_pile_writer *writer, mr_bytes text, mr_error *err) {
    mr_buffer *pending = &writer->unended;
    size_t scanned = pending->size;
    mr_buffer_append(pending, text);
    mr_bytes rest = mr_buffer_bytes(pending);
    for (size_t extent; (extent = printed_extent(writer, rest, scanned)) > 0; scanned = 0) {
        const mr_bytes record = {rest.data, extent - writer->style.ending.size};
        MR_TRY(put_record(writer, record, MR_NO_VALUE, err));
        rest = mr_bytes_after(rest, extent);
    }
    if (rest.size > MR_MAX_RECORD_SIZE)
        return mr_error_set(err, MR_BAD_INPUT, "the command printed a record of more than 1 GiB");
    if (rest.size < pending->size) mr_buffer_consume(pending, pending->size - rest.size);
    return MR_OK;
}

mr_status mr_pile_writer_end_text(mr_pile_writer *writer, mr_error *err) {
    const mr_bytes last = mr_buffer_bytes(&writer->unended);
    writer->unended.size = 0;
    return last.size > 0 ? put_record(writer, last, MR_NO_VALUE, err) : MR_OK;
}

/* The first lane serves each of the sorter's folders in turn. */
static mr_status take_sorted(mr_pile_writer *self, mr_record sorted, mr_error *err) {
    lane *current = &self->lanes[0];
    mr_folder_id folder;
    memcpy(&folder, sorted.key.data, sizeof folder);
    const mr_bytes name = mr_bytes_after(sorted.key, KEY_HEAD_SIZE);
    if (mr_folder_ids_compare(&folder, &current->entry.folder) != 0) {
        MR_TRY(flush(self, current, err));
        turn_lane(current, folder, name);
    }
    if (sorted.key.data[sizeof folder] == SORTED_ENTRY) {
        mr_pile_entry entry;
        memcpy(&entry, sorted.value.data, sizeof entry);
        return add_to_index(self, entry, name, err);
    }
    mr_record record;
    if (!mr_record_decode(sorted.value.data, sorted.value.data + sorted.value.size, &record))
        return mr_malformed_block(err);
    return add_to_lane(self, current, record.key, record.value, err);
}

static mr_status write_sorted(mr_pile_writer *self, mr_iter *sorted, mr_error *err) {
    for (mr_batch batch;;) {
        MR_TRY(sorted->next(sorted, &batch, err));
        if (batch.count == 0) return flush(self, &self->lanes[0], err);
        for (size_t i = 0; i < batch.count; i++) MR_TRY(take_sorted(self, batch.records[i], err));
    }
}

/* What of the index has left its buffer is in a file of its own. */
static mr_status append_index(mr_pile_writer *self, mr_error *err) {
    mr_writer *index = &self->index;
    for (uint64_t at = 0; at < index->written; at += index->buffer.size) {
        MR_TRY(mr_file_read_at(index->file, at, self->blocks.data, index->buffer.size, err));
        MR_TRY(mr_writer_put(self->out, (mr_bytes){self->blocks.data, index->buffer.size}, err));
    }
    MR_TRY(mr_writer_put(self->out, (mr_bytes){index->buffer.data, index->used}, err));
    mr_pile_trailer trailer = {.entry_count = self->entry_count,
                               .found_fields = self->found_fields};
    trailer.own_hash = MR_PILE_HASH(&trailer);
    memcpy(trailer.magic, MR_PILE_MAGIC, sizeof trailer.magic);
    return mr_writer_put(self->out, (mr_bytes){(const char *)&trailer, sizeof trailer}, err);
}

mr_status mr_pile_writer_finish(mr_pile_writer *writer, mr_error *err) {
    if (writer->open_row.size > 0) return refuse_open_row(writer, err);
    for (size_t i = 0; i < writer->lane_count; i++) MR_TRY(flush(writer, &writer->lanes[i], err));
    mr_file index = {0};
    mr_iter *sorted = NULL;
    writer->index = mr_writer_start(
        &index, (mr_arena){writer->blocks.data + MR_PILE_BLOCK_SIZE, MR_PILE_BLOCK_SIZE});
    mr_status status = mr_file_open_temporary(&index, mr_job_spill_folder(writer->job), err);
    if (status == MR_OK) status = mr_sorter_finish(&writer->sorter, &sorted, err);
    if (status == MR_OK) status = write_sorted(writer, sorted, err);
    if (status == MR_OK) status = append_index(writer, err);
    mr_iter_close(sorted);
    mr_file_close(&index);
    writer->index.file = NULL;
    return status;
}

void mr_pile_writer_free(mr_pile_writer *writer) {
    if (!writer) return;
    mr_sorter_clear(&writer->sorter);
    for (size_t i = 0; i < LANES; i++) mr_buffer_free(&writer->lanes[i].name);
    mr_field_finder_free(&writer->finder);
    mr_buffer_free(&writer->sort_key);
    mr_buffer_free(&writer->stored);
    mr_buffer_free(&writer->line);
    mr_buffer_free(&writer->name);
    mr_buffer_free(&writer->unmarked);
    mr_buffer_free(&writer->open_row);
    mr_buffer_free(&writer->unended);
    free(writer);
}
