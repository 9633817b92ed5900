/* `millrace spark-task`: what a Spark task runs. It is a worker for one attempt.
 *
 * Standard input is a socket, on which it takes a setup, map outputs and a run, and sends the
 * report. It ends when that socket closes, and so with the Spark task. To have Spark try again, it
 * fails without a report. */
#pragma once

#include "base/error.h"

/* The arguments, after the command's name, are those that driver.py gives. */
mr_status mr_spark_task_run(int argc, char **argv, mr_error *err);
