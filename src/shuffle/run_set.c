#include "shuffle/run_set.h"

#include "base/machine.h"
#include "base/memory.h"
#include "shuffle/merge.h"

#include <stdlib.h>

enum {
    MAX_FAN_IN = 256,
    /* A run's block, its batch, and the pages of a large record that a comparison may touch. */
    MEMORY_PER_RUN = 4 * MR_RUN_BLOCK_SIZE,
};

typedef struct mr_stored_run {
    char *path; /* NULL for a range of the spill file. */
    mr_file file;
    uint64_t offset, size;
} stored_run;

void mr_run_set_add_range(mr_run_set *set, const char *path, uint64_t offset, uint64_t size) {
    MR_PUSH(set->runs, set->count,
            (stored_run){.path = mr_strdup(path), .offset = offset, .size = size});
}

/* Writes the records of `sorted`, or else `single`, at the end of the spill file. */
static mr_status write_run(mr_run_set *set, mr_iter *sorted, const mr_record *single,
                           mr_arena memory, stored_run *out, mr_error *err) {
    if (!set->spill_file.path) MR_TRY(mr_file_open_temporary(&set->spill_file, set->folder, err));
    mr_arena buffer = mr_arena_take(&memory, MR_SPILL_MEMORY - MR_RUN_BLOCK_SIZE);
    mr_writer file = mr_writer_start(&set->spill_file, buffer);
    mr_run_writer run = mr_run_writer_start(&file, &memory);
    assert(sorted || single);
    MR_TRY(sorted ? mr_iter_drain(sorted, &run.sink, err)
                  : run.sink.put(&run.sink, single->key, single->value, err));
    MR_TRY(mr_run_writer_flush(&run, err));
    *out = (stored_run){.offset = set->spill_size, .size = file.written};
    set->spill_size += file.written;
    return MR_OK;
}

mr_status mr_run_set_spill(mr_run_set *set, mr_iter *sorted, mr_arena memory, mr_error *err) {
    stored_run run;
    MR_TRY(write_run(set, sorted, NULL, memory, &run, err));
    MR_PUSH(set->runs, set->count, run);
    return MR_OK;
}

mr_status mr_run_set_spill_record(mr_run_set *set, mr_record record, mr_arena memory,
                                  mr_error *err) {
    stored_run run;
    MR_TRY(write_run(set, NULL, &record, memory, &run, err));
    MR_PUSH(set->runs, set->count, run);
    return MR_OK;
}

static mr_status open_merge(mr_run_set *set, stored_run *runs, size_t count, mr_arena memory,
                            mr_iter **out, mr_error *err) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].path) MR_TRY(mr_file_open(&runs[i].file, runs[i].path, O_RDONLY, err));
    mr_iter *readers[MAX_FAN_IN];
    for (size_t i = 0; i < count; i++)
        readers[i] = mr_run_reader_open(runs[i].path ? &runs[i].file : &set->spill_file,
                                        runs[i].offset, runs[i].size, &memory);
    *out = mr_merge_open(readers, count);
    return MR_OK;
}

static void forget(stored_run *run) {
    mr_file_close(&run->file);
    free(run->path);
}

/* Replaces `count` adjacent runs with their merge. */
static mr_status merge_adjacent(mr_run_set *set, size_t first, size_t count, mr_arena memory,
                                mr_error *err) {
    stored_run *runs = set->runs + first, merged;
    mr_arena for_writing = mr_arena_take(&memory, MR_SPILL_MEMORY);
    mr_iter *merge;
    MR_TRY(open_merge(set, runs, count, memory, &merge, err));
    mr_status status = write_run(set, merge, NULL, for_writing, &merged, err);
    mr_iter_close(merge);
    if (status != MR_OK) return status;
    for (size_t i = 0; i < count; i++) {
        if (!runs[i].path) /* Gives the space back, where the file system can. */
            fallocate(set->spill_file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (off_t)runs[i].offset, (off_t)runs[i].size);
        forget(&runs[i]);
    }
    runs[0] = merged;
    memmove(runs + 1, runs + count, (set->count - first - count) * sizeof *runs);
    set->count -= count - 1;
    return MR_OK;
}

mr_status mr_run_set_merge(mr_run_set *set, mr_arena memory, mr_iter **out, mr_error *err) {
    size_t fan_in = MR_MIN((memory.size - MR_SPILL_MEMORY) / MEMORY_PER_RUN, (size_t)MAX_FAN_IN);
    if (set->count > 0 && set->runs[0].path) fan_in = MR_MIN(fan_in, mr_spare_descriptors());
    assert(fan_in >= 2);
    /* Passes sweep left to right, and stop as soon as one last merge can take what is left. */
    for (size_t first = 0; set->count > fan_in; first++) {
        if (first + 2 > set->count) first = 0;
        size_t count = MR_MIN(MR_MIN(fan_in, set->count - fan_in + 1), set->count - first);
        MR_TRY(merge_adjacent(set, first, count, memory, err));
    }
    return open_merge(set, set->runs, set->count, memory, out, err);
}

void mr_run_set_free(mr_run_set *set) {
    for (size_t i = 0; i < set->count; i++) forget(&set->runs[i]);
    free(set->runs);
    mr_file_close(&set->spill_file);
    *set = (mr_run_set){.folder = set->folder};
}
