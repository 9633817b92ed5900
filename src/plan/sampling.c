#include "plan/sampling.h"

#include "base/memory.h"
#include "format/entered.h"
#include "format/format.h"

#include <stdlib.h>

enum {
    WINDOW_SIZE = 2 * MR_KIB,
    MIN_WINDOWS = 256,
    WINDOWS_PER_BUCKET = 4, /* In input that is already sorted, a window is as good as one key. */
    MAX_WINDOWS = 1 << 14,  /* Each takes about 2 KiB, over the processes that it passes. */
    MIN_WINDOWS_PER_TASK = 1024,
    MAX_TASKS_PER_INPUT = 4,
    MIN_KEYS_PER_TASK = 1024,   /* Fewer would blur the merge of inputs that differ. */
    RECORDS_PER_PARTITION = 64, /* The largest of 64 parts is then about a third above the mean. */
    MAX_WIDENED_INPUT = 1024 * MR_MIB,
    SLOW_MAPPER_FACTOR = 4,
    MIN_WALK_PER_TASK = 8 * MR_MIB,
    MAX_WALKING_TASKS = 32,
    MIN_KEYS_AMONG_MANY_TASKS = 128,
    GLANCE_WINDOWS = 32,
    GLANCE_RECORDS = 512,
};

/* Multiples of the golden ratio spread evenly below `limit`, however few of them are taken. */
static uint64_t spread(uint64_t index, uint64_t limit) {
    return (uint64_t)((__uint128_t)(index * 0x9e3779b97f4a7c15) * limit >> 64);
}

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

/* How many stretches lie between the places where a file that needs a scan can be entered. */
static size_t count_stretches(const mr_input_file *file) {
    const mr_content_index *index = file->content_index;
    if (!index || !index->is_cut_anywhere) return file->n_cuts + 1;
    return index->n_entries - mr_entries_up_to(index, 0) + 1;
}

/* Where one of those starts. The one after the last starts at the file's end. */
static uint64_t stretch_start(const mr_input_file *file, size_t stretch) {
    const mr_content_index *index = file->content_index;
    if (stretch == 0) return 0;
    if (stretch == count_stretches(file)) return mr_input_weight(file);
    if (!index || !index->is_cut_anywhere) return file->cuts[stretch - 1];
    const mr_content_entry *entry = index->entries[mr_entries_up_to(index, 0) + stretch - 1];
    return MR_MIN(entry->offset + MR_ENTRY_MARGIN, mr_input_weight(file));
}

/* Whether a file must be read through, since the few places where it can be entered would say
 * little of its keys if those are in any order, as a log's are. */
static bool is_walked(const mr_sampling *self, const mr_input_file *file,
                      const mr_format_spec *format) {
    const mr_format_spec own = mr_format_spec_of_file(format, file);
    return !self->is_glance && mr_input_division(file, format) == MR_DIVIDE_BY_SCAN &&
           !mr_format_of(&own)->has_schema && !mr_input_is_divisible(file, format) &&
           count_stretches(file) < (size_t)WINDOWS_PER_BUCKET * self->partitions;
}

static void add_window(mr_sampling *self, mr_split_plan *split, const mr_input_file *file,
                       Mr__Window window) {
    size_t count = self->files.count;
    MR_PUSH(self->windows, count, mr_message_copy(&window));
    MR_PUSH(self->files.files, self->files.count, *file);
    split->file_count++;
}

/* The files of one of the app's inputs. */
typedef struct {
    mr_inputs files;
    const mr_format_spec *format;
    uint64_t *ends; /* Of each file, within the input. */
    bool *has_first_window;
} sampled_input;

static bool has_window(const mr_sampling *self, const mr_input_file *file, uint64_t offset) {
    for (size_t i = 0; i < self->files.count; i++) {
        const mr_input_file *other = &self->files.files[i];
        if (other->input == file->input && other->index == file->index &&
            self->windows[i]->offset == offset)
            return true;
    }
    return false;
}

/* Windows step through the input by the golden ratio, which spreads them evenly however early a
 * task's sample fills. */
static void add_task(mr_sampling *self, const sampled_input *input, uint64_t first, uint64_t end) {
    const uint64_t total = input->ends[input->files.count - 1];
    mr_split_plan split = {.first_file = (uint32_t)self->files.count};
    for (uint64_t i = first; i < end; i++) {
        uint64_t position = spread(i, total);
        size_t index = file_at(input->ends, input->files.count, position);
        const mr_input_file *file = &input->files.files[index];
        if (is_walked(self, file, input->format)) continue;
        uint64_t start = input->ends[index] - mr_input_weight(file);
        uint64_t offset = window_start(file, input->format, position - start);
        if (offset == 0 && input->has_first_window[index]) continue;
        if (self->is_glance && has_window(self, file, offset)) continue;
        input->has_first_window[index] |= offset == 0;
        Mr__Window window = MR__WINDOW__INIT;
        window.offset = offset;
        add_window(self, &split, file, window);
        split.length += self->window_size;
    }
    if (split.file_count > 0) MR_PUSH(self->splits.items, self->splits.count, split);
}

