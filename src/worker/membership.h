/* A worker's time with one coordinator: one connection, and every stage that comes over it.
 *
 *     hello -> setup -> (get_code -> code)... -> register_worker -> registered -> tasks...
 *       ^                                                                           |
 *       `------------------------------- stage_over <-------------------------------'
 */
#pragma once

#include "rpc/loop.h"
#include "worker/local_folder.h"
#include "worker/worker.h"

/* Owns the link, and works until that ends. Returns MR_FINISHED if the job is done, MR_CLOSED if
 * the coordinator was lost, or else why it stopped. Only the scratch folder is left, so a successor
 * finds a new worker, which may have map output to offer. */
mr_status mr_work_for_coordinator(const mr_worker_options *options, mr_loop *loop, mr_link link,
                                  mr_local_folder *local, mr_error *err);
