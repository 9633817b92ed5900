/* Child processes. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Forks a child that starts clean: default signal handling, standard input on /dev/null, no open
 * file but standard output, standard error and `kept_fd` (or -1). It gets `parent_death_signal`
 * when this process ends. *pid is 0 in the child. */
mr_status mr_fork(int kept_fd, int parent_death_signal, pid_t *pid, mr_error *err);

/* Likewise, with both of its outputs on `outputs`, unless that is -1. */
mr_status mr_fork_into(int outputs, int kept_fd, int parent_death_signal, pid_t *pid,
                       mr_error *err);

/* Likewise, but the child reads from `input`, and both of its outputs go to `output`. */
mr_status mr_fork_between(int input, int output, int parent_death_signal, pid_t *pid,
                          mr_error *err);

/* Likewise, but the child keeps standard input, and has the two files as descriptors 3 and 4. */
mr_status mr_fork_with_pair(int first, int second, int parent_death_signal, pid_t *pid,
                            mr_error *err);

/* Ends a child of mr_fork, flushing what user code printed but running no exit handler. */
_Noreturn void mr_child_exit(int status);

/* Waits for a child to end, and returns its wait status. */
int mr_wait(pid_t pid);

typedef struct {
    char text[96];
} mr_exit_text;

/* "exited with status 3", "was killed by SIGSEGV (Segmentation fault)". */
mr_exit_text mr_describe_exit(int wait_status);

/* A number that is new each time. */
uint64_t mr_random(void);

/* A path by which other processes of this user can open one of this one's descriptors. The caller
 * frees it. */
char *mr_descriptor_path(int fd);
