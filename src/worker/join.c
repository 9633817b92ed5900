#include "worker/join.h"

#include "base/bytes.h"
#include "base/folder.h"
#include "base/memory.h"
#include "store/s3_upload.h"
#include "task/task.h"
#include "worker/mirror.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TLS_MEMORY = 4 * MR_MIB,
    SENDER_MEMORY = 3 * MR_MIB / 2,
    MEMORY_FOR_ONE_MORE_SENDER = 32 * MR_MIB,
    MIN_SENDERS = 2,
    MAX_SENDERS = 64,
};

/* Each machine has its own credentials and settings. One input is enough to try them on. */
static mr_status check_s3(const mr_briefing *briefing, mr_error *err) {
    if (*briefing->job->output_url) MR_TRY(mr_s3_check_writable(briefing->job->output_url, err));
    for (size_t i = 0; i < briefing->n_inputs; i++) {
        if (!mr_is_s3(briefing->inputs[i])) continue;
        mr_s3_object object;
        MR_TRY(mr_s3_examine(briefing->inputs[i], &object, err));
        if (!object.url)
            return mr_error_set(err, MR_FAILED, "cannot see the input %s", briefing->inputs[i]);
        mr_s3_object_free(&object);
        break;
    }
    return MR_OK;
}

static mr_status check_sees(const mr_job *job, const char *relative, mr_error *err) {
    if (mr_is_s3(relative)) return MR_OK;
    char *path = mr_path_from(job->working_folder, relative);
    mr_status status = access(path, R_OK) == 0 ? MR_OK : mr_error_errno(err, "%s", path);
    free(path);
    return status;
}

mr_status mr_check_view(const mr_briefing *briefing, mr_error *err) {
    if (check_s3(briefing, err) != MR_OK)
        return mr_error_append(err, "\n  every machine needs its own AWS credentials and settings");
    err->code = MR_OK;
    for (size_t i = 0; i < briefing->n_inputs && err->code == MR_OK; i++)
        if (check_sees(briefing->job, briefing->inputs[i], err) != MR_OK)
            mr_wrap(err, "cannot see the input");
    if (err->code == MR_OK && *briefing->marker &&
        check_sees(briefing->job, briefing->marker, err) != MR_OK)
        mr_wrap(err, "cannot see the job's folder");
    if (err->code == MR_OK) return MR_OK;
    return mr_error_append(err,
                           "\n  every machine needs the inputs and DIR at the same paths, on a "
                           "shared file system");
}

static mr_status open_scratch(const mr_worker_options *options, const mr_briefing *briefing,
                              mr_scratch *scratch, mr_error *err) {
    const char *given = options->scratch ? options->scratch : briefing->scratch;
    if (scratch->folder.path && !mr_has_suffix(scratch->folder.path, briefing->folder_name))
        mr_scratch_close(scratch, false);
    if (!scratch->folder.path && mr_scratch_open(scratch, *given ? given : mr_temporary_folder(),
                                                 briefing->folder_name, err) != MR_OK)
        return mr_error_append(err, "; give the worker another --scratch");
    if (*given || briefing->job->network_shuffle || !*briefing->marker)
        mr_message_set_text(&briefing->job->local_folder, scratch->folder.path);
    return MR_OK;
}

/* By default, on the address that reached the coordinator, since that one is known to work. Others
 * cannot reach a loopback address, but they do know how to reach the coordinator's machine. */
static mr_status listen_for_reducers(const mr_worker_options *options, const mr_link *link,
                                     mr_joining *out, int *listener, mr_error *err) {
    mr_endpoint announced = mr_tcp_near_end(link->fd);
    *announced.port = '\0';
    if (mr_endpoint_is_loopback(&announced) && out->briefing->listens_widely)
        *announced.host = '\0';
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
    MR_TRY(mr_tcp_listen(&bound, listener, err));
    memcpy(announced.port, mr_tcp_near_end(*listener).port, sizeof announced.port);
    out->shuffle_address = mr_endpoint_text(&announced);
    return MR_OK;
}

static mr_status settle_in(const mr_worker_options *options, mr_loop *loop, mr_link *link,
                           mr_scratch *scratch, mr_joining *out, mr_error *err) {
    const mr_job *job = out->briefing->job;
    uint64_t memory = options->budget.memory, senders = 0;
    if (job->network_shuffle)
        senders = MR_MIN(MIN_SENDERS + memory / MEMORY_FOR_ONE_MORE_SENDER, MAX_SENDERS);
    MR_TRY(mr_check_view(out->briefing, err));
    uint64_t for_s3 = job->uses_s3 ? MR_S3_LIBRARY_MEMORY + MR_S3_CLIENT_MEMORY : 0;
    MR_TRY(mr_budget_plan(options->budget.slots, memory,
                          TLS_MEMORY + for_s3 + senders * SENDER_MEMORY, mr_codec_memory(job),
                          &out->budget, err));
    MR_TRY(open_scratch(options, out->briefing, scratch, err));
    MR_TRY(mr_mirror_code(out->briefing, link, scratch->folder.path, &out->mirror, err));
    if (!job->network_shuffle) return MR_OK;
    int listener;
    MR_TRY(listen_for_reducers(options, link, out, &listener, err));
    out->port = mr_shuffle_port_new(loop, listener, options->secret, scratch->folder.path,
                                    (uint32_t)senders);
    return MR_OK;
}

mr_status mr_join(const mr_worker_options *options, mr_loop *loop, mr_link *link,
                  mr_scratch *scratch, mr_joining *out, mr_error *err) {
    mr_reply *reply;
    link->patience_ms = MR_LEASE_MS;
    mr_tcp_limit_silence(link->fd, MR_LEASE_MS);
    MR_TRY(mr_call(link, MR_REQUEST(HELLO, .hello = MR_PROTOCOL_VERSION),
                   MR__REPLY__ANSWER_BRIEFING, &reply, err));
    *out = (mr_joining){mr_message_copy(reply->briefing), .coordinator = mr_tcp_far_end(link->fd)};
    mr_message_free(reply);
    if (settle_in(options, loop, link, scratch, out, err) == MR_OK) return MR_OK;
    if (err->code != MR_FAILED && err->code != MR_USAGE) return err->code;
    mr_error ignored;
    char *why = mr_format("on %s: %s", mr_introduction(0).host, err->message);
    mr_frame_send(link, MR_REQUEST(UNFIT, .unfit = why), &ignored);
    free(why);
    return err->code;
}

void mr_joining_free(mr_joining *joining) {
    mr_shuffle_port_free(joining->port);
    if (joining->mirror) mr_remove_tree(joining->mirror);
    free(joining->mirror);
    free(joining->shuffle_address);
    mr_message_free(joining->briefing);
}
