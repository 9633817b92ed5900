/* Turns the JSON of typed columns, as parquet/values.h has it, into typed JSON. Binary becomes
 * bytes, and a decimal that a float cannot hold becomes a string of its digits. */
#pragma once

#include "format/format.h"

/* Appends bytes as a marked string. */
void mr_typed_append_bytes(mr_bytes bytes, mr_buffer *out);
/* Whether any value of this type is changed. */
bool mr_typed_changes_column(const mr_schema *column);
/* Appends a value of this type. `room` is for its own use. */
void mr_typed_append_column(mr_bytes json, const mr_schema *column, mr_buffer *room,
                            mr_buffer *out);
/* Whether a member of JSON in this format is bytes, as mr_write_json_bytes writes them. */
bool mr_is_byte_field(const mr_format_spec *format, mr_bytes name);
