/* What the records of an input or of a step are: see Shape in input.proto. */
#pragma once

#include "format/inputs.h"
#include "format/reader.h"

/* Lines or pairs, of which no more is known. */
extern const mr_shape mr_plain_shape;

/* The shape of records that are read in this format, under this row of titles, which may be empty.
 * `records` is the first of them, or none. The caller frees it with mr_message_free. */
mr_shape *mr_shape_new(const mr_format_spec *format, mr_bytes title_row, mr_chunk records);
/* The shape of the typed records that code makes of an input. The caller frees it likewise. */
mr_shape *mr_shape_of_typed(const mr_shape *input);
/* The shape of the rows that are written in a style. The caller frees *out likewise. */
mr_status mr_shape_of_rows(const mr_row_style *style, mr_shape **out, mr_error *err);

/* As mr_shape_new, for the records as a job's code gets them, which for commands and C jobs may be
 * JSON. */
mr_shape *mr_shape_for_code(const mr_job *job, const mr_format_spec *format, mr_bytes title_row,
                            mr_chunk records);
/* Whether a job's code gets records of this format as JSON Lines, or typed ones as text. */
bool mr_code_gets_views(const mr_job *job, const mr_format_spec *format);

/* The format in which to cut a shape's records, which for lines and pairs is at tabs. */
const mr_format_spec *mr_shape_format(const mr_shape *shape);
/* Whether its records are typed JSON. Accepts NULL. */
static inline bool mr_shape_is_typed(const mr_shape *shape) {
    return shape && shape->format && shape->format->is_typed;
}
/* A shape's titles, which it lends. The caller frees the array. */
mr_bytes *mr_shape_titles(const mr_shape *shape);

/* Whether any of the files is a step's part with fields as Format.quotes_breaks has them. */
bool mr_inputs_have_quoted_keys(const mr_inputs *inputs);

/* The format of the first file whose reader makes its records from typed columns, or NULL. */
const mr_format *mr_inputs_schema_format(const mr_inputs *inputs, const mr_format_spec *format);

/* The row that heads a shape's parts, or empty. Accepts NULL. */
static inline mr_bytes mr_shape_title_row(const mr_shape *shape) {
    return shape ? mr_from_binary(shape->title_row) : mr_str("");
}

/* Whether such a row heads them. Accepts NULL. */
static inline bool mr_shape_has_title_row(const mr_shape *shape) {
    return mr_shape_title_row(shape).size > 0;
}

/* Whether a shape says more of its records than that they are lines or pairs. Accepts NULL. */
static inline bool mr_shape_is_known(const mr_shape *shape) {
    return shape && (shape->format || mr_shape_has_title_row(shape));
}

/* The shape that a file came with, or NULL if it is no step's or result's part. */
static inline const mr_shape *mr_input_shape(const mr_input_file *file) {
    return file->shape ? file->shape : file->text_shape;
}

/* For a later stage of an app, whose first file is `first`: a copy of the shape that the step's own
 * input had. Else NULL. */
static inline mr_shape *mr_shape_of_step_input(const mr_input_file *first, uint32_t app_stage) {
    const mr_shape *shape = first && app_stage > 0 ? mr_input_shape(first) : NULL;
    return shape && shape->origin ? mr_message_copy(shape->origin) : NULL;
}
