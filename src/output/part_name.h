/* The names that parts are published under, within DIR:
 *
 *     part-00000.gz                 a main part, here compressed
 *     part-00000.csv.gz             likewise, under --output-format
 *     NAME/part-00000               a part of a named output
 *     NAME/part-m-00000             from a map that feeds a shuffle
 *     NAME/part-r00002-00000        from the second round of a step that repeats
 *     NAME/part-r00002-m-00000 */
#pragma once

#include "job/job.h"

/* What the name of every part starts with, within its folder. */
#define MR_PART_PREFIX "part-"
/* The empty file whose presence says that DIR holds a whole result. */
#define MR_SUCCESS_NAME "_SUCCESS"

typedef struct {
    const char *output; /* Its folder within DIR, or NULL or empty for none. */
    uint32_t round;     /* From 1, or 0 for none. */
    bool from_map;      /* It is from a map that feeds a shuffle. */
    uint32_t number, last;
    Mr__Framing format; /* It gives a suffix, unless it is MR__FRAMING__AS_APP. */
    mr_codec codec;
} mr_part_id;

/* Every number is as wide as the last, so that byte order is their order. The caller frees it. */
char *mr_part_name_of(mr_part_id id);
/* Whether a name is that of a main part. */
bool mr_is_part_name(const char *name);
/* Whether a path within DIR is that of a main part or of a named output's. */
bool mr_is_part_path(const char *path);
/* Whether a file may be published under this path: it stays within DIR, holds no line end, and is
 * none of those that millrace keeps for itself. */
bool mr_is_result_path(const char *path);
