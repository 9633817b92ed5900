/* What a running task is doing. An executor keeps this in memory that its worker shares, so the
 * worker can report progress without asking, and name the record after any kind of crash. */
#pragma once

#include "base/error.h"
#include "job/job.h"

enum { MR_HOT_KEY_SIZE = 100 }; /* A hot key is known by so many of its first bytes. */

/* The `file` of a failure that no one file is to blame for. */
#define MR_NO_FILE UINT32_MAX

typedef struct {
    volatile uint64_t bytes_read;
    volatile uint64_t bytes_done; /* See mr_intake. */
    volatile uint64_t offset;     /* As in Place, like the fields below. */
    volatile uint64_t keys_done;
    volatile mr_callback callback;
    volatile uint32_t file;
    volatile bool in_chunk;
    volatile bool blames_machine;
    /* The time limit is for each step of a search for bad records, or of merging a band. */
    volatile bool restarts_clock;
    volatile bool is_spent; /* The executor has ended for that reason: see mr_executor_serve. */
    uint32_t key_size;
    char key[128];

    /* A reduce's: the key that seems to have the most of the records that it has read. */
    volatile uint64_t records_read, hot_records;
    volatile uint32_t hot_key_size;
    char hot_key[MR_HOT_KEY_SIZE];
} mr_progress;

/* Notes the key that combine or reduce is about to be given. */
static inline void mr_progress_set_key(mr_progress *progress, mr_bytes key) {
    progress->key_size = (uint32_t)MR_MIN(key.size, sizeof progress->key);
    mr_put_bytes(progress->key, (mr_bytes){key.data, progress->key_size});
    progress->keys_done++;
}

/* Changes whenever the task gets anywhere, however slowly it reads. */
static inline uint64_t mr_progress_pulse(const mr_progress *progress) {
    return progress->bytes_read + progress->bytes_done + progress->offset + progress->keys_done;
}

/* Borrows from `progress`. */
static inline mr_place mr_progress_place(const mr_progress *progress) {
    mr_place place = MR__PLACE__INIT;
    place.callback = progress->callback;
    place.file = progress->file;
    place.offset = progress->offset;
    place.in_chunk = progress->in_chunk;
    place.blames_machine = progress->blames_machine;
    place.key =
        mr_to_binary((mr_bytes){progress->key, MR_MIN(progress->key_size, sizeof progress->key)});
    return place;
}

/* Borrows from `progress`. It has no records if no key stands out. */
static inline Mr__HotKey mr_progress_hot_key(const mr_progress *progress) {
    Mr__HotKey hot = MR__HOT_KEY__INIT;
    const size_t size = progress->hot_key_size;
    hot.key = mr_to_binary((mr_bytes){progress->hot_key, MR_MIN(size, sizeof progress->hot_key)});
    hot.records = progress->hot_records;
    return hot;
}

/* Borrows from both arguments. */
static inline mr_task_failure mr_failure_at(mr_place *place, mr_error *err) {
    mr_task_failure failure = MR__TASK_FAILURE__INIT;
    failure.status = err->code;
    failure.message = err->message;
    failure.place = err->code == MR_APP_FAILED || err->code == MR_BAD_FILE ? place : NULL;
    return failure;
}
