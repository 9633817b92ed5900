/* Gives a job its code on a machine that lacks some of it, or lacks the folder that it runs in.
 *
 * A mirror is a folder that stands for the root. It holds the files that the coordinator sent, at
 * their paths, and beside them links to whatever else this machine has there. Tasks run in the
 * mirror's working folder, so relative paths lead where they did. */
#pragma once

#include "rpc/cargo.h"

/* Leaves *root NULL if this machine already has it all. Otherwise fetches what `folder` does not
 * hold from before, makes a mirror there, and points the briefing's job at it. The caller removes
 * and frees *root, even on failure. */
mr_status mr_mirror_code(mr_briefing *briefing, mr_link *coordinator, const char *folder,
                         char **root, mr_error *err);
