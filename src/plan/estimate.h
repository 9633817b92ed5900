/* How large compressed inputs really are, told without decoding them whole. */
#pragma once

#include "format/inputs.h"

/* Estimates each file's `decoded_size`, from its first bytes unless there are very many. Sniffs
 * those bytes too, and gives the most memory that decompressing a file was seen to need, with a
 * margin if the job's `memory` can spare one. */
uint64_t mr_inputs_estimate(mr_inputs *inputs, const mr_format_spec *format, uint64_t memory);
