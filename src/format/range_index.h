/* Indexes a large file of many blocks, frames or members, with a task for each range of its stored
 * bytes.
 *
 * A task lists them from the first that it finds in its range to the first that starts after it. It
 * decodes bzip2 and zstd for that, but takes the sizes that gzip and xz state on trust, for the
 * maps to check. A walk over the ranges then takes each that starts where the last ended. If the
 * walk does not reach the file's end, as with damage or one long frame, the file has no index. */
#pragma once

#include "format/unpack.h"

/* Returns whether a file can be indexed in this way, and if so settles its `needs_scan`, which
 * spares each task a look at its head. It may read the file's first megabytes. */
bool mr_input_prepare_ranges(mr_input_file *input, const mr_format_spec *format, bool may_guess);

/* The range is a share of the file's weight. *out is NULL if nothing in it could be decoded, and
 * the caller frees it. Its offsets count from its first entry. Unless the file ends first, its last
 * entry is where the next range should start. */
mr_status mr_index_range(const mr_input_file *input, const mr_unpack_rules *rules, uint64_t offset,
                         uint64_t length, mr_content_index **out, mr_error *err);

/* The walk. Start with a zeroed one. Call order: add each range in order, finish. */
typedef struct {
    mr_content_index *index; /* So far. Its last entry is where the next range should start. */
    bool has_ended;
} mr_index_walk;

/* `range` may be NULL. */
void mr_index_walk_add(mr_index_walk *walk, const mr_input_file *input, bool is_first,
                       const mr_content_index *range);
/* Gives the input its index and cuts, if the walk is whole, and leaves the walk zeroed. Returns
 * false if it has no cuts, and an index without guesses might give it some. */
bool mr_index_walk_finish(mr_index_walk *walk, mr_input_file *input, uint64_t split_size);
