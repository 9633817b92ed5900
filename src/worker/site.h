/* What a worker that came over TCP keeps on its own machine: a scratch folder, and a port that
 * serves the map output in it. It lasts as long as the connection. */
#pragma once

#include "rpc/rpc.h"
#include "worker/local_folder.h"
#include "worker/shuffle_port.h"
#include "worker/worker.h"

/* The owner sets the first group and zeroes the rest. */
typedef struct {
    const mr_worker_options *options;
    mr_loop *loop;
    mr_local_folder *local; /* It may be open from an earlier coordinator's job. */
    mr_endpoint own_end;    /* Of the connection to the coordinator. */

    mr_shuffle_port *port; /* NULL until a stage shuffles by network. */
    char *shuffle_address; /* The port's, as others are to be told it. */
    bool reaches_output;
} mr_site;

/* Checks that this machine can take part in a stage, opens what that needs, and divides the rest of
 * the memory. Points the setup's job at the scratch folder. */
mr_status mr_site_prepare(mr_site *site, mr_stage_setup *setup, mr_budget *budget, mr_error *err);
/* Closes the port, and leaves the scratch folder open. Accepts a zeroed site. */
void mr_site_close(mr_site *site);
