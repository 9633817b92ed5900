/* Cuts chunks into batches of rows, with a column for each field and key that an app uses.
 *
 * Set `finder` as its header says, and zero the rest.
 * Call order: add fields and keys, (show the finder a file, (start, next until no rows) for each
 * chunk) any number, free. */
#pragma once

#include "format/csv_scan.h"
#include "format/fields.h"

/* The arrays behind an mr_column. */
typedef struct {
    mr_bytes texts[MR_MAX_ROWS];
    uint8_t kinds[MR_MAX_ROWS];
} mr_column_room;

typedef struct {
    size_t column;
    int flags; /* As for mr_use_field. */
    mr_column_room *room;
    /* If the batch came as cells, their source, whose codes or numbers start at its first row.
     * Otherwise it is zeroed. A column that came as numbers has kinds but no texts. */
    mr_cell_column source;
    bool is_plain; /* Every cell that the source's codes can name stands for itself in a key. */
} mr_used_field;

typedef struct {
    size_t column;
    size_t *parts, part_count; /* The columns of its fields. */
    bool is_typed;
    mr_column_room *room;
    mr_buffer made; /* The batch's keys, unless they are a field's own texts. */
} mr_used_key;

typedef struct {
    mr_field_finder finder;

    mr_strings names; /* Of the fields. */
    mr_used_field *fields;
    mr_used_key *keys;
    size_t key_count;
    mr_column *columns;
    size_t column_count;
    bool skips_blank_lines;

    /* The current batch. */
    mr_rows rows;
    mr_bytes *records;
    uint64_t *offsets; /* Of each record, in the content. */
    mr_record *pairs;  /* Of each record, if the chunk is framed. */
    size_t left_out;   /* How many blank lines it passed over. */

    mr_chunk chunk;        /* What remains of it. */
    uint64_t chunk_number; /* From 1. A code means the same throughout a chunk. */
    mr_row_marks *marks;
    mr_cell *cells;    /* Of one record. */
    mr_buffer cleaned; /* For mr_chunk_take. */
} mr_row_cutter;

/* Copies the name, and returns the field's column. `flags` is as for mr_use_field. */
size_t mr_row_cutter_add_field(mr_row_cutter *cutter, const char *name, int flags);
/* Adds each of the fields, and then their key. *out borrows `names`, and from the cutter. */
void mr_row_cutter_add_key(mr_row_cutter *cutter, const char *const *names, size_t count, int flags,
                           mr_key *out);
/* The name of a column's field, or "". */
const char *mr_row_cutter_name(const mr_row_cutter *cutter, size_t column);

/* The field that has this column, or NULL if it is a key's. */
const mr_used_field *mr_row_cutter_field(const mr_row_cutter *cutter, size_t column);
/* Whether a field's column is part of any key. */
bool mr_row_cutter_is_in_key(const mr_row_cutter *cutter, size_t column);

/* Borrows a chunk of the finder's file. For its first, this resolves the fields. */
mr_status mr_row_cutter_start(mr_row_cutter *cutter, mr_chunk chunk, mr_error *err);
/* Cuts up to `most` records into cutter->rows, which is empty at the chunk's end. A bad record
 * comes alone and without cells, as MR_APP_FAILED, and the next call goes on after it. */
mr_status mr_row_cutter_next(mr_row_cutter *cutter, size_t most, mr_error *err);
/* Frees the finder too. */
void mr_row_cutter_free(mr_row_cutter *cutter);
/* The key and value that a record of the batch had in the step before; zeroed if it had none. */
mr_record mr_row_cutter_pair(const mr_row_cutter *cutter, mr_bytes record);
