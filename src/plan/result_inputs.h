/* Reads an earlier job's result as its main parts, in the shape that they have. */
#pragma once

#include "format/inputs.h"

/* Goes over the files from `first` on, which one INPUT argument stands for. Gives each main part of
 * a result its `text_shape`, and drops the result's other files unless the argument asks for them.
 * Fails if the argument takes in both `output`, which may be NULL, and another job's result. */
mr_status mr_inputs_recognize_results(mr_inputs *inputs, size_t first, const char *argument,
                                      const char *output, mr_error *err);
