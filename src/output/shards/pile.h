/* Reads the entries, names and blocks of one pile, and checks each: see pile_layout.h.
 * Call order: (open, any of the rest, close) any number. A zeroed one is closed. */
#pragma once

#include "base/file.h"
#include "output/shards/pile_layout.h"

typedef struct {
    mr_file file;
    mr_pile_trailer trailer;
    uint64_t index_position;
    mr_pile_entry page[32]; /* The entries that were read last. */
    uint64_t page_start, page_count;
} mr_pile;

/* `name` is within the `staging` folder. Close it even on failure. */
mr_status mr_pile_open(mr_pile *pile, const char *staging, const char *name, mr_error *err);
/* Reads an entry, whose number is below the trailer's `entry_count`. */
mr_status mr_pile_entry_at(mr_pile *pile, uint64_t number, mr_pile_entry *out, mr_error *err);
/* Finds the number of the first entry that is of this folder or of a later one. */
mr_status mr_pile_find(mr_pile *pile, const mr_folder_id *folder, uint64_t *out, mr_error *err);
/* Reads an entry's block in place of what `out` holds, with MR_BLOCK_PADDING after it. */
mr_status mr_pile_read_block(mr_pile *pile, const mr_pile_entry *entry, mr_buffer *out,
                             mr_error *err);
/* Reads the name of an entry's folder. The caller frees *out, even on failure. */
mr_status mr_pile_read_name(mr_pile *pile, const mr_pile_entry *entry, char **out, mr_error *err);
void mr_pile_close(mr_pile *pile);
