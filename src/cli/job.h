/* The commands that take a job. Each refuses options that conflict, turns the operands into each
 * step's app and inputs, and hands the settings to the engine, which only reads them. */
#pragma once

#include "cli/options.h"

mr_status mr_cli_run(mr_arguments *arguments, mr_error *err);
mr_status mr_cli_coordinator(mr_arguments *arguments, mr_error *err);
mr_status mr_cli_check(mr_arguments *arguments, mr_error *err);
