/* Guesses where records start in a range of a compressed file, for a format in which only a scan
 * from the file's start could be certain.
 *
 * A little is decoded after an entry, and the format finds a record in that. The map before a cut
 * fails unless its last record ends there, so maps that all succeed have proved every cut. */
#pragma once

#include "format/unpack.h"

/* Gives a cut to an entry of the range for about each split, and to the next range's first. */
mr_status mr_guess_cuts(const mr_input_file *input, const mr_unpack_rules *rules,
                        mr_content_index *range, mr_error *err);
