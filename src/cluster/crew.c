#include "cluster/crew.h"

#include "cluster/spark/submit.h"
#include "rpc/socket.h"

#include <stdlib.h>
#include <unistd.h>

mr_status mr_crew_prepare(mr_crew *crew, const mr_settings *settings, mr_error *err) {
    if (settings->secret_file)
        MR_TRY(mr_secret_from_file(settings->secret_file, &crew->secret, err));
    if (mr_workers_are_launched(settings))
        return mr_launch_plan_make(settings, &crew->launch, &crew->secret, err);
    return mr_settings_are_on(settings, "spark") ? mr_submission_check(settings->on, err) : MR_OK;
}

static mr_status listen_at(mr_crew *crew, const char *address, mr_error *err) {
    MR_TRY(mr_socket_listen(address, &crew->listeners[crew->listener_count], err));
    crew->listener_count++;
    return MR_OK;
}

static mr_status listen_on_tcp(mr_crew *crew, const char *address, mr_error *err) {
    mr_endpoint at;
    MR_TRY(mr_endpoint_parse(address, &at, err));
    MR_TRY(mr_tcp_listen(&at, &crew->tcp_listener, err));
    mr_endpoint bound = mr_tcp_near_end(crew->tcp_listener);
    crew->tcp_address = mr_endpoint_text(&bound);
    return MR_OK;
}

mr_status mr_crew_listen(mr_crew *crew, const mr_settings *settings, mr_error *err) {
    if (settings->sequential || crew->control_address) return MR_OK;
    crew->control_address = mr_private_address();
    MR_TRY(listen_at(crew, crew->control_address, err));
    const char *address = settings->listen;
    if (crew->secret) return listen_on_tcp(crew, address ? address : ":0", err);
    return address ? listen_at(crew, address, err) : MR_OK;
}

bool mr_crew_has_child(void *crew, pid_t child) {
    const mr_crew *self = crew;
    return child == self->local.pid ||
           (self->launcher && mr_launcher_has_child(self->launcher, child));
}

void mr_crew_disband(mr_crew *crew) {
    while (crew->listener_count > 0)
        mr_socket_close_listener(crew->listeners[--crew->listener_count]);
    if (crew->tcp_address) close(crew->tcp_listener);
    free(crew->tcp_address);
    crew->tcp_address = NULL;
    mr_launcher_free(crew->launcher);
    crew->launcher = NULL;
    mr_local_worker_stop(&crew->local);
}

void mr_crew_free(mr_crew *crew) {
    if (crew->loop.base) mr_loop_take_signals(&crew->loop);
    mr_crew_disband(crew);
    mr_loop_close(&crew->loop);
    mr_launch_plan_free(&crew->launch);
    mr_secret_free(crew->secret);
    free(crew->control_address);
}
