#include "output/attempt_output.h"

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
    Mr__Shape shape = MR__SHAPE__INIT;
    shape.line_end = job->line_end;
    mr_step_part part = MR__STEP_PART__INIT;
    part.form = job->handover;
    if (job->handover == MR_HANDED_AS_RECORDS) part.shape = &shape;
    self->step_part = mr_message_copy(&part);
    self->step_part->file = describe_file(assignment, NULL, MR_STEP_PART_SUFFIX);
    self->copy_path = path_of(job, self->step_part->file);
}

mr_status mr_attempt_output_open(mr_attempt_output *self, const mr_job *job,
                                 const mr_assignment *assignment, mr_error *err) {
    *self = (mr_attempt_output){.job = job, .assignment = assignment};
    if (mr_job_writes_parts(job, assignment->phase))
        plan_parts(self);
    else
        self->main_path = mr_job_output_path(job, assignment->attempt);
    if (self->main_path) MR_TRY(mr_file_open(&self->main, self->main_path, MR_CREATE, err));
    if (self->copy_path) MR_TRY(mr_file_open(&self->copy, self->copy_path, MR_CREATE, err));
    return mr_named_outputs_start(&self->named, job, assignment, err);
}

mr_part_files mr_attempt_output_files(mr_attempt_output *self) {
    return (mr_part_files){.text = self->main_path ? &self->main : NULL,
                           .copy = self->copy_path ? &self->copy : NULL,
                           .copy_is_framed = self->job->handover == MR_HANDED_AS_RECORDS};
}

/* A file that stays on this disk is synced while it is open, so that no failed write goes unseen.
 */
static mr_status stage(const mr_attempt_output *self, mr_file *open, const char *path,
                       mr_staged_file *file, volatile uint64_t *pulse, mr_error *err) {
    mr_destination to = mr_job_destination(self->job);
    MR_TRY(mr_file_finish(open, to.sync && mr_staged_store(&to, file)->is_local, err));
    to.sync = false;
    return mr_stage_file(&to, path, self->assignment->attempt, file, pulse, err);
}

mr_status mr_attempt_output_finish(mr_attempt_output *self, mr_task_result *result,
                                   volatile uint64_t *pulse, mr_error *err) {
    if (self->staged.count > 0)
        MR_TRY(stage(self, &self->main, self->main_path, self->staged.items[0], pulse, err));
    else if (self->main_path)
        MR_TRY(mr_file_finish(&self->main, false, err));
    if (self->step_part) {
        MR_TRY(stage(self, &self->copy, self->copy_path, self->step_part->file, pulse, err));
        self->step_part->text_size = result->bytes_out;
    }
    MR_TRY(mr_named_outputs_finish(&self->named, &self->staged, pulse, err));
    result->files = self->staged.items;
    result->n_files = self->staged.count;
    result->step_part = self->step_part;
    self->is_finished = true;
    return MR_OK;
}

void mr_attempt_output_free(mr_attempt_output *self) {
    mr_file_close(&self->main);
    mr_file_close(&self->copy);
    if (!self->is_finished && self->main_path) unlink(self->main_path);
    if (!self->is_finished && self->copy_path) unlink(self->copy_path);
    mr_named_outputs_free(&self->named, self->is_finished);
    mr_messages_free(self->staged.items, self->staged.count);
    mr_message_free(self->step_part);
    free(self->main_path);
    free(self->copy_path);
}
