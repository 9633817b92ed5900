#include "coordinator/blame.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "format/format.h"
#include "format/locate.h"

#include <inttypes.h>
#include <stdlib.h>

/* The file that a map was reading, or NULL if the place does not say. */
static const mr_input_file *file_at(const mr_plan *plan, uint32_t task, const mr_place *place) {
    if (mr_plan_phase(plan, task) != MR_MAP) return NULL;
    const mr_split_plan *split = &plan->splits.items[task];
    if (place->file >= split->file_count) return NULL;
    return &plan->inputs.files[split->first_file + place->file];
}

static char *locate_record(const mr_plan *plan, uint32_t task, const mr_place *place) {
    const mr_input_file *file = file_at(plan, task, place);
    if (!file) return mr_strdup("map");
    bool needs_user_code = *plan->format.decode && !file->decoded;
    char *line = *place->where ? mr_strdup(place->where)
                 : needs_user_code
                     ? mr_strdup(file->name)
                     : mr_input_locate(&(mr_line_counter){0}, file, &plan->format, place->offset);
    char *where = mr_sprintf("%s%s", line, place->in_chunk ? " or a later line" : "");
    free(line);
    return where;
}

char *mr_describe_place(const mr_plan *plan, uint32_t task, const mr_place *place) {
    mr_quoted key = mr_quote(mr_from_binary(place->key));
    switch (place->callback) {
    case MR_IN_LOADER: return mr_sprintf("loading %s", mr_code_app_name(&plan->job));
    case MR_IN_SETUP: return mr_strdup("setup");
    case MR_IN_MAP: return locate_record(plan, task, place);
    case MR_IN_PARTITION: return mr_strdup("partitioning");
    case MR_IN_COMBINE: return mr_sprintf("combining the key %s", key.text);
    case MR_IN_REDUCE: return mr_sprintf("reducing the key %s", key.text);
    case MR_IN_TEARDOWN: return mr_strdup("teardown");
    default: return mr_strdup(mr_phase_name(mr_plan_phase(plan, task)));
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

const char *mr_blamed_file(const mr_plan *plan, uint32_t task, const mr_task_failure *failure) {
    const mr_place *place = failure ? failure->place : NULL;
    const bool names_file =
        place && (place->callback == MR_IN_MAP || place->callback == MR_IN_COMMAND ||
                  failure->status == MR_BAD_FILE);
    const mr_input_file *file = names_file ? file_at(plan, task, place) : NULL;
    if (mr_plan_phase(plan, task) == MR_MAP && plan->splits.items[task].file_count == 1)
        file = &plan->inputs.files[plan->splits.items[task].first_file];
    return file ? file->name : NULL;
}

/* `failure` may be NULL. */
static void append_task(const mr_plan *plan, uint32_t task, const mr_task_failure *failure,
                        mr_error *err) {
    mr_phase phase = mr_plan_phase(plan, task);
    mr_error_append(err, "\n  %s %u", mr_plan_task_name(plan, task), mr_plan_index(plan, task));
    if (phase != MR_MAP || plan->splits.items[task].file_count == 0) return;
    const uint32_t count = plan->splits.items[task].file_count;
    const char *name = mr_blamed_file(plan, task, failure);
    if (!name)
        mr_error_append(err, " (of %u files)", count);
    else if (count > 1)
        mr_error_append(err, " (of %s and %u more)", name, count - 1);
    else
        mr_error_append(err, " (of %s)", name);
}

static void say_how_to_replay(const mr_plan *plan, uint32_t task, const char *folder,
                              mr_error *err) {
    mr_buffer word = {0};
    mr_buffer_append_word(&word, folder);
    mr_error_append(err, "\n  to replay it: millrace task %s %s %u", word.data,
                    mr_phase_name(mr_plan_phase(plan, task)), mr_plan_index(plan, task));
    mr_buffer_free(&word);
}

/* Whether an app failed on a file's first row. */
static bool may_be_a_header(const mr_plan *plan, uint32_t task, const mr_place *place,
                            const char *where) {
    const mr_input_file *file = file_at(plan, task, place);
    if (!file || place->callback != MR_IN_MAP || place->blames_machine ||
        !mr_has_suffix(where, ":1"))
        return false;
    /* Python takes a table's titles unasked, and its own message says what went wrong. */
    if (plan->job.plugin && mr_has_suffix(plan->job.plugin, ".pystep")) return false;
    const mr_format_spec format = mr_format_spec_of_file(&plan->format, file);
    return mr_format_of(&format)->often_has_header && !format.header && !plan->app->map_prints_text;
}

mr_status mr_blame_task(const mr_plan *plan, const mr_action *verdict,
                        const mr_task_failure *failure, const mr_settings *settings,
                        const char *folder, mr_error *err) {
    mr_error_set(err, MR_FAILED, "%s", describe_cause(verdict->cause, failure));
    bool reported = verdict->cause == MR_CAUSE_FAILED;
    if (reported && failure->status == MR_BAD_INPUT) return err->code;
    if (reported && failure->status == MR_BAD_FILE && verdict->count > 1) {
        append_task(plan, verdict->task, failure, err);
        mr_error_append(err, " failed after %u attempts", verdict->count);
    }
    if (reported && failure->status == MR_BAD_FILE)
        return mr_error_append(err, "\n  to leave out such files, give --skip-bad-files");
    const mr_place *place = reported ? failure->place : NULL;
    if (place && place->callback != MR_IN_COMMAND) {
        char *where = mr_describe_place(plan, verdict->task, place);
        mr_wrap(err, "%s", where);
        if (may_be_a_header(plan, verdict->task, place, where))
            mr_error_append(
                err, "\n  if that row is a header or a title, give --header or --skip-rows N");
        free(where);
    }
    append_task(plan, verdict->task, reported ? failure : NULL, err);
    if (!plan->app->keeps_logs) mr_error_append(err, " of %s", plan->app->name);
    mr_error_append(err, " failed after %u attempt%s", verdict->count, mr_plural(verdict->count));
    if (plan->app->keeps_logs && mr_exists(plan->job.log_folder))
        mr_error_append(err, "\n  standard error is kept in %s", plan->job.log_folder);
    if ((place || verdict->cause == MR_CAUSE_TIMEOUT) && plan->job.work == MR_MAP_AND_REDUCE &&
        !settings->dialect.keeps_no_state)
        say_how_to_replay(plan, verdict->task, folder, err);
    if (place && place->blames_machine)
        return mr_error_append(
            err,
            "\n  that points to the machine's disks or memory, so no record is skipped for it");
    if (!place || (place->callback != MR_IN_MAP && place->callback != MR_IN_REDUCE))
        return err->code;
    if (settings->skip_bad_records == 0)
        return mr_error_append(err,
                               "\n  to leave out up to N such records, give --skip-bad-records N");
    return mr_error_append(err, "\n  --skip-bad-records %" PRIu64 " was not enough",
                           settings->skip_bad_records);
}
