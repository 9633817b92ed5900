/* The plugin's half of support/gate.py. `-p gate=FOLDER` says where the FIFOs are. */
#ifndef GATE_H
#define GATE_H

#include <errno.h>
#include <fcntl.h>
#include <millrace.h>
#include <stdio.h>
#include <unistd.h>

static inline int gate_open_fifo(mr_task *task, const char *name, int mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", mr_param(task, "gate"), name);
    return open(path, mode | O_NONBLOCK);
}

/* Tells the test that this process has reached `event`. */
static inline int gate_announce(mr_task *task, const char *event) {
    int fd = gate_open_fifo(task, "events", O_WRONLY);
    if (fd < 0) return mr_fail(task, "gate: %s", strerror(errno));
    dprintf(fd, "%s %d\n", event, (int)getpid());
    return close(fd);
}

/* Announces `event`, then blocks until the test lets this process through. */
static inline int gate_wait(mr_task *task, const char *event) {
    if (gate_announce(task, event)) return 1;
    int fd = gate_open_fifo(task, "passes", O_RDONLY);
    if (fd < 0) return mr_fail(task, "gate: %s", strerror(errno));
    fcntl(fd, F_SETFL, 0);
    char pass;
    while (read(fd, &pass, 1) < 0 && errno == EINTR) continue;
    return close(fd);
}

#endif
