/* The columns of JSON records that have a schema, as those from Parquet do. They are named as a
 * table's are, by title or by number, and a path may go on into one. */
#pragma once

#include "format/json_path.h"
#include "job/job.h"

/* Counts the columns that a title names, as mr_match_title does. */
size_t mr_schema_match(const mr_schema *schema, mr_bytes title, size_t *column);

/* Reads a FIELD as a path that starts with a column's own name, and borrows from both. A field that
 * leads into no column is MR_BAD_INPUT, naming `file`. The path "." gives a column of SIZE_MAX. */
mr_status mr_schema_resolve(const mr_schema *schema, const char *file, const char *field,
                            mr_json_path *path, size_t *column, mr_error *err);

/* Refuses a file whose columns, in whatever order, are not those of the first file. Their types may
 * differ where the texts of one are also texts of the other, as with integers of two widths. */
mr_status mr_schemas_check(const mr_schema *found, const mr_schema *first, const char *file,
                           mr_error *err);
