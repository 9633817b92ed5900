/* What every program's main() does around its work. */
#pragma once

#include "base/file.h"

/* Puts the process in a known state, runs `body`, prints its error and returns the exit status. */
int mr_program_run(mr_status (*body)(int argc, char **argv, mr_error *err), int argc, char **argv);

/* Moves standard output to *out. Whatever user code prints then goes to standard error, and never
 * into the result. */
mr_status mr_reserve_standard_output(mr_file *out, mr_error *err);
