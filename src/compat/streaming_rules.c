#include "compat/streaming_rules.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "job/record.h"

#include <stdlib.h>

enum { RETIRED_JOB_ID_FIELD = 11 };

#define SET(variables, ...) MR_PUSH((variables)->items, (variables)->count, mr_sprintf(__VA_ARGS__))

static void set_twice(mr_strings *variables, const char *name, const char *older_name,
                      const char *value) {
    SET(variables, "%s=%s", name, value);
    SET(variables, "%s=%s", older_name, value);
}

static mr_strings task_variables(const char *job_id, mr_phase phase) {
    const bool is_map = phase == MR_MAP;
    mr_strings variables = {0};
    char *attempt = mr_sprintf("attempt_%s_%c_{task6}_{tries}", job_id, is_map ? 'm' : 'r');
    SET(&variables, "mapreduce_job_id=job_%s", job_id);
    SET(&variables, "mapreduce_job_reduces={partitions}");
    set_twice(&variables, "mapreduce_task_partition", "mapred_task_partition", "{task}");
    set_twice(&variables, "mapreduce_task_ismap", "mapred_task_is_map", is_map ? "true" : "false");
    set_twice(&variables, "mapreduce_task_attempt_id", "mapred_task_id", attempt);
    free(attempt);
    char *task = mr_sprintf("task_%s_%c_{task6}", job_id, is_map ? 'm' : 'r');
    set_twice(&variables, "mapreduce_task_id", "mapred_tip_id", task);
    free(task);
    set_twice(&variables, "mapreduce_job_maps", "mapred_map_tasks", "{maps}");
    set_twice(&variables, "mapreduce_task_output_dir", "mapred_work_output_dir", "{output}");
    set_twice(&variables, "mapreduce_job_local_dir", "job_local_dir", "{folder}");
    if (!is_map) return variables;
    set_twice(&variables, "mapreduce_map_input_file", "map_input_file", "file:{path}");
    set_twice(&variables, "mapreduce_map_input_start", "map_input_start", "{offset}");
    set_twice(&variables, "mapreduce_map_input_length", "map_input_length", "{length}");
    return variables;
}

void mr_streaming_rules_set(mr_commands *commands, const char *job_id) {
    assert(commands->n_map_variables == 0 && commands->n_reduce_variables == 0);
    commands->maps_empty_files = true;
    commands->ends_records_with_lf = true;
    commands->rejoins_output = true;
    commands->combines_by_partition = true;
    commands->hides_ok_status = true;
    mr_strings map = task_variables(job_id, MR_MAP), reduce = task_variables(job_id, MR_REDUCE);
    commands->map_variables = map.items;
    commands->n_map_variables = map.count;
    commands->reduce_variables = reduce.items;
    commands->n_reduce_variables = reduce.count;
}

void mr_streaming_rules_add_variable(mr_commands *commands, mr_phase phase, const char *variable) {
    if (phase == MR_MAP)
        MR_PUSH(commands->map_variables, commands->n_map_variables, mr_strdup(variable));
    else
        MR_PUSH(commands->reduce_variables, commands->n_reduce_variables, mr_strdup(variable));
}

void mr_streaming_rules_free(mr_commands *commands) {
    mr_strings_free(commands->map_variables, commands->n_map_variables);
    mr_strings_free(commands->reduce_variables, commands->n_reduce_variables);
}

void mr_streaming_rules_upgrade(mr_job *job) {
    mr_commands *commands = job->commands;
    if (!commands || commands->n_map_variables > 0) return;
    for (unsigned i = 0; i < commands->base.n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = &commands->base.unknown_fields[i];
        const char *start = (const char *)field->data, *end = start + field->len;
        size_t size;
        if (field->tag != RETIRED_JOB_ID_FIELD || !(start = mr_get_varint(start, end, &size)))
            continue;
        char *job_id = mr_strndup(start, (size_t)(end - start));
        mr_streaming_rules_set(commands, job_id);
        free(job_id);
        return;
    }
}
