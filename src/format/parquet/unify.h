/* Makes one schema hold the rows of several files. */
#pragma once

#include "format/inputs.h"
#include "format/reader.h"

/* Widens `schema`, which is that of one of the files and came from mr_message_copy, to hold the
 * others' values too. A file that cannot be read, or has other kinds of value, is left to its task.
 */
void mr_schema_unify(mr_schema *schema, const mr_format_spec *format, const mr_inputs *files);
