/* Plays a script of events to the scheduler, and compares its actions, as words, with the script's.
 *
 * The timers that fall due between two lines are fired, and must do nothing. A line that is a
 * timer must come at just the time that the scheduler asked for. Workers have one slot each. */
#pragma once

#include "sim.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    uint64_t at_ms;
    mr_event event;
    const char *actions;
} script_line;

typedef struct {
    const char *name;
    mr_sched_options options; /* The epoch is 1 unless it says otherwise. */
    uint32_t workers;         /* These have joined before the first line. */
    script_line lines[20];
} script;

#define ID(number) ((uint64_t)1 << 32 | (number))

#define TIMER                                                                                      \
    { MR_EVENT_TIMER }
#define JOINS(w)                                                                                   \
    { MR_EVENT_JOIN, w, .slots = 1 }
#define LEAVES(w)                                                                                  \
    { MR_EVENT_LEAVE, w }
#define HANGS_UP(w)                                                                                \
    { MR_EVENT_LOST, w }
#define BEATS(w)                                                                                   \
    { MR_EVENT_HEARTBEAT, w }
#define ASKS(w)                                                                                    \
    { MR_EVENT_GET_TASK, w }
#define REPORTS(w, number, ...)                                                                    \
    { MR_EVENT_PROGRESS, w, .attempt = ID(number), __VA_ARGS__ }
#define DID(w, t, number, ...)                                                                     \
    { MR_EVENT_DONE, w, .task = (t), .attempt = ID(number), __VA_ARGS__ }
#define FAILS(w, number, ...)                                                                      \
    { MR_EVENT_FAILED, w, .attempt = ID(number), __VA_ARGS__ }
#define UNREADABLE(t, number)                                                                      \
    { MR_EVENT_OUTPUT_LOST, .task = (t), .attempt = ID(number) }
#define UNREACHABLE(w)                                                                             \
    { MR_EVENT_UNREACHABLE, w }
#define HOLD(ms)                                                                                   \
    { MR_EVENT_HOLD, .hold_ms = (ms) }

/* For a test that describes or restores tasks before the first line. */
mr_sched *script_scheduler(const script *row);
/* Frees `sched`. */
void script_play_on(const script *row, mr_sched *sched);
void script_play(const script *rows, size_t count);
