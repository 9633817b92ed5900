/* Hashes the keys of a batch once, for all the sinks that it passes through. */
#pragma once

#include "job/record.h"

/* Sets batch->hashes, if it is not set. They then lie in `room`. */
void mr_batch_hash_keys(mr_batch *batch, uint64_t room[MR_BATCH_SIZE]);
