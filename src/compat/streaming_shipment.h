/* The files and archives that are shipped to the folder where a job's commands run. */
#pragma once

#include "compat/streaming_options.h"

typedef struct {
    char *path; /* Tidy. */
    char *name; /* In the commands' folder. */
    bool is_archive;
} mr_shipment_item;

typedef struct {
    const char *working_folder;
    mr_shipment_item *items;
    size_t count;
} mr_shipment;

/* Lists what the options ship. Borrows `working_folder`. Free *out even on failure. */
mr_status mr_shipment_list(const mr_streaming_options *options, const char *working_folder,
                           mr_shipment *out, mr_error *err);
/* Ships a file that a command names by a relative path, if it exists and nothing is in its way.
 * Hadoop's local mode would find it unshipped, so many jobs never learned to ship it. */
void mr_shipment_add_mentioned(mr_shipment *shipment, const char *path);
/* The item that has this name, or NULL. */
const mr_shipment_item *mr_shipment_find(const mr_shipment *shipment, mr_bytes name);
/* Whether a tidy path is an item's name, or leads into an item. */
bool mr_shipment_holds(const mr_shipment *shipment, const char *path);
/* PATH#NAME,... The caller frees it. */
char *mr_shipment_describe(const mr_shipment *shipment);
void mr_shipment_free(mr_shipment *shipment);

/* Fills an empty folder with the items of `owner`, an mr_shipment, and makes them executable. */
mr_status mr_shipment_unload(void *owner, const char *folder, mr_error *err);
