#include "runtime/skips.h"

#include "base/memory.h"

#include <stdlib.h>

enum { MAX_SAVED_REASON = 200 };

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
    return skips->count + skips->known_count + skips->proven_count < skips->allowed;
}

static mr_skipped *describe(const char *where, const char *reason) {
    mr_skipped skipped = MR__SKIPPED__INIT;
    skipped.where = (char *)where;
    skipped.reason = mr_strndup(reason, MAX_SAVED_REASON);
    mr_skipped *copy = mr_message_copy(&skipped);
    free(skipped.reason);
    return copy;
}

void mr_skips_add(mr_skips *skips, char *where, const char *reason, mr_bytes record) {
    mr_message_free(skips->last);
    skips->last = describe(where, reason);
    mr_skipped whole = *skips->last;
    whole.record = mr_to_binary(record);
    mr_skip_list_add(&skips->list, whole);
    skips->count++;
    free(where);
}

void mr_skips_add_file(mr_skips *skips, const char *name, const char *reason) {
    MR_PUSH(skips->files, skips->file_count, describe(name, reason));
}

void mr_skips_prove(mr_skips *skips, mr_place place, const char *reason) {
    mr_bad_record record = MR__BAD_RECORD__INIT;
    record.place = &place;
    record.reason = mr_strndup(reason, MAX_SAVED_REASON);
    MR_PUSH(skips->proven, skips->proven_count, mr_message_copy(&record));
    free(record.reason);
}

void mr_skips_free(mr_skips *skips) {
    mr_skip_list_free(&skips->list);
    mr_message_free(skips->last);
    mr_messages_free(skips->files, skips->file_count);
    mr_messages_free(skips->proven, skips->proven_count);
}

const char *mr_bad_file_reason(const mr_assignment *assignment, uint32_t file) {
    for (size_t i = 0; i < assignment->n_bad_files; i++)
        if (assignment->bad_files[i]->place && assignment->bad_files[i]->place->file == file)
            return assignment->bad_files[i]->reason;
    return NULL;
}
