/* Gives the job its named outputs, and refuses those that could not be published. */
#include "session/job_run.h"

#include "coordinator/publish.h"
#include "job/output_names.h"

#include <ctype.h>
#include <strings.h>

/* As it was declared, or in capitals. */
static bool has_variable(const mr_job *job, mr_bytes name) {
    bool has_lower_case = false;
    for (size_t i = 0; i < name.size; i++) has_lower_case |= islower((unsigned char)name.data[i]);
    for (size_t i = 0; i < job->n_named_outputs; i++) {
        const char *declared = job->named_outputs[i];
        if (strlen(declared) == name.size &&
            (has_lower_case ? strncmp : strncasecmp)(declared, name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* Told to write to a variable that is not set, some programs write nowhere and succeed. */
static mr_status check_command(const mr_job *job, const mr_command *command, mr_error *err) {
    for (const char *at = command ? command->text : ""; (at = strstr(at, MR_OUTPUT_VARIABLE));) {
        if (command == job->commands->combine)
            return mr_error_set(err, MR_USAGE,
                                "--combine runs any number of times, so it cannot write to a named "
                                "output");
        const char *start = at += strlen(MR_OUTPUT_VARIABLE);
        while (isalnum((unsigned char)*at) || *at == '_') at++;
        if (at > start && !has_variable(job, mr_bytes_between(start, at)))
            return mr_output_name_refuse(job, mr_bytes_between(start, at), MR_USAGE, err);
    }
    return MR_OK;
}

static mr_status check_commands(const mr_job *job, mr_error *err) {
    for (uint32_t input = 0; input <= job->commands->n_later_maps; input++)
        MR_TRY(check_command(job, mr_job_mapper(job, input), err));
    MR_TRY(check_command(job, job->commands->combine, err));
    return check_command(job, job->commands->reduce, err);
}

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
    const mr_strings *options = &run->settings->named_outputs;
    mr_job *job = &run->plan.job;
    if (options->count > 0 && !job->commands)
        return mr_error_set(err, MR_USAGE,
                            "--named-output is for commands; an app lists its own in .outputs");
    job->named_outputs = options->count > 0 ? options->items : run->plan.app->outputs;
    job->n_named_outputs = options->count > 0 ? options->count : run->plan.app->n_outputs;
    MR_TRY(mr_output_names_check(job, err));
    if (job->commands) MR_TRY(check_commands(job, err));
    if (job->n_named_outputs == 0) return MR_OK;
    const char *obstacle = find_obstacle(run);
    if (obstacle)
        return mr_error_set(err, MR_USAGE, "the named output %s %s", *job->named_outputs, obstacle);
    return mr_publish_check_named(&run->folder, job, err);
}
