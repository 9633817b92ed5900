/* crowd - many workers in one process, which finish every task at once and without doing it.
 *
 *   crowd ADDRESS WORKERS [SECRET_FILE]
 *
 * Each has a connection of its own and one slot, and sends what a real worker sends, heartbeats
 * included. None asks for a task until all have been registered or refused. A part is an empty
 * file, since the coordinator looks for it. When the job is done, this prints the number of workers
 * that were registered, of those that were given tasks, and of tasks; and then the seconds from the
 * first request to the last report. It is built with the scheduler's tests. */
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/units.h"
#include "output/attempt_output.h"
#include "rpc/loop.h"
#include "rpc/rpc.h"
#include "rpc/socket.h"
#include "rpc/tcp.h"

#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    mr_link link;
    struct event *readable; /* NULL once it has been sent away. */
    bool is_registered;
    uint64_t tasks;
} worker;

static struct {
    mr_loop loop;
    mr_secret *secret;
    mr_job *job;
    worker *workers;
    size_t count, registered, refused, dismissed, busy;
    uint64_t tasks, started_ms, finished_ms, heartbeat_at_ms;
} crowd;

static void check(mr_status status, const mr_error *err) {
    if (status == MR_OK) return;
    fprintf(stderr, "crowd: %s\n", err->message);
    exit(1);
}

/* The coordinator may have hung up, which reading will show. */
static void tell(worker *self, const mr_request *request, const mr_request *then) {
    static mr_buffer frames;
    mr_error ignored;
    frames.size = 0;
    mr_frame_pack(request, &frames);
    if (then) mr_frame_pack(then, &frames);
    mr_link_write_all(&self->link, mr_buffer_bytes(&frames), &ignored);
}

static void tell_from_all(const mr_request *request) {
    for (worker *self = crowd.workers; self < crowd.workers + crowd.count; self++)
        if (self->readable && self->is_registered) tell(self, request, NULL);
}

static void beat_if_due(void) {
    if (mr_now_ms() < crowd.heartbeat_at_ms) return;
    tell_from_all(MR_REQUEST(HEARTBEAT, .heartbeat = &(Mr__Heartbeat)MR__HEARTBEAT__INIT));
    crowd.heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
}

static void finish_task(worker *self, const mr_assignment *assignment) {
    mr_task_result result = MR__TASK_RESULT__INIT;
    mr_attempt_output empty = {0};
    if (mr_job_writes_parts(crowd.job, assignment->phase)) {
        mr_error err;
        check(chdir(crowd.job->working_folder) == 0 ? MR_OK : mr_error_errno(&err, "chdir"), &err);
        check(mr_attempt_output_open(&empty, crowd.job, assignment, &err), &err);
        check(mr_attempt_output_finish(&empty, &result, &(uint64_t){0}, &err), &err);
    }
    result.checksum = assignment->attempt;
    mr_report report = MR__REPORT__INIT;
    report.attempt = assignment->attempt;
    report.phase = assignment->phase;
    report.task = assignment->task;
    report.result = &result;
    tell(self, MR_REQUEST(COMPLETE_TASK, .complete_task = &report),
         MR_REQUEST(GET_TASK, .get_task = 0));
    mr_attempt_output_free(&empty);
    crowd.busy += self->tasks++ == 0;
    crowd.tasks++;
    crowd.finished_ms = mr_now_ms();
}

static void set_up(worker *self, const mr_job *job) {
    if (!crowd.job) crowd.job = mr_message_copy(job);
    mr_registration introduction = mr_introduction(1);
    if (self->link.tls) introduction.shuffle_address = ":1"; /* Nobody fetches. */
    tell(self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction), NULL);
}

static void hang_up(worker *self) {
    event_free(self->readable);
    self->readable = NULL;
    mr_link_close(&self->link);
}

