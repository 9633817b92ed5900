#include "worker/slots.h"

#include "base/folder.h"
#include "base/machine_fault.h"
#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"
#include "output/attempt_files.h"
#include "worker/executor.h"
#include "worker/output_capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    mr_slots *all;
    uint32_t number;
    pid_t pid; /* 0 if there is no executor. */
    mr_connection *connection;
    mr_capture *capture;   /* NULL if the job keeps no logs. */
    mr_progress *progress; /* Shared with the executor. */
    bool has_job, has_map_outputs;
    bool busy, cancelled;
    mr_report report; /* Names the latest attempt. */
    char *folders[3]; /* Where that attempt writes. They outlast its job. */
    /* Its order, if that came with a new job for an old executor, which may turn out spent. */
    mr_reply *order;
} slot;

struct mr_slots {
    mr_loop *loop;
    uint64_t task_memory;
    const mr_secret *secret;
    mr_slots_owner owner;
    mr_job *job;
    mr_map_outputs *map_outputs;
    bool is_offered;
    slot **items;
    uint32_t count;
};

static void tell(const mr_slots *all, const mr_request *request) {
    all->owner.send(all->owner.self, request);
}

static void ask_for_task(slot *self) {
    self->busy = self->cancelled = false;
    if (self->all->is_offered) tell(self->all, MR_REQUEST(GET_TASK, .get_task = self->number));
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
    if (((const mr_request *)request)->call_case == MR_CALL(FOUND_CUT)) {
        tell(self->all, request);
        return;
    }
    mr_capture_end(self->capture);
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

/* The child's outputs are the capture's pipe, if the job calls for one. */
static mr_status fork_executor(slot *self, int socket, pid_t *pid, mr_error *err) {
    int outputs = -1;
    *pid = -1;
    if (*self->all->job->log_folder)
        MR_TRY(mr_capture_new(self->all->loop, &self->capture, &outputs, err));
    mr_status status = mr_fork_into(outputs, socket, SIGHUP, pid, err);
    if (*pid != 0 && outputs >= 0) close(outputs);
    if (*pid == 0 && outputs >= 0) setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    return status;
}

static void stop_capturing(slot *self) {
    mr_capture_free(self->capture);
    self->capture = NULL;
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
        mr_executor_serve(&(mr_executor){self->all->task_memory, self->progress, self->all->secret},
                          ends[1]);
    }
    close(ends[1]);
    if (status != MR_OK) {
        close(ends[0]);
        stop_capturing(self);
        return status;
    }
    self->pid = pid;
    self->connection =
        mr_connection_new(self->all->loop, (mr_link){ends[0]}, &EXECUTOR_HANDLER, self);
    self->has_job = self->has_map_outputs = false;
    return MR_OK;
}

static void forget_folders(slot *self) {
    for (size_t i = 0; i < MR_COUNT(self->folders); i++) free(self->folders[i]);
}

static void note_folders(slot *self) {
    const mr_job *job = self->all->job;
    const char *relative[] = {job->shuffle_folder, job->staging_folder, mr_job_spill_folder(job)};
    forget_folders(self);
    for (size_t i = 0; i < MR_COUNT(self->folders); i++)
        self->folders[i] = mr_path_from(job->working_folder, relative[i]);
}

static void remove_attempt_files(const slot *self) {
    for (size_t i = 0; i < MR_COUNT(self->folders); i++)
        mr_attempt_remove_files_in(self->folders[i], self->report.attempt);
}

static void run(slot *self, const mr_reply *order) {
    const mr_slots *all = self->all;
    self->report = mr_report_on(order->run);
    note_folders(self);
    mr_message_free(self->order);
    self->order = self->pid && !self->has_job ? mr_message_copy(order) : NULL;
    mr_error err;
    if (!self->pid && start_executor(self, &err) != MR_OK) {
        report_failure(self, &err);
        ask_for_task(self);
        return;
    }
    self->busy = true;
    *self->progress = (mr_progress){0};
    mr_capture_begin(self->capture, all->job, &self->report);
    if (!self->has_job) mr_connection_send(self->connection, MR_REPLY(JOB, .job = all->job));
    self->has_job = true;
    if (self->report.phase == MR_REDUCE && !self->has_map_outputs) {
        mr_connection_send(self->connection,
                           MR_REPLY(MAP_OUTPUTS, .map_outputs = all->map_outputs));
        self->has_map_outputs = true;
    }
    mr_connection_send(self->connection, order);
}

