#include "worker/slots.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"
#include "worker/executor.h"
#include "worker/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    mr_slots *all;
    pid_t pid; /* 0 if there is no executor. */
    mr_connection *connection;
    mr_tap *tap;           /* NULL if the job keeps no logs. */
    mr_progress *progress; /* Shared with the executor. */
    bool has_job, has_map_outputs;
    bool busy, cancelled;
    mr_report report; /* Names the attempt, while it is busy. */
} slot;

struct mr_slots {
    mr_loop *loop;
    mr_budget budget;
    const mr_secret *secret;
    mr_slots_owner owner;
    mr_job *job;
    mr_map_outputs *map_outputs;
    slot items[];
};

static void tell(const mr_slots *all, const mr_request *request) {
    all->owner.send(all->owner.self, request);
}

static void ask_for_task(slot *self) {
    self->busy = self->cancelled = false;
    mr_slots *all = self->all;
    tell(all, MR_REQUEST(GET_TASK, .get_task = (uint32_t)(self - all->items)));
}

static void report_failure(slot *self, mr_error *err) {
    mr_place place = mr_progress_place(self->progress);
    mr_task_failure failure = mr_failure_at(&place, err);
    mr_report report = self->report;
    report.failure = &failure;
    tell(self->all, MR_REQUEST(FAIL_TASK, .fail_task = &report));
}

static void pass_report_on(void *owner, const void *request) {
    slot *self = owner;
    if (!self->busy || self->cancelled) return;
    mr_tap_end(self->tap);
    tell(self->all, request);
    ask_for_task(self);
}

static void kill_executor(slot *self) {
    if (self->pid) kill(-self->pid, SIGKILL);
}

/* Usually it is dead already, and SIGCHLD will say how. */
static void notice_hangup(void *owner, const mr_error *why) {
    kill_executor(owner);
}

static const mr_connection_handler EXECUTOR_HANDLER = {&mr__request__descriptor, pass_report_on,
                                                       notice_hangup};

/* The child's outputs are the tap's pipe, if the job calls for one. */
static mr_status fork_executor(slot *self, int socket, pid_t *pid, mr_error *err) {
    int outputs = -1;
    *pid = -1;
    if (*self->all->job->log_folder) MR_TRY(mr_tap_new(self->all->loop, &self->tap, &outputs, err));
    mr_status status = mr_fork_into(outputs, socket, SIGHUP, pid, err);
    if (*pid != 0 && outputs >= 0) close(outputs);
    if (*pid == 0 && outputs >= 0) setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    return status;
}

static void remove_tap(slot *self) {
    mr_tap_free(self->tap);
    self->tap = NULL;
}

/* The signal for the worker's death is SIGHUP, because a stopped executor whose group is orphaned
 * gets that one too, along with the SIGCONT that lets it act. */
