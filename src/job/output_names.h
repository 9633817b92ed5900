/* The names of a job's named outputs. Each becomes a folder and part of a variable's name. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"

enum { MR_MAX_OUTPUTS = 32, MR_MAX_OUTPUT_NAME = 64 };

/* A command finds an output's path in this variable, with the name at its end. */
#define MR_OUTPUT_VARIABLE "MILLRACE_OUTPUT_"
/* Names the folder for a command's own files, unless a named output is called "dir". */
#define MR_OUTPUT_DIR_VARIABLE MR_OUTPUT_VARIABLE "DIR"

/* A letter, and then letters, digits and underscores. */
bool mr_is_output_name(mr_bytes name);
/* Cuts up "a,b,c", or NULL. Free the result with mr_strings_free. */
mr_strings mr_output_names_split(const char *list);
/* Refuses names that are not plain words, are repeated, or are too many. */
mr_status mr_output_names_check(const mr_job *job, mr_error *err);
/* Says that `name` is not one of the job's, and which ones `declarer` has declared. */
mr_status mr_output_name_refuse(const mr_job *job, mr_bytes name, const char *declarer,
                                mr_status code, mr_error *err);