/* A stretch of a file in which at least one window lies. */
typedef struct {
    const mr_input_file *file;
    Mr__Window window;
    uint64_t size; /* As estimated. */
    uint64_t rank;
} walk;

static int compare_ranks(const void *left, const void *right) {
    return mr_numbers_compare(&((const walk *)left)->rank, &((const walk *)right)->rank);
}

/* Each stretch has its windows at other offsets, or files that are alike would give the same keys.
 * The caller frees the walks, which are in no order of the input's. */
static walk *choose_walks(const mr_sampling *self, const sampled_input *input, size_t *count) {
    const bool maps_all = self->window_spacing == self->window_size;
    walk *walks = NULL;
    uint64_t seen = 0;
    *count = 0;
    for (size_t i = 0; i < input->files.count; i++) {
        const mr_input_file *file = &input->files.files[i];
        const size_t stretches = is_walked(self, file, input->format) ? count_stretches(file) : 0;
        for (size_t stretch = 0; stretch < stretches; stretch++, seen++) {
            walk next = {.file = file, .window = MR__WINDOW__INIT};
            next.window.offset = stretch_start(file, stretch);
            next.window.skip = maps_all ? 0 : spread(seen, self->window_spacing);
            next.size = stretch_start(file, stretch + 1) - next.window.offset;
            next.window.walk = stretch + 1 < stretches ? next.size : INT64_MAX;
            next.rank = spread(*count, UINT64_MAX);
            if (next.window.skip < next.size) MR_PUSH(walks, *count, next);
        }
    }
    if (walks) qsort(walks, *count, sizeof *walks, compare_ranks);
    return walks;
}

static void add_walking_tasks(mr_sampling *self, const sampled_input *input) {
    size_t count;
    walk *walks = choose_walks(self, input, &count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) total += walks[i].size;
    const size_t tasks = MR_MIN(count, MR_CLAMP(total / MIN_WALK_PER_TASK, 1, MAX_WALKING_TASKS));
    for (size_t task = 0; task < tasks; task++) {
        mr_split_plan split = {.first_file = (uint32_t)self->files.count};
        for (size_t i = task; i < count; i += tasks) {
            add_window(self, &split, walks[i].file, walks[i].window);
            split.length += walks[i].size;
        }
        MR_PUSH(self->splits.items, self->splits.count, split);
    }
    free(walks);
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
    add_walking_tasks(self, &input);
    free(input.has_first_window);
    free(input.ends);
}

/* The coordinator holds the keys of all the tasks at once. */
static uint32_t keys_per_task(uint32_t buckets, size_t tasks) {
    const uint32_t keys = buckets * (uint32_t)mr_divide_up(MIN_KEYS_PER_TASK, buckets);
    if (tasks <= MAX_TASKS_PER_INPUT) return keys;
    return (uint32_t)MR_MAX((size_t)keys * MAX_TASKS_PER_INPUT / tasks, MIN_KEYS_AMONG_MANY_TASKS);
}

void mr_sampling_plan(mr_sampling *sampling, const mr_plan *round) {
    const mr_inputs *inputs = &round->inputs;
    const uint32_t partitions = round->job.partitions, buckets = mr_job_buckets(&round->job);
    const uint64_t total = mr_inputs_size(inputs);
    uint64_t windows = MR_CLAMP((uint64_t)WINDOWS_PER_BUCKET * buckets, MIN_WINDOWS, MAX_WINDOWS);
    /* In a remote store each window takes a request, so they are fewer and wider. */
    uint64_t widening = mr_inputs_store(inputs)->makes_requests ? windows / MIN_WINDOWS : 1;
    windows /= widening;
    const bool is_glance = round->job.partitioning != MR__PARTITIONING__BY_RANGE;
    if (is_glance) windows = GLANCE_WINDOWS;
    const double records = is_glance ? GLANCE_RECORDS : (double)RECORDS_PER_PARTITION * partitions;
    const uint64_t size = widening * WINDOW_SIZE, spacing = MR_MAX(total / windows, size);
    uint64_t widest = MR_MIN(spacing / 2, MAX_WIDENED_INPUT / windows);
    if (round->app->map_is_slow) widest /= SLOW_MAPPER_FACTOR;
    *sampling = (mr_sampling){.partitions = partitions,
                              .buckets = buckets,
                              .is_glance = is_glance,
                              .window_size = size,
                              .window_spacing = spacing,
                              .widest_window = MR_MAX(widest, size),
                              .window_records = records / (double)windows};
    for (size_t first = 0; total > 0 && first < inputs->count;) {
        mr_inputs files = mr_inputs_numbered(inputs, inputs->files[first].input);
        double share = (double)mr_inputs_size(&files) / (double)total;
        add_input(sampling, files, &round->format, MR_MAX((uint64_t)(share * (double)windows), 1));
        first += files.count;
    }
    sampling->keys_per_task = keys_per_task(buckets, sampling->splits.count);
    mr_inputs_release_pages(inputs);
}

