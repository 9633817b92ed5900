/* The errors about inputs that every store gives in the same words. */
#pragma once

#include "base/error.h"

/* Says that a file has changed since its snapshot. `how` is a word such as "removed". */
static inline mr_status mr_input_changed(const char *name, const char *how, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT,
                        "%s was %s during the job; run it again once the input has settled", name,
                        how);
}

/* Refuses an INPUT that names DIR. */
static inline mr_status mr_input_is_output(const char *argument, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "the input %s is the output folder; choose another -o",
                        argument);
}
