/* Serves the status page on loopback. The server is a child of the coordinator that only reads the
 * job's folder, so no browser can delay a task, and it answers while the coordinator is busy. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is stopped, and ignores the last two calls. */
typedef struct {
    pid_t pid;
    int socket;
} mr_page_server;

/* Prints the page's URL. A port of 0 is any that is free. */
mr_status mr_page_server_start(mr_page_server *server, uint64_t port, mr_error *err);
void mr_page_server_show(mr_page_server *server, const char *state_folder);
/* Gives a page that is open a moment to fetch the end of the job. */
void mr_page_server_stop(mr_page_server *server);
