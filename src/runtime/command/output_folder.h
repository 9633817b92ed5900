/* The folder that $MILLRACE_OUTPUT_DIR names for one run of a command. What a trial, a sample or a
 * replay writes there is thrown away. */
#pragma once

#include "runtime/command/environment.h"

typedef struct {
    char *path;          /* Absolute. NULL unless it is open. */
    mr_named_sink *sink; /* Takes its files; NULL if nothing does. */
    mr_role role;
} mr_output_folder;

/* Makes the folder, unless an earlier run of the attempt has. Close it even on failure. */
mr_status mr_output_folder_open(mr_output_folder *folder, const mr_account *account, mr_role role,
                                bool is_trial, mr_error *err);
/* Hands on the files of a run that has ended well. */
mr_status mr_output_folder_collect(mr_output_folder *folder, mr_error *err);
/* Removes it, if nothing takes its files. Accepts a zeroed one. */
void mr_output_folder_close(mr_output_folder *folder);
