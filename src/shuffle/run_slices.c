/* A mark is a block's place and the start of its first key. Evenly spaced marks, in key order, give
 * the cuts. A cut is no longer than a mark's key, so the two compare as the whole key would. */
#include "shuffle/run_slices.h"

#include "base/memory.h"
#include "shuffle/run_set.h"

#include <stdlib.h>

enum {
    MAX_MARKS = 16384,
    MIN_SLICE_MARKS = 64,
    MARKS_PER_RUN = 4, /* In a slice, which also reads about one mark's worth of each in vain. */
};

typedef struct {
    char *path;
    uint64_t size;
    size_t first_mark, end_mark;
} marked_run;

struct mr_run_slices {
    uint64_t spacing;
    marked_run *runs;
    mr_block_start *marks;
    const mr_block_start **cuts;
    size_t run_count, mark_count, cut_count;
};

static mr_bytes key_of(const mr_block_start *mark) {
    return (mr_bytes){mark->key, mark->key_size};
}

mr_run_slices *mr_run_slices_new(uint64_t total_size) {
    mr_run_slices *self = MR_NEW(mr_run_slices);
    self->spacing = total_size / MAX_MARKS;
    return self;
}

/* The first block needs no mark, so a run of one block costs no memory. */
static mr_status add_marks(mr_run_slices *self, mr_file *file, uint64_t size, mr_error *err) {
    for (uint64_t offset = 0, marked = 0; offset < size;) {
        mr_block_start block;
        MR_TRY(mr_run_peek(file, size, &offset, &block, err));
        if (block.offset <= marked + self->spacing) continue;
        MR_PUSH(self->marks, self->mark_count, block);
        marked = block.offset;
    }
    return MR_OK;
}

mr_status mr_run_slices_add(mr_run_slices *slices, const char *path, uint64_t size, mr_error *err) {
    if (size == 0) return MR_OK;
    const size_t first = slices->mark_count;
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    const mr_status status = add_marks(slices, &file, size, err);
    mr_file_close(&file);
    MR_PUSH(slices->runs, slices->run_count,
            (marked_run){mr_strdup(path), size, first, slices->mark_count});
    return status;
}

static int compare_marks(const void *a, const void *b) {
    return mr_bytes_compare(key_of(*(mr_block_start *const *)a),
                            key_of(*(mr_block_start *const *)b));
}

size_t mr_run_slices_cut(mr_run_slices *slices) {
    const size_t step = MR_MAX(slices->run_count * MARKS_PER_RUN, (size_t)MIN_SLICE_MARKS);
    if (slices->mark_count <= step) return 1;
    const mr_block_start **sorted = mr_alloc(slices->mark_count, sizeof(mr_block_start *));
    for (size_t i = 0; i < slices->mark_count; i++) sorted[i] = &slices->marks[i];
    qsort(sorted, slices->mark_count, sizeof(mr_block_start *), compare_marks);
    size_t count = 0;
    for (size_t i = step; i < slices->mark_count; i += step)
        if (compare_marks(&sorted[count > 0 ? count - 1 : 0], &sorted[i]) < 0)
            sorted[count++] = sorted[i];
    slices->cuts = sorted;
    slices->cut_count = count;
    return count + 1;
}

/* The keys from `low` up to but not including `high`. NULL is no bound. */
typedef struct {
    const mr_block_start *low, *high;
} key_range;

static bool is_below(mr_bytes key, const mr_block_start *cut) {
    return mr_bytes_compare(key, key_of(cut)) < 0;
}

static void add_stretch(const mr_run_slices *self, const marked_run *run, key_range keys,
                        mr_run_set *set) {
    uint64_t start = 0, end = run->size;
    for (size_t i = run->first_mark; i < run->end_mark && end == run->size; i++) {
        const mr_block_start *mark = &self->marks[i];
        if (keys.low && is_below(key_of(mark), keys.low)) start = mark->offset;
        if (keys.high && !is_below(key_of(mark), keys.high)) end = mark->offset;
    }
    mr_run_set_add_range(set, run->path, start, end - start);
}

static mr_status drain_range(mr_iter *merged, key_range keys, mr_sink *sink, mr_error *err) {
    for (mr_batch batch;;) {
        MR_TRY(merged->next(merged, &batch, err));
        if (batch.count == 0) return MR_OK;
        const bool may_end = keys.high && !is_below(batch.records[batch.count - 1].key, keys.high);
        for (const mr_record *at = batch.records; at < batch.records + batch.count; at++) {
            if (keys.low && is_below(at->key, keys.low)) continue;
            keys.low = NULL;
            if (may_end && !is_below(at->key, keys.high)) return MR_OK;
            MR_TRY(sink->put(sink, at->key, at->value, err));
        }
    }
}

mr_status mr_run_slices_drain(const mr_run_slices *slices, size_t slice, mr_arena memory,
                              const char *folder, mr_sink *sink, mr_error *err) {
    assert(slice <= slices->cut_count);
    const key_range keys = {.low = slice > 0 ? slices->cuts[slice - 1] : NULL,
                            .high = slice < slices->cut_count ? slices->cuts[slice] : NULL};
    mr_run_set set = {.folder = folder};
    for (size_t i = 0; i < slices->run_count; i++)
        add_stretch(slices, &slices->runs[i], keys, &set);
    mr_iter *merged = NULL;
    mr_status status = mr_run_set_merge(&set, memory, &merged, err);
    if (status == MR_OK) status = drain_range(merged, keys, sink, err);
    mr_iter_close(merged);
    mr_run_set_free(&set);
    return status;
}

void mr_run_slices_free(mr_run_slices *slices) {
    for (size_t i = 0; i < slices->run_count; i++) free(slices->runs[i].path);
    free(slices->runs);
    free(slices->marks);
    free(slices->cuts);
    free(slices);
}
