/* The user's Python as a child process, and the frames that pass to and from it: see protocol.h.
 * Call order: start, (send or receive) any number, stop. After a failure it has stopped. */
#pragma once

#include "base/buffer.h"
#include "runtime/python/protocol.h"
#include "runtime/python/step_file.h"

#include <sys/types.h>

/* Set the first two and zero the rest. */
typedef struct {
    /* Is called many times a second during a long wait, and before a death is reported. */
    void (*watch)(void *owner);
    void *owner;

    pid_t pid; /* 0 unless it is running. */
    int socket;
    mr_py_shared *shared; /* It stays readable after a death. */
} mr_interpreter;

/* `path` is the step's file. */
mr_status mr_interpreter_start(mr_interpreter *python, const mr_python_step *step, const char *path,
                               mr_error *err);
/* Its death is MR_APP_FAILED, in this and the next. */
mr_status mr_interpreter_send(mr_interpreter *python, mr_py_frame frame, mr_bytes payload,
                              mr_error *err);
/* Lends the payload, which may lie in `room`. MR_PY_PADDING bytes after it are readable. */
mr_status mr_interpreter_receive(mr_interpreter *python, mr_py_frame *frame, mr_buffer *room,
                                 mr_bytes *payload, mr_error *err);
/* Gives it a moment to flush its files and exit, and then kills it. Accepts one that has stopped.
 */
void mr_interpreter_stop(mr_interpreter *python);