static void obey(worker *self, const mr_reply *reply) {
    mr_error err;
    switch (reply->answer_case) {
    case MR__REPLY__ANSWER_REGISTERED:
        self->is_registered = true;
        crowd.registered++;
        break;
    case MR__REPLY__ANSWER_SETUP: set_up(self, reply->setup->job); break;
    case MR__REPLY__ANSWER_RUN: finish_task(self, reply->run->assignment); break;
    case MR__REPLY__ANSWER_WAIT: tell(self, MR_REQUEST(GET_TASK, .get_task = 0), NULL); break;
    case MR__REPLY__ANSWER_REFUSED:
        if (crowd.refused++ == 0) fprintf(stderr, "crowd: refused: %s\n", reply->refused);
        hang_up(self);
        break;
    case MR__REPLY__ANSWER_EXIT:
        if (reply->exit != MR_OK) check(mr_explain_dismissal(reply, &err), &err);
        crowd.dismissed++;
        hang_up(self);
        break;
    default: break;
    }
}

/* The list of map outputs is read but not decoded. Real workers do that on their own machines. */
static mr_status take_reply(worker *self, mr_error *err) {
    static mr_buffer room;
    mr_frame_header header;
    size_t size;
    void *reply;
    MR_TRY(mr_link_read_all(&self->link, &header, sizeof header, err));
    MR_TRY(mr_frame_size(header, &size, err));
    MR_TRY(mr_link_read_all(&self->link, mr_buffer_reserve(&room, size), size, err));
    if (size > 0 && *room.data >> 3 == MR__REPLY__ANSWER_MAP_OUTPUTS) return MR_OK;
    MR_TRY(mr_frame_unpack(&mr__reply__descriptor, (mr_bytes){room.data, size}, &reply, err));
    obey(self, reply);
    mr_message_free(reply);
    return MR_OK;
}

static void take_replies(int fd, short events, void *owner) {
    worker *self = owner;
    mr_error err;
    do check(take_reply(self, &err), &err);
    while (self->readable && self->link.tls && SSL_pending(self->link.tls));
    beat_if_due();
}

static mr_status dial(const char *address, mr_link *link, mr_error *err) {
    if (!mr_is_tcp(address)) return mr_socket_connect(address, &link->fd, err);
    mr_endpoint to;
    MR_TRY(mr_endpoint_parse(address, &to, err));
    return mr_tcp_dial(&to, crowd.secret, link, err);
}

static void join(worker *self, const char *address) {
    mr_error err;
    check(dial(address, &self->link, &err), &err);
    self->readable =
        event_new(crowd.loop.base, self->link.fd, EV_READ | EV_PERSIST, take_replies, self);
    event_add(self->readable, NULL);
    tell(self, MR_REQUEST(HELLO, .hello = MR_PROTOCOL_VERSION), NULL);
}

static void turn(void) {
    beat_if_due();
    mr_loop_turn(&crowd.loop, crowd.heartbeat_at_ms);
    if (crowd.loop.stop_signal) exit(1);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc != (mr_is_tcp(argv[1]) ? 4 : 3)) {
        fputs("usage: crowd unix:PATH WORKERS, or crowd HOST:PORT WORKERS SECRET_FILE\n", stderr);
        return 2;
    }
    mr_error err;
    uint64_t count;
    check(mr_parse_count(argv[2], 1, UINT16_MAX, &count, &err), &err);
    if (argc == 4) check(mr_secret_from_file(argv[3], &crowd.secret, &err), &err);
    check(mr_loop_open(&crowd.loop, &err), &err);
    mr_raise_descriptor_limit();

    crowd.workers = mr_alloc(count, sizeof *crowd.workers);
    while (crowd.count < count) {
        join(&crowd.workers[crowd.count++], argv[1]);
        while (crowd.registered + crowd.refused < crowd.count) turn();
    }
    crowd.started_ms = crowd.finished_ms = mr_now_ms();
    tell_from_all(MR_REQUEST(GET_TASK, .get_task = 0));
    while (crowd.dismissed < crowd.registered) turn();
    printf("%zu %zu %llu %.3f\n", crowd.registered, crowd.busy, (unsigned long long)crowd.tasks,
           (double)(crowd.finished_ms - crowd.started_ms) / 1000);
    return 0;
}
