#include "coordinator/suspects.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>

enum { SEARCH_AFTER = 2 }; /* Bad records that have each cost two attempts. */

static bool same_place(const mr_place *a, const mr_place *b) {
    return a->file == b->file && a->offset == b->offset;
}

/* Returns whether it is news. */
static bool convict(mr_suspects *suspects, const mr_place *place, const char *reason) {
    const size_t known = mr_bad_set_count(&suspects->bad);
    mr_bad_set_add(&suspects->bad, place->file, place->offset, reason);
    mr_bad_set_sort(&suspects->bad);
    return mr_bad_set_count(&suspects->bad) > known;
}

/* Returns whether any of it is news. */
static bool take_proof(mr_suspects *suspects, const mr_task_failure *failure) {
    const size_t known = mr_bad_set_count(&suspects->bad) + suspects->bad_file_count;
    mr_bad_set_add_all(&suspects->bad, failure->proven);
    mr_bad_set_sort(&suspects->bad);
    for (size_t i = 0; i < failure->n_bad_files; i++)
        if (failure->bad_files[i]->place)
            MR_PUSH(suspects->bad_files, suspects->bad_file_count,
                    mr_message_copy(failure->bad_files[i]));
    return mr_bad_set_count(&suspects->bad) + suspects->bad_file_count > known;
}

bool mr_suspects_learn(mr_suspects *suspects, const mr_task_failure *failure, uint64_t may_skip) {
    if (suspects->searches) {
        suspects->searches = false;
        suspects->convicted = 0;
        take_proof(suspects, failure);
        return true;
    }
    if (failure->proven || failure->status == MR_BAD_FILE) return take_proof(suspects, failure);
    const mr_place *place = failure->place;
    if (!place || place->blames_machine ||
        (place->callback != MR_IN_MAP && place->callback != MR_IN_REDUCE))
        return false;
    bool has_room = mr_bad_set_count(&suspects->bad) < may_skip;
    if (place->in_chunk) {
        bool is_news = !suspects->line_by_line;
        suspects->line_by_line = true;
        return is_news && has_room;
    }
    if (!has_room) return false;

    /* A suspect that is dropped for another makes the failure count, so a flaky app still ends. */
    mr_place *earlier = suspects->suspect;
    const bool again = earlier && same_place(earlier, place);
    suspects->suspect = again ? NULL : mr_message_copy(place);
    mr_message_free(earlier);
    if (!again) return !earlier;
    if (!convict(suspects, place, failure->message)) return false;
    if (++suspects->convicted >= SEARCH_AFTER && mr_bad_set_count(&suspects->bad) < may_skip)
        suspects->searches = suspects->line_by_line = true;
    return true;
}

void mr_suspects_fill_assignment(const mr_suspects *suspects, uint64_t may_skip,
                                 mr_assignment *assignment) {
    assignment->line_by_line = suspects->line_by_line;
    assignment->searches = suspects->searches;
    assignment->may_skip = (uint32_t)may_skip;
    assignment->bad_records = mr_bad_set_records(&suspects->bad);
    assignment->bad_files = suspects->bad_files;
    assignment->n_bad_files = suspects->bad_file_count;
}

void mr_suspects_free(mr_suspects *suspects) {
    mr_message_free(suspects->suspect);
    mr_bad_set_free(&suspects->bad);
    mr_messages_free(suspects->bad_files, suspects->bad_file_count);
}
