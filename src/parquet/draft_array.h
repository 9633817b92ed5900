/* One column of a batch while it grows, with the columns within it. Only builder.c uses this. */
#pragma once

#include "base/error.h"
#include "parquet/arrow.h"
#include "parquet/scalars.h"

#include "job/input.pb-c.h"

typedef enum {
    MR_ARRAY_OF_NULLS,
    MR_ARRAY_OF_BOOLEANS,
    MR_ARRAY_OF_SIGNED,
    MR_ARRAY_OF_UNSIGNED,
    MR_ARRAY_OF_FLOATS,
    MR_ARRAY_OF_DECIMALS,
    MR_ARRAY_OF_TIMES,
    MR_ARRAY_OF_TEXT,
    MR_ARRAY_OF_BINARY,
    MR_ARRAY_OF_LISTS,
    MR_ARRAY_OF_MAPS, /* Its child is of structs, with a key and a value. */
    MR_ARRAY_OF_STRUCTS,
} mr_array_kind;

typedef struct mr_draft_array mr_draft_array;
struct mr_draft_array {
    const Mr__Column *column;
    mr_bytes name;
    mr_array_kind kind;
    const char *format; /* Of the layout. */
    size_t width;       /* Of each value in `data`; 0 if there is none, or they have offsets. */
    bool has_offsets;
    bool is_uuid;
    size_t list_size; /* If all lists have one; else SIZE_MAX. */
    mr_decimal_type decimal;
    mr_time_type time;
    mr_draft_array *children;
    mr_draft_array **by_name; /* The children, in the order of their names. */
    size_t child_count;

    size_t length;
    mr_buffer validity; /* A byte for each value until it is exported, as booleans in `data` are. */
    mr_buffer offsets, data;

    struct ArrowArray array, **child_arrays; /* What was last exported. */
    const void *buffers[3];
};

/* Borrows the column. A type that cannot be built is MR_BAD_INPUT. Free it even on failure. */
mr_status mr_draft_array_start(mr_draft_array *draft, const Mr__Column *column, mr_error *err);
/* Ends a value whose data or children have been added. */
void mr_draft_array_end_value(mr_draft_array *draft);
/* Adds a null, or if the column can have none, a value for a null parent to hide. */
void mr_draft_array_add_null(mr_draft_array *draft);
/* Drops all values after the first `length`. */
void mr_draft_array_truncate(mr_draft_array *draft, size_t length);
/* The child of that name, or NULL. */
mr_draft_array *mr_draft_array_child(const mr_draft_array *draft, mr_bytes name);
/* Fills in `array`. The draft must then be truncated to nothing before it is added to. */
void mr_draft_array_export(mr_draft_array *draft);
/* Accepts a zeroed one. */
void mr_draft_array_free(mr_draft_array *draft);

static inline bool mr_draft_array_is_nullable(const mr_draft_array *draft) {
    return draft->column->flags & ARROW_FLAG_NULLABLE;
}
