#include "tools/control.h"

#include "base/log.h"
#include "coordinator/job_folder.h"
#include "rpc/socket.h"
#include "watch/view.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static mr_status call_shutdown(const mr_job_status *job, mr_error *err) {
    mr_link socket = {0};
    MR_TRY(mr_socket_connect(job->control_address, &socket.fd, err));
    void *reply = NULL;
    mr_status status = mr_frame_send(&socket, MR_REQUEST(SHUTDOWN, .shutdown = true), err);
    if (status == MR_OK) status = mr_frame_receive(&socket, &mr__reply__descriptor, &reply, err);
    mr_message_free(reply);
    mr_link_close(&socket);
    return status;
}

/* A coordinator hangs up at the end of each round of a chain, and then goes on listening. */
static mr_status ask_to_stop(const mr_job_status *job, mr_error *err) {
    if (!*job->control_address)
        return mr_error_set(err, MR_FAILED, "it runs with --sequential, so it takes no calls");
    mr_status status = call_shutdown(job, err);
    if (status != MR_CLOSED) return status;
    while (call_shutdown(job, err) == MR_CLOSED) continue;
    return MR_OK; /* It has heard, or was ending anyway. */
}

static mr_status stop_viewed_job(const char *output, const mr_job_view *view, mr_error *err) {
    const mr_job_status *job = view->status;
    if (!view->alive) {
        mr_log("no job is running in %s", output);
        return MR_OK;
    }
    if (!job || job->state != MR__JOB_STATE__RUNNING)
        return mr_error_set(err, MR_FAILED,
                            "the job in %s is starting or ending; try again in a moment", output);
    if (ask_to_stop(job, err) != MR_OK) {
        mr_wrap(err, "cannot stop the job in %s", output);
        return mr_error_append(err, "\n  SIGTERM to process %u on %s does the same", job->pid,
                               job->host);
    }
    char *state = mr_state_folder(output);
    mr_job_folder_await(state);
    free(state);
    return MR_OK;
}

mr_status mr_stop_job(const char *output, mr_error *err) {
    mr_job_view view;
    mr_status status = mr_view_job(output, &view, err);
    if (status == MR_OK) status = stop_viewed_job(output, &view, err);
    mr_message_free(view.status);
    return status;
}
