/* Rewrites records of one shape in another: in its format, and in the order of its titles.
 * Call order: start, convert (any number), free. */
#pragma once

#include "format/fields.h"
#include "format/shape.h"
#include "format/typed/input.h"

typedef struct {
    const mr_format_spec *from;
    mr_bytes *from_titles;
    size_t from_width; /* How many of those there are. */
    mr_row_style to;   /* It owns its array of titles. */
    bool knows_names;  /* `to` was made from this JSON's own names, so they match exactly. */
    size_t *sources;   /* If the columns move, where each of `to` comes from. */

    bool keeps_bytes; /* Set this if typed records become JSON for the Parquet writer. */

    mr_typed_input typed; /* Zeroed unless `to` is typed. */
    mr_buffer unmarked;   /* If `from` is. */
    mr_field_finder finder;
    mr_cell_list row; /* The last record's cells. */
    mr_cell *moved;   /* One for each title of `to`. */
    mr_buffer text;
} mr_converter;

/* Whether two tables have the same titles, in any order. */
bool mr_titles_agree(const mr_shape *a, const mr_shape *b);
/* Whether a record of `from` is one of `to` just as it is. */
bool mr_shapes_agree(const mr_shape *from, const mr_shape *to);

/* Borrows the shapes. If both are tables with titles, those must agree. */
void mr_converter_start(mr_converter *converter, const mr_shape *from, const mr_shape *to);
/* Lends the record's new text, with no ending, until the next call. A value that would be lost is
 * MR_BAD_INPUT. */
mr_status mr_convert_record(mr_converter *converter, mr_bytes record, mr_bytes *out, mr_error *err);
/* Accepts a zeroed converter. */
void mr_converter_free(mr_converter *converter);
