/* What every program's main() does around its work. */
#pragma once

#include "base/error.h"

/* Puts the process in a known state, runs `body`, prints its error and returns the exit status. */
int mr_program_run(mr_status (*body)(int argc, char **argv, mr_error *err), int argc, char **argv);
