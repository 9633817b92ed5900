#include "task/task.h"

#include <stdlib.h>
#include <unistd.h>

static mr_status write_output(mr_context *context, const mr_assignment *assignment,
                              mr_source *source, mr_arena memory, mr_file *output,
                              mr_task_result *result) {
    MR_TRY(assignment->phase == MR_MAP
               ? mr_map_task_run(context, assignment, output, memory, result)
               : mr_reduce_task_run(context, assignment->task, source, output, memory, result));
    bool sync = context->job->sync && mr_job_writes_parts(context->job, assignment->phase);
    return mr_file_finish(output, sync, &context->error);
}

mr_status mr_task_run(mr_context *context, const mr_assignment *assignment, mr_source *source,
                      mr_arena memory, mr_task_result *result) {
    mr__task_result__init(result);
    mr_skips_start(&context->skips, assignment);
    char *path = mr_job_output_path(context->job, assignment->phase, assignment->attempt);
    mr_file output;
    mr_status status = mr_file_open(&output, path, MR_CREATE, &context->error);
    if (status == MR_OK)
        status = write_output(context, assignment, source, memory, &output, result);
    if (status != MR_OK) unlink(path);
    mr_file_close(&output);
    free(path);
    result->records_in = context->records_in;
    result->bytes_in = context->bytes_in;
    result->counters = context->counters.items;
    result->n_counters = context->counters.count;
    result->skipped = context->skips.skipped;
    result->n_skipped = context->skips.count;
    return status;
}
