#include "cluster/launch/command.h"

#include "base/buffer.h"

#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <stdlib.h>
#include <unistd.h>

static void add_address(mr_buffer *list, const mr_endpoint *endpoint) {
    char *text = mr_endpoint_text(endpoint);
    mr_buffer_printf(list, "%s%s", list->size > 0 ? "," : "", text);
    free(text);
}

static void add_interfaces(mr_buffer *list, mr_endpoint at) {
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) return;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        bool leads_out = (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
        if (leads_out && each->ifa_addr &&
            getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), at.host, sizeof at.host, NULL,
                        0, NI_NUMERICHOST) == 0 &&
            !strchr(at.host, '%')) /* A scope means nothing on another machine. */
            add_address(list, &at);
    }
    freeifaddrs(all);
}

/* Only a worker can tell which of them works from where it is, so it gets them all, best first. */
static char *list_addresses(const mr_endpoint *bound) {
    if (!mr_endpoint_is_wildcard(bound)) return mr_endpoint_text(bound);
    mr_buffer list = {0};
    mr_endpoint at = *bound;
    *at.host = '\0'; /* Wherever the worker was launched from. */
    add_address(&list, &at);
    if (gethostname(at.host, sizeof at.host) == 0) add_address(&list, &at);
    add_interfaces(&list, at);
    mr_buffer_printf(&list, ",localhost:%s", at.port);
    return list.data;
}

mr_status mr_launch_command(const mr_settings *settings, const mr_endpoint *bound, mr_strings *out,
                            mr_error *err) {
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) return mr_error_errno(err, "find this program's path");
    MR_PUSH(out->items, out->count, program);
    MR_PUSH(out->items, out->count, mr_strdup("worker"));
    MR_PUSH(out->items, out->count, list_addresses(bound));
    MR_PUSH(out->items, out->count, mr_strdup("--secret-file=-"));
    MR_PUSH(out->items, out->count, mr_strdup("--attached"));
    if (settings->slots)
        MR_PUSH(out->items, out->count, mr_sprintf("--slots=%" PRIu64, settings->slots));
    if (settings->memory)
        MR_PUSH(out->items, out->count, mr_sprintf("--memory=%" PRIu64, settings->memory));
    return MR_OK;
}
