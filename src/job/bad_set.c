#include "job/bad_set.h"

#include "base/memory.h"
#include "job/skip_list.h"

#include <stdlib.h>

enum { MAX_REASONS_SIZE = MR_MIB };

/* Two of the message's words. */
typedef struct {
    uint64_t offset, file_and_reason;
} entry;

static uint32_t file_of(const entry *record) {
    return (uint32_t)(record->file_and_reason >> 32);
}

/* The message may have come from another process, so its reasons are not trusted to end. */
static const char *reason_of(const mr_bad_records *records, const entry *record) {
    const mr_bytes reasons = mr_from_binary(records->reasons);
    const uint32_t start = (uint32_t)record->file_and_reason;
    const bool is_kept = start < reasons.size && reasons.data[reasons.size - 1] == '\0';
    return is_kept ? reasons.data + start : MR_REASON_NOT_SAVED;
}

static int compare_places(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (file_of(a) != file_of(b)) return file_of(a) < file_of(b) ? -1 : 1;
    return mr_numbers_compare(&a->offset, &b->offset);
}

const char *mr_bad_records_find(const mr_bad_records *records, uint32_t file, uint64_t offset) {
    const size_t count = mr_bad_records_count(records);
    if (count == 0) return NULL;
    const entry sought = {.offset = offset, .file_and_reason = (uint64_t)file << 32};
    const entry *found = bsearch(&sought, records->words, count, sizeof sought, compare_places);
    return found ? reason_of(records, found) : NULL;
}

/* Returns where it starts. */
static uint32_t keep_reason(mr_bad_set *set, const char *reason) {
    const mr_bytes text = {reason, strnlen(reason, MR_MAX_SAVED_REASON)};
    mr_buffer *reasons = &set->reasons;
    if (reasons->size == 0 || !mr_bytes_equal(text, mr_str(reasons->data + set->last_reason))) {
        if (reasons->size >= MAX_REASONS_SIZE) return UINT32_MAX;
        set->last_reason = reasons->size;
        mr_buffer_append(reasons, text);
        mr_buffer_append(reasons, (mr_bytes){"", 1});
    }
    return (uint32_t)set->last_reason;
}

void mr_bad_set_add(mr_bad_set *set, uint32_t file, uint64_t offset, const char *reason) {
    mr_bad_records *message = &set->message;
    if (!message->words) mr__bad_records__init(message);
    MR_PUSH(message->words, message->n_words, offset);
    MR_PUSH(message->words, message->n_words, (uint64_t)file << 32 | keep_reason(set, reason));
    message->reasons = mr_to_binary(mr_buffer_bytes(&set->reasons));
}

void mr_bad_set_add_all(mr_bad_set *set, const mr_bad_records *records) {
    for (size_t i = 0; i < mr_bad_records_count(records); i++) {
        const entry *record = (const entry *)records->words + i;
        mr_bad_set_add(set, file_of(record), record->offset, reason_of(records, record));
    }
}

void mr_bad_set_sort(mr_bad_set *set) {
    const size_t count = mr_bad_set_count(set);
    if (count == 0) return;
    entry *entries = (entry *)set->message.words;
    qsort(entries, count, sizeof *entries, compare_places);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (compare_places(&entries[kept - 1], &entries[i]) != 0) entries[kept++] = entries[i];
    set->message.n_words = 2 * kept;
}

mr_bad_records *mr_bad_set_records(const mr_bad_set *set) {
    return set->message.words ? (mr_bad_records *)&set->message : NULL;
}

void mr_bad_set_free(mr_bad_set *set) {
    free(set->message.words);
    mr_buffer_free(&set->reasons);
}
