/* What a worker does over TCP before it registers: it learns of the job, makes sure that it can see
 * the job's files, and sets up its scratch folder, the job's code and its shuffle port. */
#pragma once

#include "rpc/cargo.h"
#include "worker/scratch.h"
#include "worker/shuffle_port.h"
#include "worker/worker.h"

/* All zero for a worker on a Unix socket. */
typedef struct {
    mr_briefing *briefing; /* Its job is fitted to this machine. */
    char *mirror;
    mr_budget budget;
    mr_shuffle_port *port; /* NULL under shared shuffle. */
    char *shuffle_address;
    mr_endpoint coordinator;
} mr_joining;

/* `scratch` may be open from an earlier coordinator's job. Free *out even on failure. */
mr_status mr_join(const mr_worker_options *options, mr_loop *loop, mr_link *link,
                  mr_scratch *scratch, mr_joining *out, mr_error *err);
void mr_joining_free(mr_joining *joining);

/* Whether this machine sees the job's inputs and its folder. */
mr_status mr_check_view(const mr_briefing *briefing, mr_error *err);
