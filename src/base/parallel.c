#include "base/parallel.h"

#include "base/memory.h"
#include "base/process.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

struct mr_turn {
    sem_t signal;
    bool has_come;
};

typedef struct {
    pid_t pid;
    mr_turn turn;
    bool has_reported;
    mr_error outcome;
} child;

/* Shared with the children. */
typedef struct {
    size_t size;
    atomic_size_t next_item;
    child children[];
} board;

static board *map_board(size_t processes) {
    const size_t size = sizeof(board) + processes * sizeof(child);
    board *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) mr_out_of_memory();
    shared->size = size;
    return shared;
}

/* A failed write must reach the child as an error, as it would the caller. */
static mr_status start(child *self, int kept_fd, bool *is_child, mr_error *err) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    self->has_reported = self->turn.has_come = false;
    pid_t pid;
    *is_child = false;
    MR_TRY(mr_fork(kept_fd, SIGKILL, &pid, err));
    *is_child = pid == 0;
    if (*is_child)
        sigprocmask(SIG_SETMASK, &blocked, NULL);
    else
        self->pid = pid;
    return MR_OK;
}

_Noreturn static void report(child *self, mr_status status) {
    self->outcome.code = status;
    self->has_reported = true;
    mr_child_exit(0);
}

static mr_status collect(const child *self, mr_error *err) {
    const int wait_status = mr_wait(self->pid);
    if (!self->has_reported)
        return mr_error_set(err, MR_FAILED, "a child process %s",
                            mr_describe_exit(wait_status).text);
    if (self->outcome.code != MR_OK) *err = self->outcome;
    return self->outcome.code;
}

static mr_status take_items(atomic_size_t *next, size_t count, mr_item_fn *function,
                            const void *context, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t item; status == MR_OK && (item = (*next)++) < count;)
        status = function(context, item, err);
    if (status != MR_OK) *next = count;
    return status;
}

mr_status mr_parallel_each(size_t count, size_t processes, mr_item_fn *function,
                           const void *context, mr_error *err) {
    if (processes < 2) {
        for (size_t item = 0; item < count; item++) MR_TRY(function(context, item, err));
        return MR_OK;
    }
    board *shared = map_board(processes);
    mr_status status = MR_OK;
    size_t started = 0;
    for (bool is_child; started < processes; started++) {
        child *self = &shared->children[started];
        status = start(self, -1, &is_child, err);
        if (status != MR_OK) break;
        if (is_child)
            report(self, take_items(&shared->next_item, count, function, context, &self->outcome));
    }
    if (status != MR_OK) shared->next_item = count;
    for (size_t i = 0; i < started; i++) {
        mr_error later;
        if (collect(&shared->children[i], status == MR_OK ? err : &later) != MR_OK)
            status = err->code;
    }
    munmap(shared, shared->size);
    return status;
}

bool mr_turn_has_come(mr_turn *turn) {
    if (!turn->has_come) turn->has_come = sem_trywait(&turn->signal) == 0;
    return turn->has_come;
}

void mr_turn_wait(mr_turn *turn) {
    while (!turn->has_come) turn->has_come = sem_wait(&turn->signal) == 0;
}

mr_status mr_parallel_in_order(size_t count, size_t processes, int kept_fd,
                               mr_ordered_item_fn *function, const void *context, mr_error *err) {
    assert(processes > 0);
    if (count == 1) return function(context, 0, &(mr_turn){.has_come = true}, err);
    board *shared = map_board(processes);
    mr_status status = MR_OK;
    size_t started = 0, ended = 0;
    while (status == MR_OK && ended < count) {
        if (started < count && started - ended < processes) {
            child *self = &shared->children[started % processes];
            sem_init(&self->turn.signal, true, started == ended);
            bool is_child;
            status = start(self, kept_fd, &is_child, err);
            if (is_child) report(self, function(context, started, &self->turn, &self->outcome));
            started += status == MR_OK;
        } else {
            status = collect(&shared->children[ended++ % processes], err);
            if (status == MR_OK && ended < started)
                sem_post(&shared->children[ended % processes].turn.signal);
        }
    }
    for (; ended < started; ended++) {
        kill(shared->children[ended % processes].pid, SIGKILL);
        mr_wait(shared->children[ended % processes].pid);
    }
    munmap(shared, shared->size);
    return status;
}