static int compare_keys(const void *left, const void *right) {
    return mr_bytes_compare(((const mr_weighted_key *)left)->key,
                            ((const mr_weighted_key *)right)->key);
}

static void add_boundary(mr_sampling *self, mr_bytes key) {
    char *copy = mr_alloc(key.size + 1, 1);
    memcpy(copy, key.data, key.size);
    MR_PUSH(self->boundaries, self->boundary_count, mr_to_binary((mr_bytes){copy, key.size}));
}

mr_weighted_key *mr_sampling_keys(const mr_sampling *sampling, mr_task_result *const *results,
                                  size_t *count, double *total) {
    mr_weighted_key *keys = NULL;
    *count = 0;
    *total = 0;
    for (size_t task = 0; task < sampling->splits.count; task++) {
        const mr_key_sample *sample = results[task] ? results[task]->sample : NULL;
        for (size_t i = 0; sample && i < sample->n_keys; i++) {
            MR_PUSH(keys, *count,
                    (mr_weighted_key){mr_from_binary(sample->keys[i]), sample->weight});
            *total += sample->weight;
        }
    }
    if (keys) qsort(keys, *count, sizeof *keys, compare_keys);
    return keys;
}

/* Leaves one of each key, with the weight of them all. Returns how many there are. */
static size_t merge_equal_keys(mr_weighted_key *keys, size_t count) {
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (mr_bytes_equal(keys[i].key, keys[last].key))
            keys[last].weight += keys[i].weight;
        else
            keys[++last] = keys[i];
    }
    return last + 1;
}

/* A key that outweighs two partitions would leave those empty, and the others larger. It and the
 * next key get the weight of one each, so that it has a partition to itself. Returns the total. */
static double set_hot_keys_apart(mr_weighted_key *keys, size_t count, double total,
                                 uint32_t partitions) {
    const double most = 2 * total / partitions;
    double cold = 0, shares = partitions;
    for (size_t i = 0; i < count; i++) {
        if (keys[i].weight <= most)
            cold += keys[i].weight;
        else
            shares -= i + 1 < count ? 2 : 1;
    }
    if (cold == 0 || shares < 1) return total;
    const double share = cold / shares;
    for (size_t i = count; i-- > 0;) {
        if (keys[i].weight <= most) continue;
        keys[i].weight = share;
        if (i + 1 < count) keys[i + 1].weight += share;
    }
    return share * partitions;
}

void mr_sampling_merge(mr_sampling *sampling, mr_task_result *const *results) {
    size_t count;
    double total;
    mr_weighted_key *keys = mr_sampling_keys(sampling, results, &count, &total);
    if (!keys) return;
    count = merge_equal_keys(keys, count);
    total = set_hot_keys_apart(keys, count, total, sampling->partitions);
    size_t at = 0;
    double below = 0;
    for (uint32_t bucket = 1; bucket < sampling->buckets; bucket++) {
        /* A key often ends just here, and rounding must not decide on which side. */
        const double limit = (bucket + 1e-6) * total / sampling->buckets;
        while (at + 1 < count && below + keys[at].weight <= limit) below += keys[at++].weight;
        add_boundary(sampling, keys[at].key);
    }
    free(keys);
}

void mr_sampling_free_tasks(mr_sampling *sampling) {
    free(sampling->splits.items);
    mr_messages_free(sampling->windows, sampling->files.count);
    free(sampling->files.files);
    sampling->splits = (mr_splits){0};
    sampling->windows = NULL;
    sampling->files = (mr_inputs){0};
}

void mr_sampling_free(mr_sampling *sampling) {
    for (size_t i = 0; i < sampling->boundary_count; i++) free(sampling->boundaries[i].data);
    free(sampling->boundaries);
    mr_sampling_free_tasks(sampling);
}
