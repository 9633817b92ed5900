/* Finds where a large CSV file can be cut, with a task for each range and no guessing.
 *
 * Just after an LF, a reader is either at a row's start or inside quotes. A range is scanned from
 * its first LF in both ways, and each way gives a cut and the way that the next range starts. The
 * file starts with a row, so a walk over the ranges then picks the right cut from each. The wrong
 * way costs little: it proves malformed at about the first quote. */
#pragma once

#include "format/unpack.h"

/* How a range starts or ends. The first two are places in Unpacked.ways. */
typedef enum { MR_AT_ROW, MR_IN_QUOTES, MR_PAST_FAULT } mr_range_edge;

/* Whether a file's cuts can be found in this way. */
bool mr_input_is_cut_by_ranges(const mr_input_file *input, const mr_format_spec *format);

/* Fills in both ways of the range. Neither fails for a malformed row, which its map will name. */
mr_status mr_scan_range(const mr_input_file *input, const mr_unpack_rules *rules, uint64_t offset,
                        uint64_t length, Mr__RangeScan ways[2], mr_error *err);

/* Adds the cut of the file's next range, which starts at *edge, and moves that to its end. */
void mr_input_take_range(mr_input_file *input, const mr_unpacked *range, mr_range_edge *edge);
