#include "worker/site.h"

#include "base/bytes.h"
#include "base/folder.h"
#include "base/memory.h"
#include "task/task.h"
#include "worker/reach.h"

#include <stdlib.h>

enum {
    TLS_MEMORY = 4 * MR_MIB,
    SENDER_MEMORY = 3 * MR_MIB / 2,
    MEMORY_FOR_ONE_MORE_SENDER = 32 * MR_MIB,
    MIN_SENDERS = 2,
    MAX_SENDERS = 64,
};

static mr_status open_local_folder(mr_site *site, const mr_stage_setup *setup, mr_error *err) {
    mr_local_folder *local = site->local;
    const char *given = site->options->scratch ? site->options->scratch : setup->scratch;
    if (local->folder.path && !mr_has_suffix(local->folder.path, setup->folder_name)) {
        mr_site_close(site); /* The port serves that folder. */
        mr_local_folder_close(local, false);
    }
    if (!local->folder.path && mr_local_folder_open(local, *given ? given : mr_temporary_folder(),
                                                    setup->folder_name, err) != MR_OK)
        return mr_error_append(err, "; give the worker another --scratch");
    if (*given || setup->job->network_shuffle || !*setup->marker)
        mr_message_set_text(&setup->job->local_folder, local->folder.path);
    return MR_OK;
}

/* By default, on the address that reached the coordinator, since that one is known to work. Others
 * cannot reach a loopback address, but they do know how to reach the coordinator's machine. */
static mr_status open_port(mr_site *site, const mr_stage_setup *setup, uint32_t senders,
                           mr_error *err) {
    const mr_worker_options *options = site->options;
    mr_endpoint announced = site->own_end;
    *announced.port = '\0';
    if (mr_endpoint_is_loopback(&announced) && setup->listens_widely) *announced.host = '\0';
    mr_endpoint bound = announced;
    if (options->advertise) {
        mr_endpoint given;
        MR_TRY(mr_endpoint_parse(options->advertise, &given, err));
        memcpy(bound.port, given.port, sizeof bound.port);
        if (*given.host) announced = given;
        /* The name may belong to a router in front of this machine. */
        if (*given.host && !mr_endpoint_is_loopback(&given))
            *bound.host = '\0';
        else if (*given.host)
            bound = given;
    }
    int listener;
    MR_TRY(mr_tcp_listen(&bound, &listener, err));
    memcpy(announced.port, mr_tcp_near_end(listener).port, sizeof announced.port);
    site->shuffle_address = mr_endpoint_text(&announced);
    site->port = mr_shuffle_port_new(site->loop, listener, options->secret,
                                     site->local->folder.path, senders);
    return MR_OK;
}

mr_status mr_site_prepare(mr_site *site, mr_stage_setup *setup, mr_budget *budget, mr_error *err) {
    const mr_job *job = setup->job;
    const mr_budget *whole = &site->options->budget;
    if (!site->reaches_output) MR_TRY(mr_check_output_reach(job, err));
    site->reaches_output = true;
    MR_TRY(mr_check_input_reach(setup, err));

    uint64_t senders = 0;
    if (job->network_shuffle)
        senders = MR_MIN(MIN_SENDERS + whole->memory / MEMORY_FOR_ONE_MORE_SENDER, MAX_SENDERS);
    uint64_t for_store = mr_shared_library_memory(job) + job->store_memory;
    MR_TRY(mr_budget_plan(whole->slots, whole->memory,
                          TLS_MEMORY + for_store + senders * SENDER_MEMORY, mr_codec_memory(job),
                          budget, err));
    MR_TRY(open_local_folder(site, setup, err));
    if (site->port || !job->network_shuffle) return MR_OK;
    return open_port(site, setup, (uint32_t)senders, err);
}

void mr_site_close(mr_site *site) {
    mr_shuffle_port_free(site->port);
    free(site->shuffle_address);
    site->port = NULL;
    site->shuffle_address = NULL;
}
