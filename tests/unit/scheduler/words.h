/* Events and actions as text, for traces and for what tests expect.
 *
 * "m0" is a map and "r0" a reduce. "w2" is a worker, and "w2.1" its second slot. "#7" is an
 * attempt of the first epoch, and "#3.7" one of the third. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct {
    char text[96];
} phrase;

MR_PRINTF(1, 2) phrase say(const char *format, ...);
phrase task_words(uint32_t task, uint32_t maps);
phrase event_words(const mr_event *event, uint32_t maps);
phrase action_words(const mr_action *action, uint32_t maps);
