/* The folders that a walk is inside. A link that leads to one of them closes a loop. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* One for each level, on the walk's stack. */
typedef struct mr_ancestry {
    const struct stat *folder;
    const struct mr_ancestry *parent; /* NULL at the top. */
} mr_ancestry;

/* Whether the walk is already inside this folder. Accepts NULL. */
static inline bool mr_ancestry_holds(const mr_ancestry *level, const struct stat *folder) {
    for (; level; level = level->parent)
        if (level->folder->st_dev == folder->st_dev && level->folder->st_ino == folder->st_ino)
            return true;
    return false;
}
