/* Gives a job its code on a machine that lacks some of it, or lacks the folder that it runs in.
 *
 * A mirror is a folder that stands for the root. It holds the files that the coordinator sent, at
 * their paths, and beside them links to whatever else this machine has there. Tasks run in the
 * mirror's working folder, so relative paths lead where they did.
 * Call order, for each stage: choose, find_missing until nothing is, build. Then remove. */
#pragma once

#include "rpc/code_file.h"

/* A zeroed one is empty. */
typedef struct {
    char *folder;      /* Holds the mirror, and the copies of the files under mr_code_file_name. */
    bool *holds;       /* By file of the setup: whether it goes in the mirror. */
    char *root;        /* NULL while no stage has needed a mirror. */
    uint64_t contents; /* A hash of what is under the root, so that a later stage can keep it. */
} mr_mirror;

/* Decides which of a stage's files cannot be used where this machine has them. */
void mr_mirror_choose(mr_mirror *mirror, const mr_stage_setup *setup, const char *folder);
/* Finds the first of those, from *index on, of which the folder has no copy. Returns the path that
 * the copy is to have, which the caller frees; or NULL if none is missing. */
char *mr_mirror_find_missing(const mr_mirror *mirror, const mr_stage_setup *setup, uint32_t *index);
/* Makes a mirror if the stage needs one, and points the setup's job at it. */
mr_status mr_mirror_build(mr_mirror *mirror, mr_stage_setup *setup, mr_error *err);
/* Removes the mirror, but not the copies, and leaves it empty. */
void mr_mirror_remove(mr_mirror *mirror);
