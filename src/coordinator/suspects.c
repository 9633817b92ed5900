#include "coordinator/suspects.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>

enum { SEARCH_AFTER = 2 }; /* Bad records that have each cost two attempts. */

static bool same_place(const mr_place *a, const mr_place *b) {
    return a->file == b->file && a->offset == b->offset;
}

/* The order in which a task meets them. Keys that share all their kept bytes stay as they were
 * found. */
static bool precedes(const mr_place *a, const mr_place *b) {
    if (a->callback == MR_IN_REDUCE)
        return mr_bytes_compare(mr_from_binary(a->key), mr_from_binary(b->key)) < 0;
    return a->file != b->file ? a->file < b->file : a->offset < b->offset;
}

static void convict(mr_suspects *suspects, mr_place *place, char *reason) {
    size_t at = suspects->bad_count;
    while (at > 0 && precedes(place, suspects->bad[at - 1]->place)) at--;
    for (size_t i = at; i > 0 && !precedes(suspects->bad[i - 1]->place, place); i--)
        if (same_place(suspects->bad[i - 1]->place, place)) return;
    mr_bad_record record = MR__BAD_RECORD__INIT;
    record.place = place;
    record.reason = reason;
    mr_bad_record *copy = mr_message_copy(&record);
    MR_PUSH(suspects->bad, suspects->bad_count, copy);
    memmove(suspects->bad + at + 1, suspects->bad + at,
            (suspects->bad_count - at - 1) * sizeof(mr_bad_record *));
    suspects->bad[at] = copy;
}

static bool take_proof(mr_suspects *suspects, const mr_task_failure *failure) {
    size_t known = suspects->bad_count + suspects->bad_file_count;
    for (size_t i = 0; i < failure->n_proven; i++) {
        const mr_bad_record *proven = failure->proven[i];
        if (!proven->place) continue;
        if (failure->status == MR_BAD_FILE)
            MR_PUSH(suspects->bad_files, suspects->bad_file_count, mr_message_copy(proven));
        else
            convict(suspects, proven->place, proven->reason);
    }
    return suspects->bad_count + suspects->bad_file_count > known;
}

bool mr_suspects_learn(mr_suspects *suspects, const mr_task_failure *failure, uint64_t may_skip) {
    if (suspects->searches) {
        suspects->searches = false;
        suspects->has_searched = true;
        take_proof(suspects, failure);
        return true;
    }
    if (failure->n_proven > 0 || failure->status == MR_BAD_FILE)
        return take_proof(suspects, failure);
    const mr_place *place = failure->place;
    if (!place || place->blames_machine ||
        (place->callback != MR_IN_MAP && place->callback != MR_IN_REDUCE))
        return false;
    bool has_room = suspects->bad_count < may_skip;
    if (place->in_chunk) {
        bool is_news = !suspects->line_by_line;
        suspects->line_by_line = true;
        return is_news && has_room;
    }
    if (!has_room) return false;

    /* A suspect that is dropped for another makes the failure count, so a flaky app still ends. */
    mr_place *earlier = suspects->suspect;
    size_t known = suspects->bad_count;
    bool again = earlier && same_place(earlier, place);
    if (again) convict(suspects, failure->place, failure->message);
    suspects->suspect = again ? NULL : mr_message_copy(place);
    mr_message_free(earlier);
    if (again && suspects->bad_count >= SEARCH_AFTER && suspects->bad_count < may_skip &&
        !suspects->has_searched)
        suspects->searches = suspects->line_by_line = true;
    return !earlier || suspects->bad_count > known;
}

void mr_suspects_fill_assignment(const mr_suspects *suspects, uint64_t may_skip,
                                 mr_assignment *assignment) {
    assignment->line_by_line = suspects->line_by_line;
    assignment->searches = suspects->searches;
    assignment->may_skip = (uint32_t)may_skip;
    assignment->bad_records = suspects->bad;
    assignment->bad_files = suspects->bad_files;
    assignment->n_bad_files = suspects->bad_file_count;
    assignment->n_bad_records = MR_MIN(suspects->bad_count, may_skip);
}

void mr_suspects_free(mr_suspects *suspects) {
    mr_message_free(suspects->suspect);
    mr_messages_free(suspects->bad, suspects->bad_count);
    mr_messages_free(suspects->bad_files, suspects->bad_file_count);
}
