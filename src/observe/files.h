/* What a file is, as far as code that reads it goes. Workers and the coordinator must agree. */
#pragma once

#include "job/job.h"

typedef Mr__Dependency mr_dependency;
typedef Mr__Dependencies mr_dependencies;

/* The digests that are not of a file's content. */
enum {
    MR_FILE_ABSENT,
    MR_FILE_FOLDER,
    MR_FILE_SPECIAL,
    MR_FILE_UNSETTLED, /* It changed while a task used it, so nothing matches this. */
};

/* A larger file is data, and is known by its size and time. */
enum { MR_MAX_DIGESTED_SIZE = 16 * MR_MIB };

/* Digests, each kept while its file's stamp stays the same. A zeroed one is empty. */
typedef struct {
    void *tree;
} mr_file_digests;

/* The digest of what is at `path` now. Sets *stamp, unless that is NULL, as mr_path_stamp does.
 * If `digests` is NULL no file is read, and its stamp stands for it. */
uint64_t mr_file_digest(mr_file_digests *digests, const char *path, uint64_t *stamp);
/* The digest of what PATH resolves a program's name to now. */
uint64_t mr_program_digest(mr_file_digests *digests, const char *name);
/* What a file's digest misses, and only one machine can compare: where the links in its path lead,
 * since a program may go on from there, and when a large file of the user's last changed. */
uint64_t mr_route_digest(const char *path);
/* Leaves it empty. */
void mr_file_digests_free(mr_file_digests *digests);

/* Whether a file comes with the operating system. */
bool mr_is_system_file(const char *path);
/* Whether a file is neither the system's nor that of an installed package. */
bool mr_is_users_file(const char *path);
