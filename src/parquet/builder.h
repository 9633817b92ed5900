/* Turns records, written as values.h says, into Arrow arrays of one schema. A member that is absent
 * is null. Arrow has several layouts for some types, and only the plainest is built: text with
 * 32-bit offsets, lists likewise, and values in place of a dictionary.
 * Call order: new; then any number of add, each batch ended by export; free. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "parquet/arrow.h"
#include "parquet/json_cursor.h"

#include "job/input.pb-c.h"

typedef struct mr_builder mr_builder;

/* Borrows the schema, which is a struct of the columns. Free *out even on failure. */
mr_status mr_builder_new(const Mr__Column *schema, mr_builder **out, mr_error *err);
/* How many columns are built. The values of any others are checked and dropped. */
size_t mr_builder_width(const mr_builder *builder);
/* The types of what is built. *out borrows from the builder, and the caller releases it. */
void mr_builder_layout(const mr_builder *builder, struct ArrowSchema *out);
/* How many bytes a record's arrays may take beyond its text, which matters if few of many columns
 * are filled. */
size_t mr_builder_row_overhead(const mr_builder *builder);
/* A record that does not fit is MR_BAD_INPUT, after which only free is valid. */
mr_status mr_builder_add(mr_builder *builder, mr_bytes record, mr_error *err);
/* For a builder that gets no records: whether it has this column, and the value fits that. Once the
 * answer is no, it must not be asked about the column again. */
bool mr_builder_holds(mr_builder *builder, mr_bytes name, mr_json_cursor value);
/* Lends the records that were added since the last call, until the next call of add. */
void mr_builder_export(mr_builder *builder, struct ArrowArray *out);
/* Accepts NULL. */
void mr_builder_free(mr_builder *builder);
