/* A record as text: its key, the separator and its value if it has one, and the ending. */
#pragma once

#include "job/record.h"

typedef struct {
    mr_bytes separator, ending;
} mr_line_style;

/* The text of a record in order, for writing a long one without copying it. */
typedef struct {
    mr_bytes pieces[4];
} mr_line_pieces;

/* The size of a record's text. */
MR_HOT_INLINE size_t mr_line_size(const mr_line_style *style, mr_bytes key, mr_bytes value) {
    return key.size + (value.data ? style->separator.size : 0) + value.size + style->ending.size;
}

/* Writes a record's text, for which there must be room. */
MR_HOT_INLINE void mr_line_write(const mr_line_style *style, char *to, mr_bytes key,
                                 mr_bytes value) {
    to = mr_put_bytes(to, key);
    if (value.data) to = mr_put_bytes(mr_put_bytes(to, style->separator), value);
    if (MR_LIKELY(style->ending.size == 1))
        *to = *style->ending.data;
    else
        mr_put_bytes(to, style->ending);
}

/* A separator or an ending, which is nearly always one byte. */
MR_HOT_INLINE char *mr_put_delimiter(char *to, mr_bytes delimiter) {
    if (MR_UNLIKELY(delimiter.size != 1)) return mr_put_bytes(to, delimiter);
    *to = *delimiter.data;
    return to + 1;
}

/* Writes a record of a padded batch, and returns the byte after it. It needs MR_COPY_PADDING bytes
 * more room. */
MR_HOT_INLINE char *mr_line_write_padded(const mr_line_style *style, char *to, mr_record record) {
    to = mr_put_padded(to, record.key);
    if (record.value.data) to = mr_put_padded(mr_put_delimiter(to, style->separator), record.value);
    return mr_put_delimiter(to, style->ending);
}

/* The pieces of a record's text, of which some may be empty. */
static inline mr_line_pieces mr_line_split(const mr_line_style *style, mr_bytes key,
                                           mr_bytes value) {
    return (mr_line_pieces){{key, value.data ? style->separator : value, value, style->ending}};
}
