/* A program with pipes on its three streams. All three are served by one poll, so no order of
 * reading and writing that it chooses can deadlock.
 * Call order: start, step until finished (closing the input on the way), end. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <sys/types.h>

typedef struct {
    char *const *argv;
    const mr_strings *environment; /* NAME=VALUE, on top of ours; a bare NAME removes it. */
    const char *folder;            /* Empty for the current one. */
    uint64_t deadline_ms;          /* After this, a step fails with MR_STOPPED. 0 for none. */
    /* If set, is given each line of standard error, and says whether it belongs in the tail. */
    bool (*hear)(void *owner, mr_bytes line);
    void *owner;
} mr_child_options;

/* A zeroed mr_child has ended. */
typedef struct {
    mr_buffer output; /* Standard output. The owner consumes it. */
    mr_buffer tail;   /* The end of standard error. */
    int wait_status;
    uint64_t written;    /* To its input. */
    bool left_processes; /* Something that it started held its output open after it exited. */

    mr_child_options options;
    pid_t pid;
    bool exited;
    int pipes[3]; /* By the child's descriptor; -1 once closed. */
    int unread;   /* Our own read end of its input, from when that is closed until it is empty. */
    mr_buffer error_line;
    unsigned deaths_seen;
    uint64_t silent_since_ms; /* Its exit, or the last output after that. */
} mr_child;

/* The error is MR_APP_FAILED if the program cannot be run. End the child even on failure. */
mr_status mr_child_start(mr_child *child, const mr_child_options *options, mr_error *err);
/* Waits until it can move some bytes, or for a fraction of a second, and takes those that it writes
 * off `input`. If the child has stopped reading, the input is dropped. */
mr_status mr_child_step(mr_child *child, mr_bytes *input, mr_error *err);
void mr_child_close_input(mr_child *child);
/* How much of its input is no longer in the pipe. */
uint64_t mr_child_taken(mr_child *child);

static inline bool mr_child_is_reading(const mr_child *child) {
    return child->pipes[0] >= 0;
}

static inline bool mr_child_finished(const mr_child *child) {
    return child->exited && child->pipes[1] < 0;
}

/* Adds the tail to a message, indented, with spaces for NULs and CRs. */
void mr_child_append_tail(const mr_child *child, mr_error *err);
/* Kills it if it is still running, and with the last child whatever any of them left behind. */
void mr_child_end(mr_child *child);

/* Runs `command` in bash with pipefail, with `argument` (or NULL) as $1. Both are borrowed. */
typedef struct {
    char *argv[8];
} mr_shell_words;
mr_shell_words mr_shell(const char *command, const char *argument);
