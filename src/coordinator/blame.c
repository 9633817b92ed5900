#include "coordinator/blame.h"

#include "base/log.h"
#include "base/memory.h"
#include "input/reader.h"

#include <stdlib.h>

static char *locate_record(const mr_plan *plan, uint32_t task, const mr_task_failure *failure) {
    if (mr_plan_phase(plan, task) != MR_MAP || failure->file >= plan->splits.items[task].file_count)
        return mr_strdup("map");
    const mr_input_file *file =
        &plan->inputs.files[plan->splits.items[task].first_file + failure->file];
    if (plan->app->input == MR_INPUT_FILES) return mr_strdup(file->name);
    char *line = mr_input_locate(file, failure->offset);
    char *place = mr_format("%s%s", line, failure->in_chunk ? " or a later line" : "");
    free(line);
    return place;
}

/* NULL if it was not in the app's code. */
static char *locate(const mr_plan *plan, uint32_t task, const mr_task_failure *failure) {
    mr_quoted key = mr_quote(mr_from_binary(failure->key));
    switch (failure->stage) {
    case MR__STAGE__IN_LOADER: return mr_format("loading %s", plan->job.plugin);
    case MR__STAGE__IN_SETUP: return mr_strdup("setup");
    case MR__STAGE__IN_MAP: return locate_record(plan, task, failure);
    case MR__STAGE__IN_COMBINE: return mr_format("combining the key %s", key.text);
    case MR__STAGE__IN_REDUCE: return mr_format("reducing the key %s", key.text);
    case MR__STAGE__IN_TEARDOWN: return mr_strdup("teardown");
    default: return NULL;
    }
}

static const char *describe_cause(mr_cause cause, const mr_task_failure *failure) {
    switch (cause) {
    case MR_CAUSE_TIMEOUT: return "the task timed out; give a longer --task-timeout, or none";
    case MR_CAUSE_WORKER_LOST: return "the task's worker died, or stopped answering";
    case MR_CAUSE_FAILED:
    case MR_CAUSE_OUTPUT_LOST:
    case MR_CAUSE_HANDED_BACK: break;
    }
    return failure->message;
}

static void append_task(const mr_plan *plan, uint32_t task, mr_error *err) {
    mr_phase phase = mr_plan_phase(plan, task);
    mr_error_append(err, "\n  %s %u", mr_phase_name(phase), mr_plan_index(plan, task));
    if (phase != MR_MAP || plan->splits.items[task].file_count == 0) return;
    const mr_split_plan *split = &plan->splits.items[task];
    mr_error_append(err, " (of %s", plan->inputs.files[split->first_file].name);
    if (split->file_count > 1) mr_error_append(err, " and %u more", split->file_count - 1);
    mr_error_append(err, ")");
}

mr_status mr_blame_task(const mr_plan *plan, const mr_action *verdict,
                        const mr_task_failure *failure, mr_error *err) {
    mr_error_set(err, MR_FAILED, "%s", describe_cause(verdict->cause, failure));
    bool reported = verdict->cause == MR_CAUSE_FAILED;
    if (reported && failure->status == MR_BAD_INPUT) return err->code;
    char *place = reported ? locate(plan, verdict->task, failure) : NULL;
    if (place) mr_wrap(err, "%s", place);
    free(place);
    append_task(plan, verdict->task, err);
    return mr_error_append(err, " of %s failed after %u attempt%s", plan->app->name, verdict->count,
                           verdict->count == 1 ? "" : "s");
}
