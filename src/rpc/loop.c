#include "rpc/loop.h"

#include "base/memory.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

sigset_t mr_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

static void read_signals(int fd, short events, void *owner) {
    mr_loop *loop = owner;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD)
            loop->child_ended = true;
        else
            loop->stop_signal = (int)info.ssi_signo;
    }
}

static void wake(int fd, short events, void *owner) {
}

static void *allocate(size_t size) {
    return mr_resize(NULL, size, 1);
}

static void *reallocate(void *pointer, size_t size) {
    return mr_resize(pointer, size, 1);
}

static sigset_t watched_signals(void) {
    sigset_t signals = mr_stop_signals();
    sigaddset(&signals, SIGCHLD);
    return signals;
}

void mr_loop_take_signals(mr_loop *loop) {
    sigset_t signals = watched_signals();
    sigprocmask(SIG_BLOCK, &signals, &loop->earlier_mask);
    loop->child_ended = true; /* For all that it knows. */
}

void mr_loop_return_signals(mr_loop *loop) {
    sigprocmask(SIG_SETMASK, &loop->earlier_mask, NULL);
}

mr_status mr_loop_open(mr_loop *loop, mr_error *err) {
    event_set_mem_functions(allocate, reallocate,
                            free); /* So no call of libevent's lacks memory. */
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER); /* The clock of mr_now_ms. */
    *loop = (mr_loop){.base = event_base_new_with_config(config)};
    event_config_free(config);
    if (!loop->base) return mr_error_errno(err, "start an event loop");
    loop->timer = evtimer_new(loop->base, wake, NULL);

    mr_loop_take_signals(loop);
    sigset_t signals = watched_signals();
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) return mr_error_errno(err, "watch for signals");
    loop->signal_event = event_new(loop->base, fd, EV_READ | EV_PERSIST, read_signals, loop);
    event_add(loop->signal_event, NULL);
    return MR_OK;
}

void mr_loop_await(struct event *event, int fd, short what, uint64_t deadline_ms) {
    enum { LONGEST_WAIT_MS = 3600 * 1000 };
    uint64_t now_ms = mr_now_ms();
    long wait_ms = (long)MR_MIN(deadline_ms - MR_MIN(now_ms, deadline_ms), LONGEST_WAIT_MS);
    event_del(event);
    event_assign(event, event_get_base(event), fd, what, event_get_callback(event),
                 event_get_callback_arg(event));
    event_add(event, &(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000});
}

void mr_loop_turn(mr_loop *loop, uint64_t wake_at_ms) {
    mr_loop_await(loop->timer, -1, 0, wake_at_ms);
    event_base_loop(loop->base, EVLOOP_ONCE);
}

void mr_loop_close(mr_loop *loop) {
    if (!loop->base) return;
    if (loop->signal_event) {
        int fd = event_get_fd(loop->signal_event);
        event_free(loop->signal_event);
        close(fd);
    }
    event_free(loop->timer);
    event_base_free(loop->base);
    mr_loop_return_signals(loop);
    loop->base = NULL;
}
