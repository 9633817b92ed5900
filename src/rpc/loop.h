/* An event loop that its owner turns by hand, checking its own state and deadlines in between. */
#pragma once

#include "base/error.h"

#include <event2/event.h>
#include <signal.h>

typedef struct {
    struct event_base *base;
    int stop_signal;  /* SIGINT, SIGTERM or SIGHUP, once one has come. */
    bool child_ended; /* Set by SIGCHLD; the owner clears it. */

    struct event *signal_event, *timer;
    sigset_t earlier_mask;
} mr_loop;

/* Takes those four signals over until the loop is closed. The struct must not move. */
mr_status mr_loop_open(mr_loop *loop, mr_error *err);
/* While the loop is not being turned, signals can be left to their handlers. */
void mr_loop_return_signals(mr_loop *loop);
void mr_loop_take_signals(mr_loop *loop);
/* Waits for something to happen, or for mr_now_ms() to reach `wake_at_ms`, and handles it. */
void mr_loop_turn(mr_loop *loop, uint64_t wake_at_ms);
/* Makes an event fire once: when `fd` is ready for `what`, or else at `deadline_ms`. */
void mr_loop_await(struct event *event, int fd, short what, uint64_t deadline_ms);
/* Accepts a zeroed loop. */
void mr_loop_close(mr_loop *loop);

/* The signals that ask a process to stop. SIGHUP is left out under nohup. */
sigset_t mr_stop_signals(void);
