/* `millrace worker`, whether a user, a launcher or `millrace run` starts it. */
#pragma once

#include "cli/options.h"

mr_status mr_cli_worker(mr_arguments *arguments, mr_error *err);

/* Checks a coordinator's address, and that it comes with a secret file just if it is TCP. */
mr_status mr_check_address(const char *address, const char *secret_file, mr_error *err);
