/* Copies to disk an input that its server sends only as a whole. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Writes the file to `input->copy`, less any compression that was added on the way, and takes the
 * copy's snapshot and digest. */
mr_status mr_input_download(mr_input_file *input, mr_error *err);
