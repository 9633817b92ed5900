/* The files and archives that are shipped to the folder where a job's commands run. */
#pragma once

#include "compat/streaming_options.h"

typedef struct {
    char *path; /* Tidy. */
    char *name; /* In the commands' folder. */
    bool is_archive;
} mr_cargo_item;

typedef struct {
    const char *working_folder;
    mr_cargo_item *items;
    size_t count;
} mr_cargo;

/* Lists what the options ship. Borrows `working_folder`. Free *out even on failure. */
mr_status mr_cargo_list(const mr_streaming_options *options, const char *working_folder,
                        mr_cargo *out, mr_error *err);
/* Ships a file that a command names by a relative path, if it exists and nothing is in its way.
 * Hadoop's local mode would find it unshipped, so many jobs never learned to ship it. */
void mr_cargo_add_mentioned(mr_cargo *cargo, const char *path);
/* The item that has this name, or NULL. */
const mr_cargo_item *mr_cargo_find(const mr_cargo *cargo, mr_bytes name);
/* Whether a tidy path is an item's name, or leads into an item. */
bool mr_cargo_holds(const mr_cargo *cargo, const char *path);
/* PATH#NAME,... The caller frees it. */
char *mr_cargo_describe(const mr_cargo *cargo);
void mr_cargo_free(mr_cargo *cargo);

/* Fills an empty folder with the items of `owner`, an mr_cargo, and makes them executable. */
mr_status mr_cargo_unload(void *owner, const char *folder, mr_error *err);
