#include "output/attempt_output.h"

#include "base/text.h"
#include "output/attempt_files.h"
#include "output/draft.h"

#include <stdlib.h>
#include <unistd.h>

/* `name` may be NULL. It takes over that, and the caller frees the result with mr_message_free. */
static mr_staged_file *describe_file(const mr_assignment *assignment, char *name,
                                     const char *suffix) {
    mr_staged_file file = MR__STAGED_FILE__INIT;
    if (name) file.name = name;
    file.file = mr_attempt_file(assignment->phase, assignment->attempt, suffix);
    mr_staged_file *copy = mr_message_copy(&file);
    free(file.file);
    free(name);
    return copy;
}

static char *path_of(const mr_job *job, const mr_staged_file *file) {
    const mr_destination to = mr_job_destination(job);
    return mr_staging_path(&to, file, mr_job_spill_folder(job));
}

static void plan_parts(mr_attempt_output *self) {
    const mr_job *job = self->job;
    const mr_assignment *assignment = self->assignment;
    assert(job->writes_result || job->handover != MR_NOT_HANDED_OVER);
    if (job->writes_result) {
        char *name = mr_published_name(job, assignment->phase, assignment->task, NULL);
        MR_PUSH(self->staged.items, self->staged.count, describe_file(assignment, name, ""));
        self->main_path = path_of(job, self->staged.items[0]);
    }
    if (job->handover == MR_NOT_HANDED_OVER) return;
    mr_shape shape = job->shape ? *job->shape : (mr_shape)MR__SHAPE__INIT;
    shape.line_end = job->line_end;
    shape.has_totals = job->prints_totals;
    if (job->handover == MR_HANDED_AS_LINES && shape.title_row.len > 0)
        shape.title_row = mr_to_binary(mr_without_cr(mr_without_bom(mr_shape_title_row(&shape))));
    mr_step_part part = MR__STEP_PART__INIT;
    part.form = job->handover;
    if (job->handover != MR_HANDED_AS_TEXT)
        part.shape = &shape;
    else if (job->prints_records || job->shape)
        part.text_shape = &shape;
    self->step_part = mr_message_copy(&part);
    self->step_part->file = describe_file(assignment, NULL, MR_STEP_PART_SUFFIX);
    self->copy_path = path_of(job, self->step_part->file);
}

mr_status mr_attempt_output_open(mr_attempt_output *output, const mr_job *job,
                                 const mr_assignment *assignment, mr_error *err) {
    *output = (mr_attempt_output){.job = job, .assignment = assignment};
    if (mr_job_writes_parts(job, assignment->phase))
        plan_parts(output);
    else
        output->main_path = mr_job_output_path(job, assignment->attempt);
    if (output->staged.count > 0) /* The result follows the umask. */
        MR_TRY(mr_file_open(&output->main, output->main_path, MR_CREATE, err));
    else if (output->main_path)
        MR_TRY(mr_file_create_private(&output->main, output->main_path, err));
    if (output->copy_path) MR_TRY(mr_file_create_private(&output->copy, output->copy_path, err));
    mr_side_files_start(&output->side, job, assignment);
    return mr_named_outputs_start(&output->named, job, assignment, err);
}

mr_part_files mr_attempt_output_files(mr_attempt_output *output) {
    return (mr_part_files){.text = output->main_path ? &output->main : NULL,
                           .copy = output->copy_path ? &output->copy : NULL,
                           .step_part = output->step_part,
                           .text_is_pile = mr_job_writes_piles(output->job),
                           .survey = &output->survey,
                           .copy_is_framed = output->job->handover != MR_HANDED_AS_TEXT};
}

/* A file that stays on this disk is synced while it is open, so that no failed write goes unseen.
 */
static mr_status stage(const mr_attempt_output *self, mr_file *open, const char *path,
                       mr_staged_file *file, volatile uint64_t *pulse, mr_error *err) {
    mr_destination to = mr_job_destination(self->job);
    MR_TRY(mr_file_finish(open, to.sync && mr_staged_store(&to, file)->stages_in_place, err));
    to.sync = false;
    return mr_stage_file(&to, path, self->assignment->attempt, file, pulse, err);
}

mr_status mr_attempt_output_finish(mr_attempt_output *output, mr_task_result *result,
                                   volatile uint64_t *pulse, mr_error *err) {
    if (output->staged.count > 0)
        MR_TRY(
            stage(output, &output->main, output->main_path, output->staged.items[0], pulse, err));
    else if (output->main_path)
        MR_TRY(mr_file_finish(&output->main, false, err));
    if (output->step_part) {
        MR_TRY(
            stage(output, &output->copy, output->copy_path, output->step_part->file, pulse, err));
    }
    MR_TRY(mr_named_outputs_finish(&output->named, &output->staged, pulse, err));
    MR_TRY(mr_side_files_finish(&output->side, &output->staged, pulse, err));
    result->files = output->staged.items;
    result->n_files = output->staged.count;
    result->step_part = output->step_part;
    output->is_finished = true;
    return MR_OK;
}

void mr_attempt_output_free(mr_attempt_output *output) {
    mr_file_close(&output->main);
    mr_file_close(&output->copy);
    if (!output->is_finished && output->main_path) unlink(output->main_path);
    if (!output->is_finished && output->copy_path) unlink(output->copy_path);
    mr_side_files_free(&output->side, output->is_finished);
    mr_named_outputs_free(&output->named, output->is_finished);
    mr_messages_free(output->staged.items, output->staged.count);
    mr_message_free(output->step_part);
    mr_buffer_free(&output->survey);
    free(output->main_path);
    free(output->copy_path);
}
