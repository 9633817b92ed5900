/* Cuts one long gzip stream while its maps run.
 *
 * The plan gives each map an equal share of the stored bytes, which takes no reading. A map starts
 * at the cut that the map before it found. It first inflates its share only to find the next cut,
 * so that the next map can start, and then maps the records between the two. */
#pragma once

#include "format/unpack.h"

typedef Mr__LateCut mr_late_cut;

/* Whether a large file can be cut in this way. It may read the file's first bytes. */
bool mr_input_suits_late_cuts(const mr_input_file *input, const mr_format_spec *format);

/* Finds where the file's split of this number ends. `start` is NULL for the first. The same
 * library on the same kind of processor always finds the same cut. The caller frees *out. */
mr_status mr_find_late_cut(const mr_input_file *input, const mr_unpack_rules *rules, uint32_t split,
                           const mr_late_cut *start, mr_late_cut **out, mr_error *err);

/* A split as a reader takes it. It must not be moved. */
typedef struct {
    mr_input_file input;
    mr_content_index index;
    mr_content_entry *entry;
    uint64_t offset, length;
} mr_late_range;

/* Borrows the arguments. `start` is NULL for the first split, and `end` for the last. */
void mr_late_range_init(mr_late_range *range, const mr_input_file *input, uint32_t split,
                        const mr_late_cut *start, const mr_late_cut *end);
