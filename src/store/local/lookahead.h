/* Takes the snapshots of many files at once, ahead of a listing that wants them one at a time.
 *
 * Child processes start once a listing has proved long, and last until it ends. They give only
 * successes, for regular files: any other path is examined again in its turn. */
#pragma once

#include "store/store.h"

/* Implements mr_store's `look_ahead`. */
void mr_local_look_ahead(char *const *paths, size_t count);
/* As mr_local_take_snapshot, if the file has been examined ahead. Returns whether it has. */
bool mr_local_take_examined(const char *path, mr_snapshot *out, mr_head *head);
