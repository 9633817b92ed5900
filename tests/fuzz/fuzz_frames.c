/* Plays the workers of a small job against the real dispatcher, through socket pairs and in virtual
 * time; or else shows a status file and a history that the input gives.
 *
 *     byte 1   the job's flags, below
 *     rest     steps, with ~~ between them: a byte of step flags, and the bytes to send;
 *              or under STORED, the status and then the history's events, with ~~ between them
 *
 * Every reply must make sense, and no worker may finish the job before each part is accepted. The
 * status and history that the job leaves must be readable, and any that are must give valid JSON.
 */
#include "support.h"

#include "coordinator/dispatcher.h"
#include "rpc/connection.h"
#include "watch/json.h"
#include "watch/page.h"
#include "watch/trace.h"

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define BETWEEN "~~"

enum { STORED = 1, MAP_ONLY = 2, NETWORK = 4, TWO_STAGES = 8, SKIPS = 16, INCREMENTAL = 32 };

enum {
    WORKER_MASK = 3,
    UNFRAMED = 4, /* The bytes go as they are, and not as the body of a frame. */
    HANGS_UP = 8,
    PAUSE_SHIFT = 4, /* The rest is the seconds that pass first. */
};

enum { WORKERS = WORKER_MASK + 1 };
enum { MAPS = 2, REDUCES = 2, EPOCH = 1, MAX_STEPS = 64, MAX_STEP_SIZE = 4 * MR_KIB };

typedef struct {
    mr_peer peer;
    mr_dispatcher *dispatcher;
    mr_connection *connection; /* NULL unless it is connected. */
    int fd;                    /* The worker's end. */
} worker;

static uint64_t now_ms;

/* The linker puts this in the place of mr_now_ms. */
uint64_t __wrap_mr_now_ms(void) {
    return now_ms;
}

static void check_assignment(const worker *self, const mr_assignment *assignment) {
    const mr_job *job = &self->dispatcher->ledger->plan->job;
    require(self->peer.worker && self->peer.state == MR_PEER_WORKING &&
            assignment->attempt >> 32 == EPOCH);
    require(assignment->task < (assignment->phase == MR_MAP ? MAPS : job->partitions));
    require(assignment->phase == MR_MAP || self->dispatcher->ledger->unknown_maps == 0);
}

static void take_reply(mr_peer *peer, const mr_reply *sent) {
    require(((worker *)peer)->connection);
    mr_reply *reply = mr_message_copy(sent);
    require(reply && reply->answer_case == sent->answer_case);
    if (reply->answer_case == MR__REPLY__ANSWER_RUN)
        check_assignment((worker *)peer, reply->run->assignment);
    mr_message_free(reply);
}

static void drop(mr_peer *peer) {
    worker *self = (worker *)peer;
    if (!self->connection) return;
    mr_connection_free(self->connection);
    self->connection = NULL;
    close(self->fd);
}

static void on_received(void *owner, const void *request) {
    worker *self = owner;
    mr_dispatcher_receive(self->dispatcher, &self->peer, request);
}

static void on_closed(void *owner, const mr_error *why) {
    worker *self = owner;
    mr_dispatcher_disconnect(self->dispatcher, &self->peer);
    drop(&self->peer);
}

static void take_step(mr_dispatcher *dispatcher, worker *workers, mr_bytes step) {
    static const mr_connection_handler HANDLER = {&mr__request__descriptor, on_received, on_closed};
    static mr_loop loop;
    if (!loop.base) loop.base = mr_allocated(event_base_new());

    const unsigned flags = take_byte(&step);
    now_ms += 1 + 1000 * (flags >> PAUSE_SHIFT);
    if (now_ms >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    worker *self = &workers[flags & WORKER_MASK];
    if (!self->connection) {
        int ends[2];
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        *self = (worker){{take_reply, drop}, dispatcher, .fd = ends[0]};
        self->connection = mr_connection_new(&loop, (mr_link){ends[1]}, &HANDLER, self);
    }
    step.size = MR_MIN(step.size, MAX_STEP_SIZE);
    mr_frame_header header = htole32((uint32_t)step.size);
    struct iovec pieces[] = {{&header, flags & UNFRAMED ? 0 : sizeof header},
                             {(char *)step.data, step.size}};
    require(writev(self->fd, pieces, MR_COUNT(pieces)) >= 0);
    if (flags & HANGS_UP) shutdown(self->fd, SHUT_WR);
    event_base_loop(loop.base, EVLOOP_NONBLOCK);
}

static void check_outcome(const mr_dispatcher *dispatcher) {
    const mr_ledger *ledger = dispatcher->ledger;
    if (!dispatcher->over || mr_dispatcher_outcome(dispatcher, "out", &fuzz_error) != MR_OK) return;
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++)
        if (mr_plan_writes_part(ledger->plan, task))
            require(ledger->results[task] && ledger->outputs[task] == MR_OUTPUT_PRESENT);
    require(ledger->skipped <= dispatcher->settings->skip_bad_records);
}

