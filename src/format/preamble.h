/* Everything at the start of a text file that is no record, and what it says of the rest. */
#pragma once

#include "format/reader.h"

enum { MR_BOM_SIZE = 3 };

/* Whether even a range that starts far into the file needs its preamble read. */
bool mr_preamble_matters(const mr_reader *reader);
/* Takes the byte order mark, skipped rows and titles off a reader that is at the file's start, and
 * settles its `file_format`. */
mr_status mr_read_preamble(mr_reader *reader, mr_error *err);
