/* Reads any format whose records lie end to end in the content, and are measured by its `extent`.
 */
#pragma once

#include "format/format.h"

/* The `open` of such a format. It also reads the byte order mark, skipped rows and header. */
mr_status mr_text_open(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err);
/* The `next` of such a format. */
mr_status mr_text_next(mr_reader *reader, mr_chunk *out, mr_error *err);
