/* Cuts runs into slices by key, so that several processes can merge them. The merges of the slices,
 * one after another, are the merge of the runs. The cuts depend on the runs alone.
 * Call order: new, add (any number), cut, drain (any number), free. */
#pragma once

#include "shuffle/run.h"

typedef struct mr_run_slices mr_run_slices;

/* `total_size` is that of all the runs. */
mr_run_slices *mr_run_slices_new(uint64_t total_size);
/* Adds a whole file that holds one run, and reads the start of each of its blocks. */
mr_status mr_run_slices_add(mr_run_slices *slices, const char *path, uint64_t size, mr_error *err);
/* Returns how many slices there are: at least one. */
size_t mr_run_slices_cut(mr_run_slices *slices);
/* Puts one slice's records into `sink`, in order. `memory` and `folder` are as for a run set. */
mr_status mr_run_slices_drain(const mr_run_slices *slices, size_t slice, mr_arena memory,
                              const char *folder, mr_sink *sink, mr_error *err);
void mr_run_slices_free(mr_run_slices *slices);
