/* Answers one reducer's fetch. It blocks on the disk and the network, so it has a process to
 * itself. */
#pragma once

#include "rpc/link.h"

/* Sends only map output, named by attempt, from `folder`. */
mr_status mr_send_outputs(mr_link *link, const char *folder, mr_error *err);
