/* Prints staged parts as one stream, for a job that has no DIR. */
#pragma once

#include "base/file.h"
#include "output/staging.h"

typedef struct {
    const char *staging;
    mr_staged_files parts;
    const mr_shape *shape; /* Any titles that it has are printed first. It may be NULL. */

    /* Keyed parts are merged by key, and then compressed, a slice of the keys at a time. Any others
     * are printed as they are. */
    bool are_keyed;
    mr_codec codec;
    uint32_t processes; /* How many may merge at once. */
    uint64_t memory;    /* For each one's merge. */
    const char *spill_folder;
} mr_printing;

/* Writes the parts to `out`, and leaves it open. It may delete those that it has printed. */
mr_status mr_print_parts(const mr_printing *printing, mr_file *out, mr_error *err);
