/* The keeper: a process that keeps some batch jobs in Slurm's queue for as long as a socket to the
 * coordinator is open, and then cancels them.
 *
 * It is a process of its own because Slurm's commands may take minutes to answer, and because
 * something must outlive a coordinator that is killed. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

/* Each packet on the socket is one of these bytes. The keeper's are followed by a text. */
typedef enum {
    /* From the coordinator: */
    MR_KEEPER_TASK_DONE = 'd',
    MR_KEEPER_WORKER_GONE = 'g',
    /* From the keeper: */
    MR_KEEPER_NOTE = 'n',
    MR_KEEPER_WARNING = 'w',
    MR_KEEPER_FAILURE = 'f', /* No worker can be expected any more. */
} mr_keeper_packet;

typedef struct {
    size_t job_count;
    mr_strings options; /* For sbatch. */
    mr_buffer script;
    char *log_folder;  /* Absolute. The keeper makes and removes it. */
    uint64_t attempts; /* How often in a row a job may fail before it is no longer replaced. */
} mr_keeper_plan;

/* For a new child process. `socket` is of type SOCK_SEQPACKET. */
_Noreturn void mr_keeper_run(const mr_keeper_plan *plan, int socket);
