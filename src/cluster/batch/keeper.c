#include "cluster/batch/keeper.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/units.h"
#include "cluster/batch/slurm_queue.h"
#include "worker/launched.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Between two looks at the queue. It doubles while nothing changes, to spare the controller. */
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
    PAUSE_AFTER_REFUSAL_MS = 30000,
    /* Time limits in a row with no task finished, which show that the tasks do not fit in one. */
    MOST_EXPIRIES = 5,
    GOOD_LIFE_MS = 60000, /* A job that fails sooner was of no use, whatever the others did. */
    LONGEST_CLEARING_MS = 3000,
    LONGEST_CANCELLING_MS = 600000,
    LOG_TAIL_SIZE = MR_KIB,
};

/* A place for one worker, which one batch job after another fills. */
typedef struct {
    uint64_t failures, expiries; /* Since the last of its jobs that was of use. */
    uint64_t waited_ms;          /* When its job was last known to wait, */
    uint64_t progress_before;    /* and the progress at that time. */
} place;

typedef struct {
    const mr_keeper_plan *plan;
    int socket;
    place *places;
    mr_batch_job *jobs; /* One for each place. */
    uint64_t progress;  /* Grows when tasks finish. */
    uint64_t pause_ms, submit_at_ms;
    bool is_wanted, has_submitted, is_refused, is_blind;
    char waiting_note[256];
    mr_error last_trouble;
} keeper;

static void tell(const keeper *self, mr_keeper_packet kind, const char *text) {
    char *packet = mr_sprintf("%c%s", kind, text);
    send(self->socket, packet, strlen(packet), MSG_NOSIGNAL);
    free(packet);
}

/* Takes the coordinator's packets until `until_ms`, or until there is a reason to act. */
static void listen_until(keeper *self, uint64_t until_ms) {
    while (self->is_wanted) {
        char kind;
        const ssize_t size = recv(self->socket, &kind, 1, MSG_DONTWAIT);
        const uint64_t now_ms = mr_now_ms();
        if (size == 0 || (size < 0 && errno != EAGAIN)) {
            self->is_wanted = false;
        } else if (size < 0) {
            if (now_ms >= until_ms) return;
            poll(&(struct pollfd){self->socket, POLLIN}, 1, (int)(until_ms - now_ms));
        } else if (kind == MR_KEEPER_TASK_DONE) {
            self->progress++;
        } else {
            self->pause_ms = FIRST_PAUSE_MS;
            until_ms = MR_MIN(until_ms, now_ms + FIRST_PAUSE_MS);
        }
    }
}

static size_t count_live_jobs(const keeper *self) {
    size_t count = 0;
    for (size_t i = 0; i < self->plan->job_count; i++)
        count += mr_batch_job_is_live(&self->jobs[i]);
    return count;
}

static bool is_given_up(const keeper *self, size_t index) {
    const place *at = &self->places[index];
    return at->failures >= self->plan->attempts || at->expiries >= MOST_EXPIRIES;
}

static char *log_path(const keeper *self, size_t index) {
    return mr_sprintf("%s/%zu", self->plan->log_folder, index);
}

static void mark_as_waiting(keeper *self, size_t index) {
    self->places[index].waited_ms = mr_now_ms();
    self->places[index].progress_before = self->progress;
}

/* Fills the empty places, up to the first refusal. */
static mr_status submit_jobs(keeper *self, mr_error *err) {
    const mr_keeper_plan *plan = self->plan;
    for (size_t i = 0; i < plan->job_count && self->is_wanted; i++) {
        if (self->jobs[i].id || is_given_up(self, i)) continue;
        char *path = log_path(self, i);
        unlink(path);
        const mr_status status = mr_queue_submit(
            &plan->options, path, mr_buffer_bytes(&plan->script), &self->jobs[i], err);
        free(path);
        if (status != MR_OK) return mr_wrap(err, "submit a worker");
        mark_as_waiting(self, i);
        self->has_submitted = true;
        self->pause_ms = FIRST_PAUSE_MS;
        listen_until(self, 0);
    }
    return MR_OK;
}

