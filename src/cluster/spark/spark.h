/* --on spark: to the dispatcher, Spark is one worker with a slot for every task.
 *
 *     coordinator <-> driver.py <-> a Spark task -> millrace spark-task -> executor
 *
 * Orders go to the driver as the frames that a worker would get, with a `wait` after each batch,
 * and reports come back likewise. Spark may run several copies of one order, so each copy writes
 * under an attempt id of its own. The first to report has its file renamed to the order's, and the
 * dispatcher never hears of the others. */
#pragma once

#include "rpc/loop.h"
#include "session/job_run.h"

typedef struct mr_spark mr_spark;

/* Borrows the run and the loop. Free *out even on failure. */
mr_status mr_spark_start(mr_job_run *run, mr_loop *loop, mr_spark **out, mr_error *err);
/* For each turn of the loop: hands over the tasks that are ready, and fails if Spark has. */
mr_status mr_spark_tend(mr_spark *spark, mr_error *err);
/* Ends Spark, and waits until its processes on this machine are gone. Accepts NULL. */
void mr_spark_free(mr_spark *spark);
