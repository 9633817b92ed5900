#include "output/shards/pile.h"

#include "base/folder.h"
#include "job/record.h"

#include <stdlib.h>

static mr_status damaged(const mr_pile *pile, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT, "%s is damaged; remove it, and give --resume",
                        pile->file.path);
}

mr_status mr_pile_open(mr_pile *pile, const char *staging, const char *name, mr_error *err) {
    mr_pile_trailer *trailer = &pile->trailer;
    char *path = mr_path_join(staging, name);
    mr_status status = mr_file_open(&pile->file, path, O_RDONLY, err);
    free(path);
    MR_TRY(status);
    struct stat info;
    MR_TRY(mr_file_stat(&pile->file, &info, err));
    if ((uint64_t)info.st_size < sizeof *trailer) return damaged(pile, err);
    const uint64_t end = (uint64_t)info.st_size - sizeof *trailer;
    MR_TRY(mr_file_read_at(&pile->file, end, trailer, sizeof *trailer, err));
    if (memcmp(trailer->magic, MR_PILE_MAGIC, sizeof trailer->magic) != 0 ||
        trailer->own_hash != MR_PILE_HASH(trailer) ||
        trailer->entry_count > end / sizeof(mr_pile_entry))
        return damaged(pile, err);
    pile->index_position = end - trailer->entry_count * sizeof(mr_pile_entry);
    pile->page_start = pile->page_count = 0;
    return MR_OK;
}

static bool lies_before_index(const mr_pile *pile, uint64_t position, uint64_t size) {
    return position <= pile->index_position && size <= pile->index_position - position;
}

mr_status mr_pile_entry_at(mr_pile *pile, uint64_t number, mr_pile_entry *out, mr_error *err) {
    assert(number < pile->trailer.entry_count);
    if (number < pile->page_start || number >= pile->page_start + pile->page_count) {
        const uint64_t count = MR_MIN(MR_COUNT(pile->page), pile->trailer.entry_count - number);
        pile->page_count = 0;
        MR_TRY(mr_file_read_at(&pile->file, pile->index_position + number * sizeof *out, pile->page,
                               count * sizeof *out, err));
        pile->page_start = number;
        pile->page_count = count;
    }
    *out = pile->page[number - pile->page_start];
    const bool is_whole = out->own_hash == MR_PILE_HASH(out) &&
                          lies_before_index(pile, out->position, out->size) &&
                          lies_before_index(pile, out->name_position, out->name_size);
    return is_whole ? MR_OK : damaged(pile, err);
}

mr_status mr_pile_find(mr_pile *pile, const mr_folder_id *folder, uint64_t *out, mr_error *err) {
    *out = 0;
    for (uint64_t end = pile->trailer.entry_count; *out < end;) {
        const uint64_t middle = *out + (end - *out) / 2;
        mr_pile_entry entry;
        MR_TRY(mr_pile_entry_at(pile, middle, &entry, err));
        if (mr_folder_ids_compare(&entry.folder, folder) < 0)
            *out = middle + 1;
        else
            end = middle;
    }
    return MR_OK;
}

mr_status mr_pile_read_block(mr_pile *pile, const mr_pile_entry *entry, mr_buffer *out,
                             mr_error *err) {
    out->size = 0;
    char *room = mr_buffer_reserve(out, entry->size + MR_BLOCK_PADDING);
    MR_TRY(mr_file_read_at(&pile->file, entry->position, room, entry->size, err));
    if (mr_hash(0, (mr_bytes){room, entry->size}) != entry->hash) return damaged(pile, err);
    memset(room + entry->size, 0, MR_BLOCK_PADDING);
    out->size = entry->size;
    return MR_OK;
}

mr_status mr_pile_read_name(mr_pile *pile, const mr_pile_entry *entry, char **out, mr_error *err) {
    *out = mr_alloc(entry->name_size + 1, 1);
    MR_TRY(mr_file_read_at(&pile->file, entry->name_position, *out, entry->name_size, err));
    const mr_folder_id id = mr_folder_id_of(mr_str(*out));
    return mr_folder_ids_compare(&id, &entry->folder) == 0 ? MR_OK : damaged(pile, err);
}

void mr_pile_close(mr_pile *pile) {
    mr_file_close(&pile->file);
}
