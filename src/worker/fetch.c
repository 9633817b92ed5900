#include "worker/fetch.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/units.h"
#include "rpc/tcp.h"
#include "worker/shuffle_frame.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

enum { CALLS_AT_ONCE = 4, MAX_BREAKS = 3, PAUSE_MS = 50, FRAMES_PER_TURN = 8, PULSE_MS = 100 };

typedef enum { SHAKING_HANDS, AWAITING_WELCOME, ASKING, RECEIVING } call_state;

typedef struct {
    mr_delivery *delivery; /* NULL if this place is free. */
    mr_link link;
    call_state state;
    uint64_t heard_ms;
    mr_buffer request;
    mr_bytes unsent;
    size_t received; /* Of the frame. */
    struct {
        mr_shuffle_frame head;
        char body[MR_SHUFFLE_FRAME_SIZE];
    } frame;
} call;

struct mr_fetcher {
    pthread_t thread;
    /* A socket pair, on which each side hangs up: the owner to stop the thread, which does so when
     * it ends. */
    int owner_end, thread_end;
    _Atomic uint64_t arrivals;
    _Atomic mr_status outcome; /* MR_OK until it fails. */
    mr_error error;            /* Is set before that. */

    /* The rest is the thread's. */
    mr_fetch_options options;
    STAILQ_HEAD(, mr_delivery) waiting;
    size_t unfinished;
    uint64_t spool_size;
    ZSTD_DCtx *decompressor;
    call calls[CALLS_AT_ONCE];
    char unpacked[MR_SHUFFLE_FRAME_SIZE];
};

static void hang_up(call *self) {
    if (self->delivery) mr_link_close(&self->link);
    mr_buffer_free(&self->request);
    self->delivery = NULL;
}

static void call_again_later(mr_fetcher *all, call *self) {
    mr_delivery *delivery = self->delivery;
    delivery->extent_count = 0;
    delivery->ready_at_ms = mr_now_ms() + PAUSE_MS / 2 + mr_random() % PAUSE_MS;
    STAILQ_INSERT_TAIL(&all->waiting, delivery, queue_link);
    hang_up(self);
}

static mr_status dial(const mr_fetcher *all, call *self, mr_delivery *delivery, mr_error *err) {
    mr_fetch_request fetch = MR__FETCH__INIT;
    fetch.outputs = &delivery->outputs;
    fetch.first_bucket = all->options.first_bucket;
    fetch.buckets = all->options.buckets;
    mr_frame_pack(&fetch, &self->request);
    self->unsent = mr_buffer_bytes(&self->request);
    self->delivery = delivery;
    self->link = (mr_link){.fd = -1};
    self->state = SHAKING_HANDS;
    self->heard_ms = mr_now_ms() - delivery->silence_ms;
    delivery->silence_ms = 0;
    self->received = 0;
    mr_endpoint to;
    if (mr_endpoint_parse(delivery->address, &to, err) != MR_OK) return err->code = MR_CLOSED;
    return mr_tcp_start_dialling(&to, delivery->breaks, all->options.secret, &self->link, err);
}

static mr_status store(mr_fetcher *all, call *self, mr_error *err) {
    mr_bytes bytes = {self->frame.body, self->frame.head.size};
    if (self->frame.head.kind == MR_SHUFFLE_ZSTD) {
        if (!all->decompressor) all->decompressor = mr_allocated(ZSTD_createDCtx());
        bytes = (mr_bytes){all->unpacked,
                           ZSTD_decompressDCtx(all->decompressor, all->unpacked,
                                               MR_SHUFFLE_FRAME_SIZE, bytes.data, bytes.size)};
        if (ZSTD_isError(bytes.size))
            return mr_error_set(err, MR_CLOSED, "a shuffle frame is malformed");
    }
    if (bytes.size == 0) return MR_OK;
    mr_delivery *delivery = self->delivery;
    MR_PUSH(delivery->extents, delivery->extent_count,
            (mr_extent){all->spool_size, (uint32_t)bytes.size});
    all->spool_size += bytes.size;
    return mr_file_write(all->options.spool, bytes, err);
}

