/* Takes the marks off records of typed JSON: see base/typed_marks.h. A failure is MR_BAD_INPUT. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "base/typed_marks.h"

/* Lends a record as a line of text, with no ending: a pair with a tab between, a string as it is,
 * an object as JSON. One that would not be read back as that one record fails. The line lies in the
 * record or in `room`, whose content is replaced. */
mr_status mr_typed_to_line(mr_bytes record, mr_buffer *room, mr_bytes *out, mr_error *err);

/* Lends a record as plain JSON likewise. Bytes become base64, unless they are to keep their mark,
 * which the Parquet writer knows. */
mr_bytes mr_typed_to_json(mr_bytes record, bool keeps_bytes, mr_buffer *room);

/* Turns the surrogates that stand for bytes back into those, in decoded text from `start` on. Any
 * other surrogate fails. */
mr_status mr_typed_restore_bytes(mr_buffer *text, size_t start, mr_error *err);

/* Whether a record stands for one that is no dict. */
static inline bool mr_typed_is_wrapped(mr_bytes record) {
    return mr_bytes_start_with(record, mr_str(MR_TYPED_WRAPPER));
}
