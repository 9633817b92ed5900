/* Gives the job its named outputs, and refuses those that could not be published. */
#include "session/job_run.h"

#include "coordinator/publish.h"

static const char *find_obstacle(const mr_job_run *run) {
    const mr_settings *settings = run->settings;
    if (settings->next) return "is in a step before --then, and only the last step is published";
    if (run->plan.app->has_next)
        return "is in a stage with a .then, and only the last is published";
    if (settings->until) return "cannot be used with --until";
    if (settings->repeat > 1) return "cannot be used with --repeat";
    if (!settings->output && !run->session->is_check) return "needs a folder: give -o DIR";
    if (run->folder.on_s3) return "cannot be written to S3; give -o a folder on a disk";
    if (settings->on && !run->session->traits.uses_tcp) return "cannot be written with --on spark";
    return NULL;
}

mr_status mr_run_declare_outputs(mr_job_run *run, mr_error *err) {
    mr_job *job = &run->plan.job;
    MR_TRY(mr_code_declare_outputs(job, run->plan.app, &run->settings->named_outputs, err));
    if (job->n_named_outputs == 0) return MR_OK;
    const char *obstacle = find_obstacle(run);
    if (obstacle)
        return mr_error_set(err, MR_USAGE, "the named output %s %s", *job->named_outputs, obstacle);
    return mr_publish_check_named(&run->folder, job, err);
}
