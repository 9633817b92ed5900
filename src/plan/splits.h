/* Divides the input among map tasks: a large file is cut into byte ranges, and small neighbours
 * are packed together. */
#pragma once

#include "format/inputs.h"

/* A split, compactly: the files are a range of the listing. */
typedef struct {
    uint32_t first_file, file_count;
    uint64_t offset, length;
} mr_split_plan;

typedef struct {
    mr_split_plan *items;
    size_t count;
} mr_splits;

typedef struct {
    uint64_t size;
    bool whole_files; /* Never cut a file, unless it is framed. */
    uint64_t
        pack_size; /* The most for files that are packed together; 1 for no packs, 0 for `size`. */
    const mr_format_spec
        *format;       /* If set, a file that it cannot divide is cut only at its `cuts`. */
    bool whole_blocks; /* A file that is divided by blocks is not cut. It needs `format`. */
} mr_split_rules;

/* Their size as packing counts it, with an allowance for opening each file. */
uint64_t mr_inputs_work(const mr_inputs *inputs);
/* Large enough to fold well, small enough that every slot gets a few. A slow mapper gets more. */
uint64_t mr_default_split_size(const mr_inputs *inputs, uint32_t slots, bool slow_mapper);

/* There is always at least one split. The caller frees out->items, even on failure. */
mr_status mr_splits_plan(const mr_inputs *inputs, mr_split_rules rules, mr_splits *out,
                         mr_error *err);

/* The split as a task takes it. It borrows from `inputs`; the caller frees its `files` array. */
mr_split mr_split_expand(const mr_inputs *inputs, const mr_split_plan *plan);
/* Likewise for a sample, with a window for each file, which it borrows. `windows` may be NULL. */
mr_split mr_split_of_windows(const mr_inputs *inputs, const mr_split_plan *plan,
                             Mr__Window **windows);
