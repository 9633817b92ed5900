/* Turns a staged file's record into what its store works with. For this folder's own use. */
#pragma once

#include "output/staging.h"
#include "store/store.h"

/* DIR's store, or the local one for a file that is never published. */
const mr_store *mr_staged_store(const mr_destination *to, const mr_staged_file *file);

/* Borrows the ticket, and owns its paths. `path` is NULL if the file has no name. */
mr_draft mr_draft_of(const mr_destination *to, const mr_staged_file *file);
/* Frees the paths of what mr_draft_of returned. */
void mr_draft_free(mr_draft *draft);

/* The folder that a name within DIR lies in. The caller frees it. */
char *mr_folder_of_name(const mr_destination *to, const char *name);

/* The files that have a name, in the order of their names. The caller frees just the array. */
mr_staged_files mr_staged_files_by_name(mr_staged_files files);
/* The file with this name among what mr_staged_files_by_name returned, or NULL. */
const mr_staged_file *mr_staged_files_get(mr_staged_files sorted, const char *name);