/* Slurm may refuse a job for now, as at a user's limit, and take it later. So a refusal is final
 * only if it is of the first job, or comes again when no job is left. */
static mr_status fill_places(keeper *self, mr_error *err) {
    if (mr_now_ms() < self->submit_at_ms) return MR_OK;
    const bool was_refused = self->is_refused;
    self->is_refused = submit_jobs(self, err) != MR_OK;
    if (!self->is_refused) return MR_OK;
    if (!self->has_submitted || (was_refused && count_live_jobs(self) == 0)) return err->code;
    self->submit_at_ms = mr_now_ms() + PAUSE_AFTER_REFUSAL_MS;
    mr_error_append(err, "\n  it will be submitted again");
    if (!was_refused) tell(self, MR_KEEPER_WARNING, err->message);
    return MR_OK;
}

static void append_log(const keeper *self, size_t index, mr_error *to) {
    char *path = log_path(self, index);
    mr_buffer log = {0};
    mr_error ignored;
    if (mr_read_file(path, &log, &ignored) != MR_OK) log.size = 0;
    const size_t size = MR_MIN(log.size, (size_t)LOG_TAIL_SIZE);
    char *tail = mr_strndup(mr_buffer_bytes(&log).data + log.size - size, size);
    for (char *rest = tail; rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line && !strstr(line, MR_WORKER_RUNS)) mr_error_append(to, "\n    %s", line);
    }
    free(tail);
    mr_buffer_free(&log);
    free(path);
}

static void empty_place(keeper *self, size_t index) {
    place *at = &self->places[index];
    mr_batch_job *job = &self->jobs[index];
    const bool has_expired = job->state == MR_BATCH_EXPIRED;
    const bool saw_progress = self->progress > at->progress_before;
    if (saw_progress) at->expiries = 0;
    if (saw_progress && mr_now_ms() - at->waited_ms >= GOOD_LIFE_MS) at->failures = 0;
    if (!has_expired) at->failures++;
    if (has_expired && !saw_progress) at->expiries++;

    mr_error *trouble = &self->last_trouble;
    const bool is_last = is_given_up(self, index);
    mr_error_set(trouble, MR_FAILED, "batch job %" PRIu64 " has ended (%s); %s", job->id,
                 job->state_name, is_last ? "giving up on this worker" : "submitting another");
    if (has_expired && is_last)
        mr_error_append(trouble,
                        ": no task finished in %d such jobs, so give sbatch a longer `--time`",
                        MOST_EXPIRIES);
    if (!has_expired) append_log(self, index, trouble);
    tell(self, has_expired && !is_last ? MR_KEEPER_NOTE : MR_KEEPER_WARNING, trouble->message);
    *job = (mr_batch_job){0};
}

/* Fails if no worker runs, and none ever will. */
static mr_status note_waiting_jobs(keeper *self, mr_error *err) {
    const mr_batch_job *first = NULL;
    size_t waiting = 0;
    for (size_t i = 0; i < self->plan->job_count; i++) {
        if (!self->jobs[i].id || self->jobs[i].state != MR_BATCH_WAITING) continue;
        if (!first) first = &self->jobs[i];
        mark_as_waiting(self, i);
        waiting++;
    }
    /* "None" means that Slurm has yet to consider it. */
    if (!first || strcmp(first->reason, "None") == 0) return MR_OK;
    char note[sizeof self->waiting_note];
    snprintf(note, sizeof note, "%zu worker%s waiting in Slurm's queue (job %" PRIu64 ": %s)",
             waiting, waiting == 1 ? " is" : "s are", first->id, first->reason);
    if (strcmp(note, self->waiting_note) == 0) return MR_OK;
    memcpy(self->waiting_note, note, sizeof note);
    if (waiting == count_live_jobs(self))
        MR_TRY(mr_queue_check_request(&self->plan->options, first, err));
    tell(self, MR_KEEPER_NOTE, note);
    return MR_OK;
}

