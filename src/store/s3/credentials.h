/* This process's profile, with its keys filled in and kept fresh. They are only ever in memory:
 * each process finds its own, and none is sent to a worker or put in a message. */
#pragma once

#include "store/s3/profile.h"

/* Lends the profile until the next call. Its `key_id` is empty if requests go unsigned. A
 * failure to renew keys that have expired is MR_CLOSED. */
mr_status mr_s3_credentials(const mr_s3_profile **out, mr_error *err);
/* Makes the next call look for them again. */
void mr_s3_doubt_credentials(void);
