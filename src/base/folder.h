/* Folders and paths. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Makes the folder and its missing parents, as `mkdir -p` does. */
mr_status mr_make_folder(const char *path, mr_error *err);
/* Makes the folder's entries durable. */
mr_status mr_sync_folder(const char *path, mr_error *err);
/* The names in a folder, in byte order. Free them with mr_strings_free. */
mr_status mr_list_folder(const char *path, char ***names, size_t *count, mr_error *err);
/* The paths of what a folder holds, likewise; none if it cannot be listed. */
mr_strings mr_folder_children(const char *folder);
/* Removes what it can, and follows no link. Safe in a signal handler. */
void mr_remove_tree(const char *path);

bool mr_exists(const char *path);
/* By their text, for paths without dots. A folder is under itself. */
bool mr_path_is_under(const char *path, const char *folder);
/* TMPDIR, or /tmp. */
const char *mr_temporary_folder(void);
/* The caller frees these. */
char *mr_path_join(const char *folder, const char *name);
/* Resolves no link, so the path need not exist. */
char *mr_path_from(const char *working_folder, const char *path);
/* Likewise, with each . and .. worked out. The root is empty. */
char *mr_path_without_dots(const char *working_folder, const char *path);
/* Where PATH has a program; NULL if nowhere. */
char *mr_find_program(const char *name);
