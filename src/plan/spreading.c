#include "plan/spreading.h"

#include "base/memory.h"
#include "job/partners.h"

#include <stdlib.h>

#define HOT_SHARE 0.1 /* Of both inputs together. */
/* In input that is sorted, any key may fill a window or two. So a hot one must be in more, unless
 * the other input has so small a share that a search in vain costs nothing. */
#define LEAST_WINDOWS 2.5
#define TRIFLING_SHARE 0.05
#define TASK_SHARE 0.125 /* The most that one task may have to search. */

enum { LEAST_SIGHTINGS = 8 };

/* What the sample holds of one input. */
typedef struct {
    mr_weighted_key *keys; /* In order. */
    size_t count;
    double weight, windows;
} input_sample;

static input_sample sample_of(const mr_sampling *sampling, mr_task_result *const *results,
                              uint32_t input) {
    input_sample sample = {0};
    mr_task_result **own = mr_alloc(sampling->splits.count, sizeof *own);
    for (size_t task = 0; task < sampling->splits.count; task++) {
        const mr_split_plan *split = &sampling->splits.items[task];
        if (sampling->files.files[split->first_file].input != input) continue;
        own[task] = results[task];
        if (sampling->windows[split->first_file]->walk)
            sample.windows += (double)split->length / (double)sampling->window_spacing;
        else
            sample.windows += split->file_count;
    }
    sample.keys = mr_sampling_keys(sampling, own, &sample.count, &sample.weight);
    free(own);
    return sample;
}

static void add_key(mr_job *job, mr_bytes key, uint32_t input) {
    mr_spread_key hot = MR__SPREAD_KEY__INIT;
    hot.key = mr_to_binary(key);
    hot.input = input;
    MR_PUSH(job->spread_keys, job->n_spread_keys, mr_message_copy(&hot));
}

/* `share` is this input's, of the bytes. */
static void add_hot_keys(mr_job *job, const input_sample *sample, uint32_t input, double share) {
    double least = HOT_SHARE / share;
    if (1 - share > TRIFLING_SHARE) least = MR_MAX(least, LEAST_WINDOWS / sample->windows);
    for (size_t first = 0, end = 0; first < sample->count; first = end) {
        const mr_bytes key = sample->keys[first].key;
        double weight = 0;
        for (; end < sample->count && mr_bytes_equal(sample->keys[end].key, key); end++)
            weight += sample->keys[end].weight;
        if (end - first >= LEAST_SIGHTINGS && weight >= least * sample->weight)
            add_key(job, key, input);
    }
}

/* Only maps can cut such a file, so one task must search all of it. */
static uint64_t largest_cut_late(const mr_inputs *inputs) {
    uint64_t largest = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->files[i].late_splits > 0)
            largest = MR_MAX(largest, mr_input_weight(&inputs->files[i]));
    return largest;
}

void mr_spreading_choose(mr_plan *round, const mr_sampling *sampling,
                         mr_task_result *const *results) {
    const double size = (double)mr_inputs_size(&round->inputs);
    mr_spreading_clear(&round->job);
    for (uint32_t input = 0; input < 2; input++) {
        const mr_inputs files = mr_inputs_numbered(&round->inputs, input);
        const mr_inputs others = mr_inputs_numbered(&round->inputs, !input);
        const input_sample sample = sample_of(sampling, results, input);
        if (sample.count > 0 && (double)largest_cut_late(&others) <= TASK_SHARE * size)
            add_hot_keys(&round->job, &sample, input, (double)mr_inputs_size(&files) / size);
        free(sample.keys);
    }
}

void mr_spreading_recall(mr_job *job, const mr_choices *earlier) {
    for (size_t i = 0; i < earlier->n_spread_keys; i++)
        MR_PUSH(job->spread_keys, job->n_spread_keys, mr_message_copy(earlier->spread_keys[i]));
}

/* Each input's values would be given the other's, so neither may be told that it has them all. */
static bool is_hot_in_both(const mr_job *job, const mr_spread_key *hot) {
    return mr_spread_key_find(job, mr_from_binary(hot->key), !hot->input) < job->n_spread_keys;
}

mr_splits mr_spreading_start_search(mr_plan *round) {
    const mr_job *job = &round->job;
    bool is_sought[2] = {false, false};
    for (size_t i = 0; i < job->n_spread_keys; i++) {
        mr_spread_key *hot = job->spread_keys[i];
        mr_message_free(hot->partners);
        hot->partners = mr_partners_new();
        hot->partners->has_more = is_hot_in_both(job, hot);
        is_sought[!hot->input] = true;
    }
    mr_splits splits = {0};
    for (size_t i = 0; job->n_spread_keys > 0 && i < round->splits.count; i++) {
        mr_split_plan split = round->splits.items[i];
        if (split.file_count == 0) continue;
        const mr_input_file *file = &round->inputs.files[split.first_file];
        if (!is_sought[file->input] || (file->late_splits > 0 && split.offset > 0)) continue;
        if (file->late_splits > 0) split.length = mr_input_weight(file);
        MR_PUSH(splits.items, splits.count, split);
    }
    mr_inputs_release_pages(&round->inputs);
    return splits;
}

void mr_spreading_end_search(mr_job *job, mr_task_result *const *results, size_t count) {
    for (size_t task = 0; task < count; task++) {
        if (!results[task] || results[task]->n_partners != job->n_spread_keys) {
            mr_spreading_clear(job);
            return;
        }
        for (size_t i = 0; i < job->n_spread_keys; i++) {
            const Mr__Partners *found = results[task]->partners[i];
            Mr__Partners *all = job->spread_keys[i]->partners;
            for (size_t value = 0; value < found->n_values; value++)
                mr_partners_add(all, mr_from_binary(found->values[value]));
            if (found->has_more) all->has_more = true;
        }
    }
}

void mr_spreading_clear(mr_job *job) {
    mr_messages_free(job->spread_keys, job->n_spread_keys);
    job->spread_keys = NULL;
    job->n_spread_keys = 0;
}
