/* The names that parts are published under: part-00000, or part-00000.gz. */
#pragma once

#include "job/job.h"

/* All as wide as the last, so that their byte order is their order. The caller frees it. */
char *mr_part_name(const mr_job *job, uint32_t part);
bool mr_is_part_name(const char *name);

/* Likewise part-m-00000, for what a map that feeds a shuffle writes to a named output. */
char *mr_map_part_name(const mr_job *job, uint32_t map, uint32_t last_map);
bool mr_is_map_part_name(const char *name);
