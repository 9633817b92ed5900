#include "runtime/skips.h"

#include "base/memory.h"

#include <stdlib.h>

void mr_skips_start(mr_skips *skips, const mr_assignment *assignment) {
    const size_t known = mr_bad_records_count(assignment->bad_records);
    *skips = (mr_skips){.allowed = assignment->may_skip,
                        .known = assignment->bad_records,
                        .known_count = MR_MIN(known, assignment->may_skip)};
}

const char *mr_skips_find(mr_skips *skips, const mr_progress *progress) {
    if (skips->known_count == 0) return NULL;
    const char *reason = mr_bad_records_find(skips->known, progress->file, progress->offset);
    if (reason) skips->known_count--;
    return reason;
}

bool mr_skips_has_room(const mr_skips *skips) {
    return skips->count + skips->known_count + mr_bad_set_count(&skips->proven) < skips->allowed;
}

static mr_skipped *describe(const char *where, const char *reason) {
    mr_skipped skipped = MR__SKIPPED__INIT;
    skipped.where = (char *)where;
    skipped.reason = mr_strndup(reason, MR_MAX_SAVED_REASON);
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
    mr_bad_set_add(&skips->proven, place.file, place.offset, reason);
}

void mr_skips_prove_file(mr_skips *skips, mr_place place, const char *reason) {
    mr_bad_file record = MR__BAD_FILE__INIT;
    record.place = &place;
    record.reason = mr_strndup(reason, MR_MAX_SAVED_REASON);
    MR_PUSH(skips->proven_files, skips->proven_file_count, mr_message_copy(&record));
    free(record.reason);
}

void mr_skips_fill_failure(const mr_skips *skips, mr_task_failure *failure) {
    failure->proven = mr_bad_set_records(&skips->proven);
    failure->bad_files = skips->proven_files;
    failure->n_bad_files = skips->proven_file_count;
}

void mr_skips_free(mr_skips *skips) {
    mr_skip_list_free(&skips->list);
    mr_message_free(skips->last);
    mr_messages_free(skips->files, skips->file_count);
    mr_messages_free(skips->proven_files, skips->proven_file_count);
    mr_bad_set_free(&skips->proven);
}

const char *mr_bad_file_reason(const mr_assignment *assignment, uint32_t file) {
    for (size_t i = 0; i < assignment->n_bad_files; i++)
        if (assignment->bad_files[i]->place && assignment->bad_files[i]->place->file == file)
            return assignment->bad_files[i]->reason;
    return NULL;
}
