/* Finds the values of a key, in the order in which they were added. The table lies in memory if it
 * fits there. Otherwise only its index does, and a key costs a read of a scratch file.
 * Call order: start a builder, add any number, finish it, free it; then look up, and free. */
#pragma once

#include "base/file.h"
#include "shuffle/sorter.h"

/* The least room that a table can be given. */
enum { MR_MIN_LOOKUP_MEMORY = 256 * MR_KIB };

/* A zeroed one may be freed. */
typedef struct {
    size_t memory_used; /* At the end of the room that it was given. */
    uint64_t *starts;   /* Of each bucket among the entries, and then their end. */
    unsigned bucket_bits;
    char *entries; /* NULL if they are in the file. */
    mr_file file;
    mr_buffer window; /* What was last read of the file. */
    uint64_t window_offset;
} mr_lookup_table;

typedef struct {
    mr_sink sink; /* Adds a record. */
    mr_sorter sorter;
    mr_arena room;
    const char *folder;
    bool may_spill;
    uint64_t count, size; /* The size is as if no key came twice. */
    mr_buffer sort_key;
} mr_lookup_builder;

/* Where the values of one key remain. */
typedef struct {
    uint64_t next, end;
} mr_lookup_cursor;

/* Borrows `work` until the builder is freed, and `room` until the table is. Unless the table
 * `may_spill`, a record that would overfill the room gives MR_STOPPED. */
void mr_lookup_builder_start(mr_lookup_builder *builder, mr_arena work, mr_arena room,
                             const char *folder, bool may_spill);
/* Free *out even on failure. */
mr_status mr_lookup_builder_finish(mr_lookup_builder *builder, mr_lookup_table *out, mr_error *err);
/* Also deletes its spills. */
void mr_lookup_builder_free(mr_lookup_builder *builder);

static inline bool mr_lookup_has_value(mr_lookup_cursor cursor) {
    return cursor.next < cursor.end;
}

/* Leaves the cursor with no value if the table lacks the key. */
mr_status mr_lookup_find(mr_lookup_table *table, mr_bytes key, mr_lookup_cursor *out,
                         mr_error *err);
/* Says of each key whether the table has it. Their waits for memory overlap. */
mr_status mr_lookup_find_each(mr_lookup_table *table, const mr_bytes *keys, size_t count,
                              bool *found, mr_error *err);
/* Takes a value that the cursor has. It lives until the table's next call. */
mr_status mr_lookup_next(mr_lookup_table *table, mr_lookup_cursor *cursor, mr_bytes *value,
                         mr_error *err);
/* Closes its file, and leaves it zeroed. */
void mr_lookup_table_free(mr_lookup_table *table);
