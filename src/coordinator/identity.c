#include "coordinator/identity.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

static uint64_t add_text(uint64_t digest, const char *text) {
    return mr_hash(digest, (mr_bytes){text, strlen(text) + 1});
}

uint64_t mr_code_digest(const mr_job *job) {
    uint64_t digest =
        *job->builtin ? add_text(add_text(0, job->builtin), MR_VERSION) : job->plugin_digest;
    uint64_t params = 0; /* A sum, since their order does not matter. */
    for (size_t i = 0; i < job->n_params; i++) {
        char *name = mr_format("%.*s", (int)strcspn(job->params[i], "="), job->params[i]);
        params += add_text(add_text(0, name), mr_job_param(job, name));
        free(name);
    }
    return mr_hash_number(digest, params);
}

static uint64_t job_digest(const mr_job *job) {
    uint64_t digest = mr_hash_number(mr_code_digest(job), job->partitioning);
    digest = mr_hash_number(mr_hash_number(digest, job->partitions), job->buckets_per_partition);
    for (size_t i = 0; i < job->n_boundaries; i++)
        digest = mr_hash(digest, mr_from_binary(job->boundaries[i]));
    return digest;
}

/* The time of the last change, unlike that of the last modification, cannot be set back. */
static uint64_t add_file(uint64_t digest, const mr_input_file *file) {
    digest = mr_hash_number(add_text(digest, file->name), file->size);
    if (*file->copy) return mr_hash_number(digest, file->digest);
    digest = mr_hash_number(mr_hash_number(digest, file->inode), file->fingerprint);
    return mr_hash_number(mr_hash_number(digest, file->modified_ns), file->changed_ns);
}

static uint64_t add_split(uint64_t digest, const mr_inputs *inputs, const mr_split_plan *split) {
    for (uint32_t i = 0; i < split->file_count; i++)
        digest = add_file(digest, &inputs->files[split->first_file + i]);
    return mr_hash_number(mr_hash_number(digest, split->offset), split->length);
}

static int compare_tasks(const void *left, const void *right, void *identities) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint64_t *identity = identities;
    if (identity[a] != identity[b]) return identity[a] < identity[b] ? -1 : 1;
    return a < b ? -1 : 1;
}

/* A file that is named twice makes two equal splits, and each needs an output of its own. */
static void tell_twins_apart(uint64_t *identities, uint32_t count) {
    uint32_t *order = mr_alloc(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++) order[i] = i;
    qsort_r(order, count, sizeof *order, compare_tasks, identities);
    for (uint32_t first = 0, i = 1; i < count; i++) {
        if (identities[order[i]] == identities[order[first]])
            identities[order[i]] = mr_hash_number(identities[order[i]], i - first);
        else
            first = i;
    }
    free(order);
}

uint64_t *mr_task_identities(const mr_plan *plan) {
    uint64_t *identities = mr_alloc(mr_plan_task_count(plan), sizeof *identities);
    uint64_t job = job_digest(&plan->job);
    for (uint32_t task = 0; task < mr_plan_task_count(plan); task++)
        identities[task] = mr_plan_phase(plan, task) == MR_MAP
                               ? add_split(job, &plan->inputs, &plan->splits.items[task])
                               : mr_hash_number(job, mr_plan_index(plan, task));
    tell_twins_apart(identities, mr_plan_maps(plan));
    return identities;
}
