/* Finds what is holding a phase up while it runs, and says what the user can do about it. */
#pragma once

#include "coordinator/timeline.h"

typedef Mr__Advice mr_advice;

/* The phase in which an attempt runs. */
typedef struct {
    const mr_plan *plan;
    const Mr__PhaseStatus *phase;
    uint64_t usual_ms; /* The mean of the tasks that this run has finished; 0 if there are none. */
    uint64_t elapsed_ms; /* Of the round. */
    uint32_t idle_slots;
} mr_phase_facts;

/* Takes one of the timeline's running attempts. NULL if nothing is wrong with it; else the caller
 * frees the advice with mr_message_free. */
mr_advice *mr_advise(const mr_attempt *running, const mr_phase_facts *facts);
/* Appends two lines that are safe to show, after `before` and after `indent`. Accepts NULL. */
void mr_advice_describe(const mr_advice *advice, const char *before, const char *indent,
                        mr_buffer *text);
