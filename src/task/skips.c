#include "task/skips.h"

#include "base/memory.h"

#include <stdlib.h>

/* What is saved travels in the task's result, so it must stay small. */
enum { MAX_SAVED_RECORD = 256 * MR_KIB, MAX_SAVED_IN_ALL = 2 * MR_MIB, MAX_SAVED_REASON = 200 };

void mr_skips_start(mr_skips *skips, const mr_assignment *assignment) {
    *skips = (mr_skips){assignment->may_skip, assignment->bad_records, assignment->n_bad_records};
}

const char *mr_skips_find(mr_skips *skips, const mr_progress *progress) {
    const mr_bad_record *next = skips->known_count > 0 ? *skips->known : NULL;
    if (!next || !next->place || next->place->file != progress->file ||
        next->place->offset != progress->offset)
        return NULL;
    skips->known++;
    skips->known_count--;
    return next->reason;
}

bool mr_skips_has_room(const mr_skips *skips) {
    return skips->count + skips->known_count < skips->allowed;
}

void mr_skips_add(mr_skips *skips, char *where, const char *reason, mr_bytes record) {
    record.size =
        MR_MIN(record.size, MR_MIN(MAX_SAVED_RECORD, MAX_SAVED_IN_ALL - skips->saved_size));
    skips->saved_size += record.size;
    mr_skipped skipped = MR__SKIPPED__INIT;
    skipped.where = where;
    skipped.reason = mr_format("%.*s", MAX_SAVED_REASON, reason);
    skipped.record = mr_to_binary(record);
    MR_PUSH(skips->skipped, skips->count, mr_message_copy(&skipped));
    free(skipped.reason);
    free(where);
}

void mr_skips_free(mr_skips *skips) {
    for (size_t i = 0; i < skips->count; i++) mr_message_free(skips->skipped[i]);
    free(skips->skipped);
}
