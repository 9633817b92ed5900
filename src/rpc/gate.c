#include "rpc/gate.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/units.h"
#include "rpc/tcp.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { MAX_LOGGED_REFUSALS = 10, CROWDED_PAUSE_MS = 100 };

typedef struct stranger {
    mr_gate *gate;
    mr_link link;
    mr_endpoint address;
    uint64_t deadline_ms;
    struct event *event;
    TAILQ_ENTRY(stranger) queue_link;
} stranger;

struct mr_gate {
    mr_loop *loop;
    int listener;
    const mr_secret *secret;
    void (*admit)(void *owner, mr_link link);
    void *owner;
    struct event *event;
    TAILQ_HEAD(, stranger) strangers; /* The oldest first. */
    size_t free_places, refusals;
};

static mr_link release(stranger *self) {
    mr_link link = self->link;
    TAILQ_REMOVE(&self->gate->strangers, self, queue_link);
    self->gate->free_places++;
    event_free(self->event);
    free(self);
    return link;
}

static void turn_away(stranger *self) {
    mr_link link = release(self);
    mr_link_close(&link);
}

static void greet(int fd, short events, void *owner) {
    stranger *self = owner;
    mr_gate *gate = self->gate;
    mr_error err;
    bool proven;
    mr_status status = mr_link_handshake(&self->link, &proven, &err);
    if (status == MR_FAILED && gate->refusals++ < MAX_LOGGED_REFUSALS)
        mr_log("refused a connection from %s, which does not hold the secret (%s)",
               self->address.host, err.message);
    if (status == MR_OK && proven)
        gate->admit(gate->owner, release(self));
    else if (status != MR_OK || mr_now_ms() >= self->deadline_ms)
        turn_away(self);
    else
        mr_loop_await(self->event, fd, self->link.awaits == POLLOUT ? EV_WRITE : EV_READ,
                      self->deadline_ms);
}

/* One for each turn of the loop, so that handshakes go on while a crowd arrives. */
static void take_one(int unused, short events, void *owner) {
    mr_gate *gate = owner;
    int fd = mr_tcp_accept(gate->listener);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        mr_loop_await(gate->event, -1, 0, mr_now_ms() + CROWDED_PAUSE_MS);
    else
        mr_loop_await(gate->event, gate->listener, EV_READ, UINT64_MAX);
    if (fd < 0) return;
    if (gate->free_places == 0) turn_away(TAILQ_FIRST(&gate->strangers));
    stranger *self = MR_NEW(stranger);
    *self =
        (stranger){gate, mr_secret_answer(gate->secret, fd), mr_tcp_far_end(fd),
                   mr_now_ms() + MR_GATE_PATIENCE_MS, evtimer_new(gate->loop->base, greet, self)};
    TAILQ_INSERT_TAIL(&gate->strangers, self, queue_link);
    gate->free_places--;
    mr_loop_await(self->event, fd, EV_READ, self->deadline_ms);
}

mr_gate *mr_gate_new(mr_loop *loop, int listener, const mr_secret *secret,
                     void (*admit)(void *owner, mr_link link), void *owner) {
    mr_gate *gate = MR_NEW(mr_gate);
    *gate =
        (mr_gate){loop, listener, secret, admit, owner, evtimer_new(loop->base, take_one, gate)};
    gate->free_places = MR_MIN(mr_spare_descriptors() / 2, MR_GATE_PLACES);
    TAILQ_INIT(&gate->strangers);
    mr_loop_await(gate->event, listener, EV_READ, UINT64_MAX);
    return gate;
}

void mr_gate_free(mr_gate *gate) {
    if (!gate) return;
    for (stranger *self = TAILQ_FIRST(&gate->strangers), *next; self; self = next) {
        next = TAILQ_NEXT(self, queue_link);
        turn_away(self);
    }
    event_free(gate->event);
    free(gate);
}
