#include "worker/shuffle_port.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/process.h"
#include "rpc/gate.h"
#include "worker/sender.h"
#include "worker/shuffle_frame.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct mr_shuffle_port {
    int listener;
    const char *folder;
    mr_gate *gate;
    uint32_t count, limit;
    pid_t senders[];
};

_Noreturn static void be_sender(mr_link link, const char *folder) {
    prctl(PR_SET_NAME, "millrace-send");
    signal(SIGPIPE, SIG_IGN);
    mr_error err;
    mr_status status = mr_send_outputs(&link, folder, &err);
    if (status == MR_FAILED) mr_log("cannot send map output: %s", err.message);
    _exit(status != MR_OK);
}

static void serve(void *owner, mr_link link) {
    mr_shuffle_port *port = owner;
    mr_error ignored;
    pid_t pid;
    if (port->count < port->limit && mr_fork(link.fd, SIGKILL, &pid, &ignored) == MR_OK) {
        if (pid == 0) be_sender(link, port->folder);
        port->senders[port->count++] = pid;
    } else {
        mr_shuffle_frame busy = {MR_SHUFFLE_BUSY};
        mr_link_write(&link, &(mr_bytes){(const char *)&busy, sizeof busy}, &ignored);
    }
    mr_link_close(&link);
}

mr_shuffle_port *mr_shuffle_port_new(mr_loop *loop, int listener, const mr_secret *secret,
                                     const char *folder, uint32_t senders) {
    mr_shuffle_port *port = mr_alloc(1, sizeof *port + senders * sizeof *port->senders);
    *port = (mr_shuffle_port){listener, folder, mr_gate_new(loop, listener, secret, serve, port),
                              .limit = senders};
    return port;
}

bool mr_shuffle_port_owns(const mr_shuffle_port *port, pid_t child) {
    for (uint32_t i = 0; port && i < port->count; i++)
        if (port->senders[i] == child) return true;
    return false;
}

void mr_shuffle_port_reap(mr_shuffle_port *port) {
    for (uint32_t i = port ? port->count : 0; i-- > 0;)
        if (waitpid(port->senders[i], NULL, WNOHANG) != 0)
            port->senders[i] = port->senders[--port->count];
}

void mr_shuffle_port_free(mr_shuffle_port *port) {
    if (!port) return;
    mr_gate_free(port->gate);
    close(port->listener);
    for (uint32_t i = 0; i < port->count; i++) kill(port->senders[i], SIGKILL);
    for (uint32_t i = 0; i < port->count; i++) mr_wait(port->senders[i]);
    free(port);
}