static mr_status start_executor(slot *self, mr_error *err) {
    int ends[2];
    if (!self->progress) {
        void *page = mmap(NULL, sizeof *self->progress, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        self->progress = mr_allocated(page == MAP_FAILED ? NULL : page);
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "connect to an executor");
    pid_t pid;
    mr_status status = fork_executor(self, ends[1], &pid, err);
    if (pid >= 0) setpgid(pid, pid); /* On both sides, since either may run first. */
    if (pid == 0) {
        mr_lead_user_code();
        prctl(PR_SET_NAME, "millrace-exec");
        mr_executor_serve(
            &(mr_executor){self->all->budget.task_memory, self->progress, self->all->secret},
            ends[1]);
    }
    close(ends[1]);
    if (status != MR_OK) {
        close(ends[0]);
        remove_tap(self);
        return status;
    }
    self->pid = pid;
    self->connection =
        mr_connection_new(self->all->loop, (mr_link){ends[0]}, &EXECUTOR_HANDLER, self);
    self->has_job = self->has_map_outputs = false;
    return MR_OK;
}

static void run(slot *self, const mr_reply *order) {
    const mr_slots *all = self->all;
    self->report = mr_report_on(order->run);
    mr_error err;
    if (!self->pid && start_executor(self, &err) != MR_OK) {
        report_failure(self, &err);
        ask_for_task(self);
        return;
    }
    self->busy = true;
    *self->progress = (mr_progress){0};
    mr_tap_begin(self->tap, all->job, &self->report);
    if (!self->has_job) mr_connection_send(self->connection, MR_REPLY(JOB, .job = all->job));
    self->has_job = true;
    if (self->report.phase == MR_REDUCE && !self->has_map_outputs) {
        mr_connection_send(self->connection,
                           MR_REPLY(MAP_OUTPUTS, .map_outputs = all->map_outputs));
        self->has_map_outputs = true;
    }
    mr_connection_send(self->connection, order);
}

static void remove_partial_output(const slot *self) {
    const mr_job *job = self->all->job;
    char *relative = mr_job_output_path(job, self->report.phase, self->report.attempt);
    char *path = mr_path_from(job->working_folder, relative);
    unlink(path);
    free(path);
    free(relative);
}

static bool is_ours(void *all, pid_t pid) {
    const mr_slots *slots = all;
    for (uint32_t i = 0; i < slots->budget.slots; i++)
        if (slots->items[i].pid == pid) return true;
    return slots->owner.has_child(slots->owner.self, pid);
}

/* The group is killed before its leader is reaped, while its id cannot belong to anyone else. */
static int bury(slot *self) {
    kill_executor(self);
    int wait_status = mr_wait(self->pid);
    self->pid = 0;
    mr_end_orphans(is_ours, self->all);
    remove_tap(self);
    mr_connection_free(self->connection);
    self->connection = NULL;
    if (self->busy) remove_partial_output(self);
    return wait_status;
}

static bool has_died(const slot *self) {
    siginfo_t info = {0};
    return self->pid && waitid(P_PID, (id_t)self->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

static void report_crash(slot *self, int wait_status) {
    bool in_app = self->progress->callback != MR_IN_ENGINE;
    mr_error err;
    mr_error_set(&err, in_app ? MR_APP_FAILED : MR_FAILED, "the %s %s", in_app ? "app" : "executor",
                 mr_describe_exit(wait_status).text);
    report_failure(self, &err);
}

void mr_slots_reap(mr_slots *slots) {
    for (slot *self = slots->items; self < slots->items + slots->budget.slots; self++) {
        if (!has_died(self)) continue;
        int wait_status = bury(self);
        if (self->busy && !self->cancelled) report_crash(self, wait_status);
        if (self->busy) ask_for_task(self);
    }
}

static slot *find_slot(mr_slots *slots, uint32_t number) {
    return number < slots->budget.slots ? &slots->items[number] : NULL;
}

static bool can_run(const mr_slots *slots, const mr_assignment *assignment) {
    return slots->job && assignment &&
           (assignment->phase == MR_MAP ? assignment->split != NULL : slots->map_outputs != NULL);
}

void mr_slots_take(mr_slots *slots, const mr_reply *order) {
    slot *self;
    switch (order->answer_case) {
    case MR__REPLY__ANSWER_JOB:
        mr_message_free(slots->job);
        slots->job = mr_message_copy(order->job);
        for (uint32_t i = 0; i < slots->budget.slots; i++) slots->items[i].has_job = false;
        break;
    case MR__REPLY__ANSWER_MAP_OUTPUTS:
        mr_message_free(slots->map_outputs);
        slots->map_outputs = mr_message_copy(order->map_outputs);
        for (uint32_t i = 0; i < slots->budget.slots; i++) slots->items[i].has_map_outputs = false;
        break;
    case MR__REPLY__ANSWER_RUN:
        self = find_slot(slots, order->run->slot);
        if (self && !self->busy && can_run(slots, order->run->assignment)) run(self, order);
        break;
    case MR__REPLY__ANSWER_WAIT:
        self = find_slot(slots, order->wait);
        if (self && !self->busy) ask_for_task(self);
        break;
    case MR__REPLY__ANSWER_CANCEL:
        self = find_slot(slots, order->cancel->slot);
        if (!self || !self->busy || self->report.attempt != order->cancel->attempt) break;
        self->cancelled = true;
        kill_executor(self);
        break;
    default: break;
    }
}

void mr_slots_offer(mr_slots *slots) {
    for (uint32_t i = 0; i < slots->budget.slots; i++) ask_for_task(&slots->items[i]);
}

void mr_slots_send_heartbeat(mr_slots *slots) {
    Mr__Progress *items = mr_alloc(slots->budget.slots, sizeof *items);
    Mr__Heartbeat heartbeat = MR__HEARTBEAT__INIT;
    for (const slot *self = slots->items; self < slots->items + slots->budget.slots; self++) {
        if (!self->busy) continue;
        Mr__Progress *item = &items[heartbeat.n_running];
        mr__progress__init(item);
        item->slot = self->report.slot;
        item->attempt = self->report.attempt;
        item->bytes_read = self->progress->bytes_read;
        item->bytes_done = self->progress->bytes_done;
        item->pulse = mr_progress_pulse(self->progress);
        MR_PUSH(heartbeat.running, heartbeat.n_running, item);
    }
    tell(slots, MR_REQUEST(HEARTBEAT, .heartbeat = &heartbeat));
    free(heartbeat.running);
    free(items);
}

mr_slots *mr_slots_new(mr_loop *loop, const mr_budget *budget, const mr_secret *secret,
                       mr_slots_owner owner) {
    mr_adopt_orphans();
    mr_slots *slots = mr_alloc(1, sizeof *slots + budget->slots * sizeof *slots->items);
    *slots = (mr_slots){.loop = loop, .budget = *budget, .secret = secret, .owner = owner};
    for (uint32_t i = 0; i < budget->slots; i++) slots->items[i].all = slots;
    return slots;
}

void mr_slots_free(mr_slots *slots) {
    if (!slots) return;
    slot *end = slots->items + slots->budget.slots;
    for (slot *self = slots->items; self < end; self++) kill_executor(self); /* Side by side. */
    for (slot *self = slots->items; self < end; self++) {
        if (self->pid) bury(self);
        if (self->progress) munmap(self->progress, sizeof *self->progress);
    }
    mr_message_free(slots->job);
    mr_message_free(slots->map_outputs);
    free(slots);
}