static mr_status take_frame(mr_fetcher *all, call *self, mr_error *err) {
    self->received = 0;
    if (self->frame.head.kind == MR_SHUFFLE_BUSY) {
        call_again_later(all, self);
    } else if (self->state == AWAITING_WELCOME) {
        self->state = ASKING;
    } else if (self->frame.head.kind == MR_SHUFFLE_END) {
        all->unfinished--;
        hang_up(self);
    } else {
        return store(all, self, err);
    }
    return MR_OK;
}

static mr_status receive(call *self, bool *whole, mr_error *err) {
    const mr_shuffle_frame *head = &self->frame.head;
    for (size_t got = 1; got > 0; self->received += got) {
        bool has_head = self->received >= sizeof *head;
        if (has_head && (head->size > MR_SHUFFLE_FRAME_SIZE || head->kind > MR_SHUFFLE_BUSY))
            return mr_error_set(err, MR_CLOSED, "a shuffle frame is malformed");
        size_t wanted = sizeof *head + (has_head ? head->size : 0) - self->received;
        if ((*whole = wanted == 0)) break;
        MR_TRY(mr_link_read(&self->link, (char *)&self->frame + self->received, wanted, &got, err));
    }
    return MR_OK;
}

/* Goes on until it would have to wait, or has had its share of this turn. */
static mr_status advance(mr_fetcher *all, call *self, mr_error *err) {
    bool done = true;
    if (self->state == SHAKING_HANDS && mr_link_handshake(&self->link, &done, err) != MR_OK)
        return err->code = MR_CLOSED;
    if (self->state == SHAKING_HANDS && done) self->state = AWAITING_WELCOME;
    for (int frames = 0; done && self->delivery; frames++) {
        if (self->state == ASKING) {
            MR_TRY(mr_link_write(&self->link, &self->unsent, err));
            if (self->unsent.size > 0) break;
            self->state = RECEIVING;
        }
        if (frames == FRAMES_PER_TURN) {
            self->link.awaits = POLLOUT; /* At once: TLS may hold bytes that poll cannot see. */
            break;
        }
        MR_TRY(receive(self, &done, err));
        if (done) MR_TRY(take_frame(all, self, err));
    }
    return MR_OK;
}

static mr_status give_up(call *self, mr_error *err) {
    self->delivery->failed = true;
    mr_wrap(err, "cannot fetch map output from %s", self->delivery->address);
    return err->code = MR_LOST_OUTPUT;
}

/* MR_CLOSED is the other side's doing. Any other failure is this machine's. */
static mr_status judge(mr_fetcher *all, call *self, mr_status status, mr_error *err) {
    if (status != MR_CLOSED) return status;
    if (++self->delivery->breaks == MAX_BREAKS) return give_up(self, err);
    self->delivery->silence_ms = mr_now_ms() - self->heard_ms;
    call_again_later(all, self);
    return err->code = MR_OK;
}

static mr_status start_calls(mr_fetcher *all, mr_error *err) {
    for (call *self = all->calls; self < all->calls + CALLS_AT_ONCE; self++) {
        mr_delivery *next = STAILQ_FIRST(&all->waiting);
        if (self->delivery || !next || next->ready_at_ms > mr_now_ms()) continue;
        STAILQ_REMOVE_HEAD(&all->waiting, queue_link);
        mr_status status = dial(all, self, next, err);
        MR_TRY(judge(all, self, status == MR_OK ? advance(all, self, err) : status, err));
    }
    return MR_OK;
}

