/* `millrace coordinator`: workers that others start, and that come and go as they please. */
#include "cluster/cluster.h"

#include "base/log.h"

typedef struct {
    mr_cluster cluster;
    bool has_announced;
} external_cluster;

static mr_pool_traits traits(const mr_settings *settings) {
    bool uses_tcp = settings->secret_file != NULL;
    return (mr_pool_traits){
        .is_remote = true,
        .needs_shared_folder = uses_tcp,
        .uses_tcp = uses_tcp,
        .shuffles_by_network = uses_tcp && mr_cluster_shuffles_by_network(settings, true),
        .slots = mr_cluster_guess_slots(settings),
    };
}

static mr_status open_cluster(mr_cluster *cluster, mr_error *err) {
    const mr_settings *settings = cluster->settings;
    cluster->address = settings->listen;
    cluster->lends_workers = true;
    if (!settings->secret_file) return MR_OK;
    return mr_secret_from_file(settings->secret_file, &cluster->secret, err);
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    external_cluster *self = (external_cluster *)cluster;
    if (!self->has_announced) mr_log("waiting for workers at %s", mr_server_address(stage->server));
    self->has_announced = true;
    return MR_OK;
}

const mr_cluster_kind mr_external_cluster = {
    .traits = traits,
    .open = open_cluster,
    .size = sizeof(external_cluster),
    .begin_stage = begin_stage,
};