static void play(mr_dispatcher *dispatcher, worker *workers, mr_bytes *steps) {
    for (size_t i = 0; i < WORKERS; i++) workers[i].dispatcher = dispatcher;
    mr_dispatcher_start(dispatcher, (mr_sched_options){.epoch = EPOCH,
                                                       .max_failures = 3,
                                                       .max_losses = 3,
                                                       .backoff_ms = 1000,
                                                       .lease_ms = 3 * MR_LEASE_MS,
                                                       .poll_ms = 10000,
                                                       .timeout_ms = 40000,
                                                       .set_aside_ms = 5000,
                                                       .backup_ms = 2000});
    for (int i = 0; i < MAX_STEPS && steps->size > 0 && !dispatcher->over; i++)
        take_step(dispatcher, workers, take_until(steps, BETWEEN));
    check_outcome(dispatcher);
    for (size_t i = 0; i < WORKERS; i++)
        if (workers[i].connection) mr_dispatcher_release(dispatcher, &workers[i].peer);
}

static void run_stage(unsigned flags, worker *workers, mr_bytes *steps) {
    mr_input_file file = MR__INPUT_FILE__INIT;
    mr_split_plan splits[MAPS] = {{0, 1, 0, 100}, {0, 1, 100, 100}};
    mr_plan plan = {MR__JOB__INIT, &(mr_app_info)MR__APP_INFO__INIT,
                    .inputs = {.files = &file, .count = 1}, .format = MR__FORMAT__INIT,
                    .splits = {splits, MAPS}};
    mr_job *job = &plan.job;
    job->working_folder = job->shuffle_folder = job->staging_folder = (char *)temp_folder();
    job->partitions = flags & MAP_ONLY ? 0 : REDUCES;
    job->network_shuffle = flags & NETWORK;
    job->digests_shares = flags & INCREMENTAL;
    file.name = temp_path("input");
    mr_settings settings = {.attempts = 3, .skip_bad_records = flags & SKIPS ? 2 : 0};
    mr_stage_setup setup = MR__STAGE_SETUP__INIT;
    setup.job = job;

    mr_history history = {0};
    mr_tally tally;
    mr_ledger ledger = mr_ledger_new(&plan, NULL, 0, 0);
    ledger.state = "/dev/null"; /* No list can be saved there. */
    mr_history_start(&history, temp_folder());
    mr_tally_start(&tally, &plan, "job", &history, now_ms);
    mr_timeline_start(&tally.timeline, "job", 0);
    mr_dispatcher dispatcher = {&ledger, &tally, &settings, .narrates = true, .setup = &setup};
    play(&dispatcher, workers, steps);

    mr_tally_sum_up(&tally, &ledger, EPOCH);
    unlink(temp_path("status")); /* Renaming over it would make ext4 write to disk. */
    require_ok(mr_job_status_write(temp_folder(), &tally.status, &fuzz_error));
    mr_timeline_end(&tally.timeline);
    mr_history_close(&history);
    mr_dispatcher_free(&dispatcher);
    mr_tally_free(&tally);
    mr_ledger_free(&ledger);
}

/* A second stage gets the same connections, and the steps that the first has left. */
static void run_job(unsigned flags, mr_bytes steps) {
    worker workers[WORKERS] = {0};
    run_stage(flags, workers, &steps);
    if (flags & TWO_STAGES) run_stage(flags, workers, &steps);
    for (size_t i = 0; i < WORKERS; i++) drop(&workers[i].peer);
}

static void store(mr_bytes input) {
    temp_file("status", take_until(&input, BETWEEN));
    mr_buffer history = {0};
    while (input.size > 0) {
        mr_bytes event = take_until(&input, BETWEEN);
        mr_frame_header header = htole32((uint32_t)event.size);
        mr_buffer_append(&history, (mr_bytes){(const char *)&header, sizeof header});
        mr_buffer_append(&history, event);
    }
    temp_file("history", mr_buffer_bytes(&history));
    mr_buffer_free(&history);
}

static void check_json(mr_buffer *text) {
    json_t *json = json_loadb(text->data, text->size, JSON_DECODE_INT_AS_REAL, NULL);
    require(json);
    json_decref(json);
    text->size = 0;
}

static mr_status show(const mr_job_view *view, mr_buffer *text) {
    mr_limit limit;
    MR_TRY(mr_limit_find(temp_folder(), view, &limit, &fuzz_error));
    MR_TRY(
        mr_page_feed(temp_folder(), view, &limit, &(uint64_t){0}, UINT64_MAX, text, &fuzz_error));
    require(!memmem(text->data, text->size, "</", 2)); /* A report has it within a <script>. */
    check_json(text);
    MR_TRY(mr_trace_write(temp_folder(), view, text, &fuzz_error));
    check_json(text);
    return MR_OK;
}

void fuzz_one(mr_bytes input) {
    const unsigned flags = take_byte(&input);
    now_ms = 1;
    if (flags & STORED)
        store(input);
    else
        run_job(flags, input);

    mr_job_view view = {.alive = true};
    mr_buffer text = {0};
    mr_status status = mr_job_status_read(temp_folder(), &view.status, &fuzz_error);
    if (status == MR_OK) status = show(&view, &text);
    if (!(flags & STORED)) require_ok(status);
    mr_message_free(view.status);
    mr_buffer_free(&text);
}
