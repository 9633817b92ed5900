/* Aborts the uploads of attempts that lost, failed or were killed. They show in no listing of
 * objects, yet they are stored and paid for.
 *
 * A killed attempt cannot say what it began. So before any task runs, the file `uploads` beside the
 * journal names every part that may get one, and a name stays there until S3 has been asked. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/ledger.h"

mr_status mr_s3_leftovers_expect(const mr_job_folder *folder, const mr_plan *plan, mr_error *err);
/* For when no task is running. Spares the ledger's staged parts if asked to. It can only warn. */
void mr_s3_leftovers_abort(const mr_job_folder *folder, const mr_ledger *ledger, bool spares_parts);
