#include "worker/launched.h"

#include "base/memory.h"
#include "rpc/rpc.h"
#include "rpc/tcp.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The first word of each is an address. */
static const char *const ORIGINS[] = {"SLURM_LAUNCH_NODE_IPADDR", "SSH_CONNECTION"};

const char *mr_worker_greeting(void) {
    static char text[96];
    snprintf(text, sizeof text, MR_WORKER_RUNS ": version " MR_VERSION ", protocol %d",
             MR_PROTOCOL_VERSION);
    return text;
}

void mr_forget_launch_origin(void) {
    for (size_t i = 0; i < MR_COUNT(ORIGINS); i++) unsetenv(ORIGINS[i]);
}

static void fill_in_origin(mr_endpoint *to) {
    for (size_t i = 0; i < MR_COUNT(ORIGINS) && !*to->host; i++) {
        const char *words = getenv(ORIGINS[i]);
        if (words) snprintf(to->host, sizeof to->host, "%.*s", (int)strcspn(words, " "), words);
    }
}

/* Returns the address in full if it works. Otherwise adds the reason to `reasons`. */
static char *try_address(const char *address, const mr_secret *secret, mr_error *reasons) {
    mr_endpoint to;
    mr_link link;
    mr_error err;
    if (mr_endpoint_parse(address, &to, &err) == MR_OK) {
        fill_in_origin(&to);
        if (!*to.host) return NULL;
        if (mr_tcp_dial(&to, secret, &link, &err) == MR_OK) {
            mr_link_close(&link);
            return mr_endpoint_text(&to);
        }
    }
    mr_error_append(reasons, "\n  %s", err.message);
    return NULL;
}

mr_status mr_choose_coordinator_address(const char *addresses, const mr_secret *secret, char **out,
                                        mr_error *err) {
    mr_error_set(err, MR_FAILED, "found no way back to the coordinator");
    char *list = mr_strdup(addresses), *rest = list;
    for (*out = NULL; rest && !*out;) *out = try_address(strsep(&rest, ","), secret, err);
    free(list);
    if (*out) return MR_OK;
    return mr_error_append(err, "\n  give --listen HOST:PORT, with one that the hosts can reach");
}

static void read_input(int fd, short events, void *loop) {
    char ignored[256];
    ssize_t size = read(fd, ignored, sizeof ignored);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        ((mr_loop *)loop)->stop_signal = SIGHUP;
}

struct event *mr_parent_watch_new(mr_loop *loop) {
    struct event *watch =
        event_new(loop->base, STDIN_FILENO, EV_READ | EV_PERSIST, read_input, loop);
    event_add(watch, NULL);
    return watch;
}
