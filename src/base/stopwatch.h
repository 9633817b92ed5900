/* Divides this process's time among a few activities, so that a report can say what limited a job.
 * A switch reads the clock, so it belongs around a block or a system call, never a record. */
#pragma once

#include <stdint.h>

/* These numbers are stored: append only. */
typedef enum {
    MR_IN_APP, /* Everything else, which includes what mr_emit does for the app. */
    MR_SORTING,
    MR_ON_DISK,
    MR_ON_NETWORK,
    MR_ACTIVITIES
} mr_activity;

/* Sets every total to zero, and begins MR_IN_APP. */
void mr_stopwatch_reset(void);
/* Returns the activity that ends, for the caller to switch back to. Leaves errno alone. */
mr_activity mr_stopwatch_switch(mr_activity next);
void mr_stopwatch_read(uint64_t spent_us[MR_ACTIVITIES]);

/* Evaluates to `call`, whose time counts as `activity`. */
#define MR_TIMED(activity, call)                                                                   \
    __extension__({                                                                                \
        mr_activity interrupted = mr_stopwatch_switch(activity);                                   \
        __typeof__(call) outcome_of_call = (call);                                                 \
        mr_stopwatch_switch(interrupted);                                                          \
        outcome_of_call;                                                                           \
    })
