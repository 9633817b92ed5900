/* Gives records of any format as code with types gets them: see base/typed_marks.h. Rows become
 * objects of strings, and computed columns numbers. Binary columns and a WARC body become bytes.
 * Call order: (start, convert any number) any number, free. */
#pragma once

#include "format/fields.h"
#include "format/reader.h"

/* What the converted records are. */
typedef enum {
    MR_TYPED_AS_LINE,  /* Text, as it is. */
    MR_TYPED_AS_BYTES, /* Bytes, as they are. */
    MR_TYPED_AS_JSON,  /* JSON that has no marks. */
    MR_TYPED_AS_MARKED /* Typed JSON. */
} mr_typed_form;

/* Start it zeroed. */
typedef struct {
    mr_typed_form form;
    bool is_verbatim; /* Converting changes no record, so it may be left out. */

    /* The rest is private. */
    mr_format_spec format;
    const mr_strings *columns;
    bool has_totals;
    mr_field_finder finder;
    mr_cell_list row;
    mr_schema *types; /* Of the objects, if some values must be changed for them. */
    mr_buffer text, changed, decoded;
} mr_typed_input;

/* Turns to the file that a reader has just opened, and borrows the arguments. `columns` is NULL, or
 * the only fields that are wanted, which become an object, and which the reader is told. One that
 * the file lacks is an error. */
mr_status mr_typed_input_start(mr_typed_input *input, mr_reader *reader, const mr_strings *columns,
                               mr_error *err);
/* Likewise, for all of records that have this shape, which may be NULL for lines. */
void mr_typed_input_start_shape(mr_typed_input *input, const mr_shape *shape, bool has_totals);
/* Converts a record that mr_chunk_take gave, and lends the result until the next call. A bad record
 * is MR_APP_FAILED. */
mr_status mr_typed_input_convert(mr_typed_input *input, mr_bytes record, mr_bytes *out,
                                 mr_error *err);
/* As that, but appends the record as one line of typed JSON, whatever the form. */
mr_status mr_typed_input_append(mr_typed_input *input, mr_bytes record, mr_buffer *out,
                                mr_error *err);
/* Accepts a zeroed one. */
void mr_typed_input_free(mr_typed_input *input);