static bool is_ours(void *all, pid_t pid) {
    const mr_slots *slots = all;
    for (uint32_t i = 0; i < slots->count; i++)
        if (slots->items[i]->pid == pid) return true;
    return slots->owner.has_child(slots->owner.self, pid);
}

/* The group is killed before its leader is reaped, while its id cannot belong to anyone else. */
static int bury(slot *self) {
    kill_executor(self);
    int wait_status = mr_wait(self->pid);
    self->pid = 0;
    mr_end_orphans(is_ours, self->all);
    stop_capturing(self);
    mr_connection_free(self->connection);
    self->connection = NULL;
    if (self->busy) remove_attempt_files(self);
    return wait_status;
}

static bool has_died(const slot *self) {
    siginfo_t info = {0};
    return self->pid && waitid(P_PID, (id_t)self->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

static void report_crash(slot *self, int wait_status) {
    bool in_app = self->progress->callback != MR_IN_ENGINE;
    if (mr_death_blames_machine(wait_status)) self->progress->blames_machine = true;
    mr_error err;
    mr_error_set(&err, in_app ? MR_APP_FAILED : MR_FAILED, "the %s %s", in_app ? "app" : "executor",
                 mr_describe_exit(wait_status).text);
    report_failure(self, &err);
}

static void run_in_new_executor(slot *self) {
    mr_reply *order = self->order;
    self->order = NULL;
    run(self, order);
    mr_message_free(order);
}

void mr_slots_reap(mr_slots *slots) {
    mr_reap_orphans(is_ours, slots);
    for (uint32_t i = 0; i < slots->count; i++) {
        slot *self = slots->items[i];
        if (!has_died(self)) continue;
        int wait_status = bury(self);
        if (!self->busy) continue;
        if (!self->cancelled && self->order && self->progress->is_spent) {
            run_in_new_executor(self);
        } else {
            if (!self->cancelled) report_crash(self, wait_status);
            ask_for_task(self);
        }
    }
}

static slot *find_slot(mr_slots *slots, uint32_t number) {
    return number < slots->count ? slots->items[number] : NULL;
}

static bool can_run(const mr_slots *slots, const mr_assignment *assignment) {
    return slots->job && assignment &&
           (assignment->phase == MR_MAP ? assignment->split != NULL : slots->map_outputs != NULL);
}

/* An attempt that has just been reported is not accepted either, and its stage may end before the
 * coordinator hears of its output. */
static void cancel(slot *self) {
    if (self->busy) {
        self->cancelled = true;
        kill_executor(self);
    } else {
        remove_attempt_files(self);
    }
}

void mr_slots_take(mr_slots *slots, const mr_reply *order) {
    slot *self;
    switch (order->answer_case) {
    case MR_ANSWER(MAP_OUTPUTS):
        mr_message_free(slots->map_outputs);
        slots->map_outputs = mr_message_copy(order->map_outputs);
        for (uint32_t i = 0; i < slots->count; i++) slots->items[i]->has_map_outputs = false;
        break;
    case MR_ANSWER(RUN):
        self = find_slot(slots, order->run->slot);
        if (self && !self->busy && can_run(slots, order->run->assignment)) run(self, order);
        break;
    case MR_ANSWER(WAIT):
        self = find_slot(slots, order->wait);
        if (self && !self->busy) ask_for_task(self);
        break;
    case MR_ANSWER(CANCEL):
        self = find_slot(slots, order->cancel->slot);
        if (self && self->folders[0] && self->report.attempt == order->cancel->attempt)
            cancel(self);
        break;
    default: break;
    }
}

void mr_slots_offer(mr_slots *slots) {
    slots->is_offered = true;
    for (uint32_t i = 0; i < slots->count; i++)
        if (!slots->items[i]->busy) ask_for_task(slots->items[i]);
}

void mr_slots_send_heartbeat(mr_slots *slots) {
    mr_progress_report *items = mr_alloc(slots->count, sizeof *items);
    Mr__HotKey *hot_keys = mr_alloc(slots->count, sizeof *hot_keys);
    mr_heartbeat heartbeat = MR__HEARTBEAT__INIT;
    for (uint32_t i = 0; i < slots->count; i++) {
        const slot *self = slots->items[i];
        if (!self->busy) continue;
        mr_progress_report *item = &items[heartbeat.n_running];
        mr__progress__init(item);
        item->slot = self->report.slot;
        item->attempt = self->report.attempt;
        item->bytes_read = self->progress->bytes_read;
        item->bytes_done = self->progress->bytes_done;
        item->restarts_clock = self->progress->restarts_clock;
        item->pulse = mr_progress_pulse(self->progress);
        item->records_read = self->progress->records_read;
        hot_keys[i] = mr_progress_hot_key(self->progress);
        if (hot_keys[i].records > 0) item->hot_key = &hot_keys[i];
        MR_PUSH(heartbeat.running, heartbeat.n_running, item);
    }
    tell(slots, MR_REQUEST(HEARTBEAT, .heartbeat = &heartbeat));
    free(heartbeat.running);
    free(hot_keys);
    free(items);
}

mr_slots *mr_slots_new(mr_loop *loop, const mr_secret *secret, mr_slots_owner owner) {
    mr_adopt_orphans();
    mr_slots *slots = MR_NEW(mr_slots);
    *slots = (mr_slots){.loop = loop, .secret = secret, .owner = owner};
    return slots;
}

static void set_slot_count(mr_slots *slots, uint32_t count) {
    for (uint32_t i = count; i < slots->count; i++) kill_executor(slots->items[i]); /* Together. */
    for (; slots->count > count; slots->count--) {
        slot *last = slots->items[slots->count - 1];
        if (last->pid) bury(last);
        if (last->progress) munmap(last->progress, sizeof *last->progress);
        mr_message_free(last->order);
        forget_folders(last);
        free(last);
    }
    if (slots->count < count) slots->items = mr_resize(slots->items, count, sizeof(slot *));
    for (; slots->count < count; slots->count++) {
        slots->items[slots->count] = MR_NEW(slot);
        *slots->items[slots->count] = (slot){.all = slots, .number = slots->count};
    }
}

void mr_slots_begin_stage(mr_slots *slots, const mr_job *job, const mr_budget *budget) {
    assert(!slots->job && budget->slots > 0);
    slots->job = mr_message_copy(job);
    set_slot_count(slots, budget->slots);
    for (uint32_t i = 0; i < slots->count; i++) {
        slot *self = slots->items[i];
        self->has_job = self->has_map_outputs = false;
        /* Its outputs were fixed when it started. */
        if (self->pid && !self->busy && !self->capture && *job->log_folder) bury(self);
        /* At once, since one that gets no task must give up its memory too. */
        if (self->pid && budget->task_memory != slots->task_memory)
            mr_connection_send(self->connection,
                               MR_REPLY(TASK_MEMORY, .task_memory = budget->task_memory));
    }
    slots->task_memory = budget->task_memory;
}

void mr_slots_end_stage(mr_slots *slots) {
    slots->is_offered = false;
    for (uint32_t i = 0; i < slots->count; i++)
        if (slots->items[i]->busy) cancel(slots->items[i]);
    mr_message_free(slots->job);
    mr_message_free(slots->map_outputs);
    slots->job = NULL;
    slots->map_outputs = NULL;
    mr_trim_heap();
}

void mr_slots_free(mr_slots *slots) {
    if (!slots) return;
    mr_slots_end_stage(slots);
    set_slot_count(slots, 0);
    free(slots->items);
    free(slots);
}