/* Workers go on while the controller is away, so that is no failure. */
static mr_status look_at_queue(keeper *self, mr_error *err) {
    const bool was_blind = self->is_blind;
    self->is_blind = mr_queue_refresh(self->jobs, self->plan->job_count, err) != MR_OK;
    if (self->is_blind && !was_blind) tell(self, MR_KEEPER_WARNING, err->message);
    listen_until(self, 0);
    if (self->is_blind || !self->is_wanted) return MR_OK;
    for (size_t i = 0; i < self->plan->job_count; i++)
        if (self->jobs[i].id && !mr_batch_job_is_live(&self->jobs[i])) empty_place(self, i);
    return note_waiting_jobs(self, err);
}

static bool has_place_left(const keeper *self) {
    for (size_t i = 0; i < self->plan->job_count; i++)
        if (!is_given_up(self, i)) return true;
    return false;
}

static mr_status keep_jobs(keeper *self, mr_error *err) {
    MR_TRY(mr_make_folder(self->plan->log_folder, err));
    while (self->is_wanted) {
        if (!has_place_left(self))
            return mr_error_set(err, MR_FAILED, "no worker is left: %s",
                                self->last_trouble.message);
        MR_TRY(fill_places(self, err));
        const uint64_t look_at_ms = mr_now_ms() + self->pause_ms;
        self->pause_ms = MR_MIN(2 * self->pause_ms, (uint64_t)LONGEST_PAUSE_MS);
        listen_until(self, look_at_ms);
        if (self->is_wanted) MR_TRY(look_at_queue(self, err));
    }
    return MR_OK;
}

static void cancel_jobs(keeper *self) {
    const uint64_t deadline_ms = mr_now_ms() + LONGEST_CANCELLING_MS;
    mr_error err;
    for (bool is_first = true; count_live_jobs(self) > 0 && mr_now_ms() < deadline_ms;
         is_first = false) {
        if (mr_queue_cancel(self->jobs, self->plan->job_count, &err) == MR_OK) return;
        if (is_first)
            tell(self, MR_KEEPER_WARNING, err.message);
        else
            poll(NULL, 0, LONGEST_PAUSE_MS);
        mr_queue_refresh(self->jobs, self->plan->job_count, &err);
    }
}

/* So that no worker still writes in the job's folder when that is removed or resumed. */
static void await_ends(keeper *self) {
    const uint64_t deadline_ms = mr_now_ms() + LONGEST_CLEARING_MS;
    mr_error err;
    for (int pause_ms = FIRST_PAUSE_MS / 4; count_live_jobs(self) > 0 && mr_now_ms() < deadline_ms;
         pause_ms *= 2) {
        poll(NULL, 0, pause_ms);
        mr_queue_refresh(self->jobs, self->plan->job_count, &err);
    }
}

void mr_keeper_run(const mr_keeper_plan *plan, int socket) {
    /* What ends the coordinator, by its group, terminal or name, must leave this to clear up. */
    setsid();
    prctl(PR_SET_NAME, "slurm-keeper");
    const sigset_t signals = mr_stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    mr_forget_launch_origin();

    keeper self = {.plan = plan,
                   .socket = socket,
                   .places = mr_alloc(plan->job_count, sizeof(place)),
                   .jobs = mr_alloc(plan->job_count, sizeof(mr_batch_job)),
                   .pause_ms = FIRST_PAUSE_MS,
                   .is_wanted = true};
    mr_error err;
    if (keep_jobs(&self, &err) != MR_OK) tell(&self, MR_KEEPER_FAILURE, err.message);
    cancel_jobs(&self);
    await_ends(&self);
    mr_remove_tree(plan->log_folder);
    _exit(EXIT_SUCCESS);
}
