/* Finds values in a JSON record, in one pass over its tokens and without building a tree. It checks
 * the whole record. Numbers stay as they are written, and may be NaN or Infinity.
 * A zeroed finder has no paths. */
#pragma once

#include "base/nearest.h"
#include "format/cells.h"
#include "format/json_path.h"
#include "format/json_tokens.h"

typedef struct {
    mr_json_path *paths;
    size_t count;
    bool are_members;    /* Each path is just a member's name. */
    mr_nearest *nearest; /* If set, is offered the names met where the first path breaks off. */

    mr_json_tokenizer *tokenizer;
    mr_bytes expected;     /* Lines that have been announced and not yet tokenized. */
    mr_bytes tokenized;    /* The text that `next` has offsets into. */
    const char *passed;    /* The end of the last record. */
    const uint32_t *next;  /* The first token after the last record. */
    const char *backslash; /* The first in `tokenized` after the last record, or its end. */
    mr_buffer closers;     /* The bracket that ends each open value. */
    mr_buffer name;        /* Room for a member's name that has escapes. */
} mr_json_finder;

/* Borrows the texts. A malformed path is MR_BAD_INPUT. */
mr_status mr_json_set_paths(mr_json_finder *finder, const char *const *texts, size_t count,
                            mr_error *err);
/* Takes over a heap array of paths that have been parsed. */
void mr_json_take_paths(mr_json_finder *finder, mr_json_path *paths, size_t count);
/* Says that the next records are likely to be lines of this text, which is faster to tokenize at
 * once. It must stay as it is until the next call, which may give no value. */
void mr_json_expect(mr_json_finder *finder, mr_bytes lines);

/* Gives each path's cell. Decoded strings are appended to `room`, which must already have the
 * capacity for the record once for each path. A record that is neither JSON nor blank is
 * MR_APP_FAILED. */
mr_status mr_json_find(mr_json_finder *finder, mr_bytes record, mr_buffer *room, mr_cell *out,
                       mr_error *err);
/* Lists an object's members or an array's elements; any other value is the only cell. Only members
 * have titles. */
mr_status mr_json_list(mr_json_finder *finder, mr_bytes record, mr_cell_list *out, mr_error *err);
/* Frees what the finder has allocated. */
void mr_json_finder_free(mr_json_finder *finder);
