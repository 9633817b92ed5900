#include "plan/sampling.h"

#include "base/memory.h"
#include "format/entered.h"
#include "format/format.h"

#include <stdlib.h>

enum {
    WINDOW_SIZE = 2 * MR_KIB,
    MIN_WINDOWS = 256,
    WINDOWS_PER_BUCKET = 4, /* In input that is already sorted, a window is as good as one key. */
    MAX_WINDOWS = 1 << 15,
    MIN_WINDOWS_PER_TASK = 1024,
    MAX_TASKS_PER_INPUT = 4,
    MIN_KEYS_PER_TASK = 1024, /* Fewer would blur the merge of inputs that differ. */
};

/* Finds the file that holds a position in the input, given where each file ends. */
static size_t file_at(const uint64_t *ends, size_t count, uint64_t position) {
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ends[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The most that is decoded only to reach a window. */
enum { MAX_SKIPPED_SIZE = 512 * MR_KIB };

/* The start of a window at about `offset`, where the file allows one. */
static uint64_t window_start(const mr_input_file *file, const mr_format_spec *format,
                             uint64_t offset) {
    /* Rounded, so that a file of one short line is sampled too. */
    if (mr_input_is_divisible(file, format)) return offset - offset % WINDOW_SIZE;
    const mr_content_index *index = file->content_index;
    if (index && index->is_cut_anywhere) {
        const size_t passed = mr_entries_up_to(index, offset);
        const uint64_t entry = passed > 0 ? index->entries[passed - 1]->offset : 0;
        if (offset - entry < MAX_SKIPPED_SIZE) return offset;
        return entry + MR_ENTRY_MARGIN + (offset - entry) % MAX_SKIPPED_SIZE;
    }
    uint64_t start = 0;
    for (size_t i = 0; i < file->n_cuts && file->cuts[i] <= offset; i++) start = file->cuts[i];
    return start;
}

/* The files of one of the app's inputs. */
typedef struct {
    mr_inputs files;
    const mr_format_spec *format;
    uint64_t *ends; /* Of each file, within the input. */
    bool *has_first_window;
} sampled_input;

/* Windows step through the input by the golden ratio, which spreads them evenly however early a
 * task's sample fills. */
static void add_task(mr_sampling *self, const sampled_input *input, uint64_t first, uint64_t end) {
    const uint64_t total = input->ends[input->files.count - 1];
    mr_split_plan split = {.first_file = (uint32_t)self->files.count};
    for (uint64_t i = first; i < end; i++) {
        uint64_t position = (uint64_t)((__uint128_t)(i * 0x9e3779b97f4a7c15) * total >> 64);
        size_t index = file_at(input->ends, input->files.count, position);
        const mr_input_file *file = &input->files.files[index];
        uint64_t start = input->ends[index] - mr_input_weight(file);
        uint64_t offset = window_start(file, input->format, position - start);
        if (offset == 0 && input->has_first_window[index]) continue;
        input->has_first_window[index] |= offset == 0;
        size_t count = self->files.count;
        MR_PUSH(self->windows, count, offset);
        MR_PUSH(self->files.files, self->files.count, *file);
        split.file_count++;
        split.length += self->window_size;
    }
    if (split.file_count > 0) MR_PUSH(self->splits.items, self->splits.count, split);
}

static void add_input(mr_sampling *self, mr_inputs files, const mr_format_spec *format,
                      uint64_t windows) {
    sampled_input input = {.files = files,
                           .format = format,
                           .ends = mr_alloc(files.count, sizeof(uint64_t)),
                           .has_first_window = mr_alloc(files.count, sizeof(bool))};
    uint64_t total = 0;
    for (size_t i = 0; i < files.count; i++) {
        total += mr_input_weight(&files.files[i]);
        input.ends[i] = total;
    }
    windows = MR_MIN(windows, mr_divide_up(total, self->window_size));
    uint64_t tasks = MR_CLAMP(windows / MIN_WINDOWS_PER_TASK, 1, MAX_TASKS_PER_INPUT);
    for (uint64_t task = 0; task < tasks; task++)
        add_task(self, &input, windows * task / tasks, windows * (task + 1) / tasks);
    free(input.has_first_window);
    free(input.ends);
}

void mr_sampling_plan(mr_sampling *sampling, const mr_inputs *inputs, const mr_format_spec *format,
                      uint32_t buckets) {
    const uint64_t total = mr_inputs_size(inputs);
    uint64_t windows = MR_CLAMP((uint64_t)WINDOWS_PER_BUCKET * buckets, MIN_WINDOWS, MAX_WINDOWS);
    /* In a remote store each window takes a request, so they are fewer and wider. */
    uint64_t widening = mr_inputs_store(inputs)->makes_requests ? windows / MIN_WINDOWS : 1;
    windows /= widening;
    *sampling = (mr_sampling){.buckets = buckets,
                              .window_size = widening * WINDOW_SIZE,
                              .keys_per_task =
                                  buckets * (uint32_t)mr_divide_up(MIN_KEYS_PER_TASK, buckets)};
    for (size_t first = 0; total > 0 && first < inputs->count;) {
        mr_inputs files = mr_inputs_numbered(inputs, inputs->files[first].input);
        double share = (double)mr_inputs_size(&files) / (double)total;
        add_input(sampling, files, format, MR_MAX((uint64_t)(share * (double)windows), 1));
        first += files.count;
    }
    mr_inputs_release_pages(inputs);
}

/* A key, and how many sampled keys it stands for, times keys_per_task. */
typedef struct {
    mr_bytes key;
    uint64_t weight;
} weighted_key;

static int compare_keys(const void *left, const void *right) {
    return mr_bytes_compare(((const weighted_key *)left)->key, ((const weighted_key *)right)->key);
}

static void add_boundary(mr_sampling *self, mr_bytes key) {
    char *copy = mr_alloc(key.size + 1, 1);
    memcpy(copy, key.data, key.size);
    MR_PUSH(self->boundaries, self->boundary_count, mr_to_binary((mr_bytes){copy, key.size}));
}

void mr_sampling_merge(mr_sampling *sampling, mr_task_result *const *results) {
    weighted_key *keys = NULL;
    size_t count = 0;
    uint64_t total = 0;
    for (size_t task = 0; task < sampling->splits.count; task++) {
        const mr_key_sample *sample = results[task] ? results[task]->sample : NULL;
        for (size_t i = 0; sample && i < sample->n_keys; i++) {
            MR_PUSH(keys, count, (weighted_key){mr_from_binary(sample->keys[i]), sample->out_of});
            total += sample->out_of;
        }
    }
    if (count == 0) return;
    qsort(keys, count, sizeof *keys, compare_keys);
    size_t at = 0;
    uint64_t below = 0;
    for (uint64_t bucket = 1; bucket < sampling->buckets; bucket++) {
        while (at + 1 < count && (below + keys[at].weight) * sampling->buckets <= bucket * total)
            below += keys[at++].weight;
        add_boundary(sampling, keys[at].key);
    }
    free(keys);
}

void mr_sampling_free(mr_sampling *sampling) {
    for (size_t i = 0; i < sampling->boundary_count; i++) free(sampling->boundaries[i].data);
    free(sampling->boundaries);
    free(sampling->splits.items);
    free(sampling->windows);
    free(sampling->files.files);
}