static mr_status turn(mr_fetcher *all, mr_error *err) {
    struct pollfd links[CALLS_AT_ONCE + 1];
    links[CALLS_AT_ONCE] = (struct pollfd){.fd = all->thread_end, .events = POLLIN};
    for (size_t i = 0; i < CALLS_AT_ONCE; i++) {
        const call *self = &all->calls[i];
        links[i] = (struct pollfd){self->delivery ? self->link.fd : -1, self->link.awaits};
    }
    poll(links, MR_COUNT(links),
         STAILQ_EMPTY(&all->waiting) ? MR_FETCH_PATIENCE_MS / 10 : PAUSE_MS / 2);
    if (links[CALLS_AT_ONCE].revents) return mr_error_set(err, MR_FAILED, "the fetch was stopped");
    uint64_t now_ms = mr_now_ms();
    for (size_t i = 0; i < CALLS_AT_ONCE; i++) {
        call *self = &all->calls[i];
        if (links[i].revents) {
            all->arrivals++;
            mr_status status = advance(all, self, err);
            if (status == MR_OK) self->heard_ms = now_ms;
            MR_TRY(judge(all, self, status, err));
        } else if (self->delivery && now_ms >= self->heard_ms + MR_FETCH_PATIENCE_MS) {
            mr_error_set(err, MR_CLOSED, "no answer for %d s", MR_FETCH_PATIENCE_MS / 1000);
            return give_up(self, err);
        }
    }
    return MR_OK;
}

static void *fetch_all(void *fetcher) {
    mr_fetcher *all = fetcher;
    mr_error *err = &all->error;
    mr_status status = MR_OK;
    while (status == MR_OK && (status = start_calls(all, err)) == MR_OK && all->unfinished > 0)
        status = turn(all, err);
    for (size_t i = 0; i < CALLS_AT_ONCE; i++) hang_up(&all->calls[i]);
    ZSTD_freeDCtx(all->decompressor);
    all->outcome = status;
    shutdown(all->thread_end, SHUT_WR);
    return NULL;
}

/* It takes no signal: the app's are not for it, and a broken connection's SIGPIPE stays pending. */
static mr_status start_thread(mr_fetcher *all, mr_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "start a fetch");
    all->owner_end = ends[0];
    all->thread_end = ends[1];
    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    const int refusal = pthread_create(&all->thread, NULL, fetch_all, all);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (refusal == 0) return MR_OK;
    close(ends[0]);
    close(ends[1]);
    errno = refusal;
    return mr_error_errno(err, "start a fetch");
}

mr_status mr_fetcher_start(mr_fetch_options options, mr_delivery *deliveries, size_t count,
                           mr_fetcher **out, mr_error *err) {
    mr_fetcher *all = MR_NEW(mr_fetcher);
    all->options = options;
    STAILQ_INIT(&all->waiting);
    /* Each reducer starts somewhere else, so that they do not all call on the same worker. */
    for (size_t i = 0, first = mr_random() % MR_MAX(count, 1); i < count; i++) {
        mr_delivery *delivery = &deliveries[(first + i) % count];
        if (delivery->outputs.n_attempts == 0) continue;
        STAILQ_INSERT_TAIL(&all->waiting, delivery, queue_link);
        all->unfinished++;
    }
    if (start_thread(all, err) != MR_OK) {
        free(all);
        return err->code;
    }
    *out = all;
    return MR_OK;
}

mr_status mr_fetcher_wait(mr_fetcher *fetcher, volatile uint64_t *pulse, mr_error *err) {
    struct pollfd end = {.fd = fetcher->owner_end, .events = POLLIN};
    while (poll(&end, 1, PULSE_MS) < 1) *pulse += atomic_exchange(&fetcher->arrivals, 0);
    if (fetcher->outcome != MR_OK) *err = fetcher->error;
    return fetcher->outcome;
}

void mr_fetcher_free(mr_fetcher *fetcher) {
    if (!fetcher) return;
    shutdown(fetcher->owner_end, SHUT_WR);
    pthread_join(fetcher->thread, NULL);
    close(fetcher->owner_end);
    close(fetcher->thread_end);
    free(fetcher);
}
