/* A job's workers, and the sockets that they come to. These outlast a step: when one ends, the
 * coordinator only hangs up, and the same workers call again and learn of the next. */
#pragma once

#include "cluster/launch/launcher.h"
#include "cluster/local_worker.h"

/* A zeroed one is closed. It must not move. */
typedef struct {
    mr_secret *secret; /* NULL unless workers come over TCP. */
    mr_launch_plan launch;

    char *control_address; /* Where the local worker and `millrace stop` find this process. */
    int listeners[2];
    size_t listener_count;
    int tcp_listener;
    char *tcp_address; /* With the port that was chosen. NULL until it listens. */

    mr_loop loop;
    /* The workers that the coordinator starts itself: one of these, or neither. */
    mr_local_worker local;
    mr_launcher *launcher;
    bool was_called;    /* An earlier step asked for workers, */
    uint32_t returning; /* and ended with so many. */
    bool asked_to_stop; /* Too late to stop the step that heard it. */
} mr_crew;

/* Reads or makes the secret, and finds the hosts. */
mr_status mr_crew_prepare(mr_crew *crew, const mr_settings *settings, mr_error *err);
/* Does nothing the second time. */
mr_status mr_crew_listen(mr_crew *crew, const mr_settings *settings, mr_error *err);
/* For mr_end_orphans. */
bool mr_crew_has_child(void *crew, pid_t child);
/* Stops listening, ends the workers that it started and waits for them. */
void mr_crew_disband(mr_crew *crew);
void mr_crew_free(mr_crew *crew);
