/* The command that a launched worker is started with. worker/launched.h is the other side. */
#pragma once

#include "job/settings.h"
#include "rpc/tcp.h"

/* For a coordinator that listens at `bound`. The caller frees the words. */
mr_status mr_launch_command(const mr_settings *settings, const mr_endpoint *bound, mr_strings *out,
                            mr_error *err);
