/* The file that tells what happened in a run, in order. Like the status it is only a view: nothing
 * that a job does depends on it, and no job fails for want of it. */
#pragma once

#include "base/file.h"
#include "plan/plan.h"

typedef Mr__Event mr_history_event;
typedef Mr__Attempt mr_attempt;

#define MR_HISTORY_EVENT(which, ...)                                                               \
    (&(mr_history_event){                                                                          \
        PROTOBUF_C_MESSAGE_INIT(&mr__event__descriptor), MR__EVENT__WHAT_##which, {__VA_ARGS__}})

/* A zeroed one is closed, and keeps nothing. */
typedef struct {
    mr_file file;
    mr_buffer unwritten;
} mr_history;

/* Replaces an earlier run's. */
void mr_history_start(mr_history *history, const char *state_folder);
/* Appends an event, which may stay in memory until the next flush. */
void mr_history_add(mr_history *history, const mr_history_event *event);
/* Writes the events that are still in memory. */
void mr_history_flush(mr_history *history);
/* Flushes and closes it. Accepts a closed one. */
void mr_history_close(mr_history *history);

/* The event is lent. */
typedef void mr_history_visitor(void *owner, const mr_history_event *event);
/* Visits the events from *offset, which starts at 0, until it has passed `until` or what has been
 * written. A history that is missing is empty. */
mr_status mr_history_read(const char *state_folder, uint64_t *offset, uint64_t until,
                          mr_history_visitor *visit, void *owner, mr_error *err);

/* What users call the way that an attempt ended. */
const char *mr_outcome_name(const mr_attempt *attempt);
/* Whether it failed, timed out or was lost. */
static inline bool mr_attempt_went_wrong(const mr_attempt *attempt) {
    return attempt->outcome >= MR__ATTEMPT__OUTCOME__FAILED &&
           attempt->outcome <= MR__ATTEMPT__OUTCOME__LOST;
}
/* How long it ran. */
static inline uint64_t mr_attempt_ms(const mr_attempt *attempt) {
    return attempt->end_ms - attempt->start_ms;
}
