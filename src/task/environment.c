#include "task/environment.h"

#include "base/folder.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define SET(variables, ...) MR_PUSH((variables)->items, (variables)->count, mr_format(__VA_ARGS__))

static void set_parameter(mr_strings *variables, const char *param) {
    SET(variables, "MILLRACE_PARAM_%s", param);
    for (char *at = variables->items[variables->count - 1]; *at != '='; at++)
        if (!isalnum((unsigned char)*at)) *at = '_';
}

/* Owns `value`. */
static void set_twice(mr_strings *variables, const char *name, const char *older_name,
                      char *value) {
    SET(variables, "%s=%s", name, value);
    SET(variables, "%s=%s", older_name, value);
    free(value);
}

static void set_as_hadoop(mr_strings *variables, const mr_job *job, const mr_assignment *assignment,
                          const mr_input_file *input) {
    const char *id = job->commands->hadoop_job_id;
    bool is_map = assignment->phase == MR_MAP;
    SET(variables, "mapreduce_job_id=job_%s", id);
    SET(variables, "mapreduce_job_reduces=%u", job->partitions);
    set_twice(variables, "mapreduce_task_partition", "mapred_task_partition",
              mr_format("%u", assignment->task));
    set_twice(variables, "mapreduce_task_ismap", "mapred_task_is_map",
              mr_strdup(is_map ? "true" : "false"));
    set_twice(variables, "mapreduce_task_attempt_id", "mapred_task_id",
              mr_format("attempt_%s_%c_%06u_%u", id, is_map ? 'm' : 'r', assignment->task,
                        assignment->tries));
    const mr_split *split = assignment->split;
    if (!input && split && split->n_files > 0) input = split->files[0];
    if (!input || !split) return;
    char *path = mr_path_from(job->working_folder, input->name);
    set_twice(variables, "mapreduce_map_input_file", "map_input_file", mr_format("file:%s", path));
    set_twice(variables, "mapreduce_map_input_start", "map_input_start",
              mr_format("%" PRIu64, split->offset));
    set_twice(variables, "mapreduce_map_input_length", "map_input_length",
              mr_format("%" PRIu64, MR_MIN(split->length, input->size)));
    free(path);
}

mr_strings mr_command_environment(const mr_job *job, const mr_assignment *assignment,
                                  const char *role, const mr_input_file *input) {
    mr_strings variables = {0};
    SET(&variables, "MILLRACE_PHASE=%s", role);
    SET(&variables, "MILLRACE_TASK=%u", assignment->task);
    SET(&variables, "MILLRACE_ATTEMPT=%u", assignment->tries + 1);
    SET(&variables, "MILLRACE_INPUT%s%s", input ? "=" : "", input ? input->name : "");
    for (size_t i = 0; i < job->n_params; i++) set_parameter(&variables, job->params[i]);
    for (size_t i = 0; i < job->commands->n_environment; i++)
        SET(&variables, "%s", job->commands->environment[i]);
    if (*job->commands->hadoop_job_id) set_as_hadoop(&variables, job, assignment, input);
    return variables;
}
