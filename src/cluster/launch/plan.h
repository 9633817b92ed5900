/* What --on and --launch ask for. Slurm and ssh are each no more than a template and some hosts. */
#pragma once

#include "base/buffer.h"
#include "job/settings.h"
#include "rpc/secret.h"

/* A zeroed one launches nothing. */
typedef struct {
    mr_strings hosts;
    mr_strings template;
    uint64_t slots; /* On all the hosts together: a guess, unless -j or Slurm says. */
    mr_buffer secret_line;
} mr_launch_plan;

/* Also makes the secret, which the caller owns. Free *plan even on failure. */
mr_status mr_launch_plan_make(const mr_settings *settings, mr_launch_plan *plan, mr_secret **secret,
                              mr_error *err);
void mr_launch_plan_free(mr_launch_plan *plan);
