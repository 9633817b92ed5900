/* The three programs of MIT's 6.5840 MapReduce lab, as fronts on the engine. See docs/lab.md. */
#pragma once

#include "base/error.h"

mr_status mr_lab_coordinator(int argc, char **argv, mr_error *err);
mr_status mr_lab_worker(int argc, char **argv, mr_error *err);
mr_status mr_lab_sequential(int argc, char **argv, mr_error *err);
