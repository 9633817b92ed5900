/* Finds values in a JSON record by paths such as .a.b[0], in one pass and without building a tree.
 * A zeroed finder has no paths. Call order: (set paths, find any number) any number, free. */
#pragma once

#include "base/buffer.h"
#include "base/nearest.h"

enum { MR_JSON_MAX_STEPS = 16 };

typedef struct {
    mr_bytes name; /* Of an object's member; no value for an array's element. */
    size_t index;
} mr_json_step;

typedef struct {
    mr_json_step steps[MR_JSON_MAX_STEPS];
    size_t length;
    size_t matched; /* How many steps lead to where the parser is. */
    size_t reached; /* The most that ever have. */
} mr_json_path;

typedef struct {
    mr_json_path *paths;
    size_t count;
    mr_nearest *nearest; /* If set, is offered the names met where the first path breaks off. */
    struct yajl_handle_t *parser;

    /* The record in hand. */
    mr_bytes record;
    mr_bytes *found;
    mr_buffer *room;
    size_t depth, roots;
    struct {
        bool is_array;
        size_t elements;
    } open[MR_JSON_MAX_STEPS + 1];
} mr_json_finder;

/* Borrows the texts. A malformed path is MR_BAD_INPUT. */
mr_status mr_json_set_paths(mr_json_finder *finder, const char *const *texts, size_t count,
                            mr_error *err);
/* Gives each path's value: a string decoded, null as empty, anything else as it is written, and no
 * value if it is missing. The values point into the record or `room`. A record that is neither
 * JSON nor blank is MR_APP_FAILED. */
mr_status mr_json_find(mr_json_finder *finder, mr_bytes record, mr_buffer *room, mr_bytes *out,
                       mr_error *err);
void mr_json_finder_free(mr_json_finder *finder);
