/* A job's hot keys, and the values that its other input has for them. */
#pragma once

#include "job/job.h"

/* The key's place in Job.spread_keys, or their number if it is not hot in that input. */
static inline size_t mr_spread_key_find(const mr_job *job, mr_bytes key, uint32_t input) {
    size_t at = 0;
    for (; at < job->n_spread_keys; at++) {
        const mr_spread_key *hot = job->spread_keys[at];
        if (hot->input == input && mr_keys_equal(mr_from_binary(hot->key), key)) break;
    }
    return at;
}

/* Free it with mr_message_free. */
Mr__Partners *mr_partners_new(void);
/* Copies the value, or sets `has_more` if it cannot be kept. The first is kept even then. */
void mr_partners_add(Mr__Partners *partners, mr_bytes value);
