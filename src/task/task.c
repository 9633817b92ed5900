#include "task/task.h"

#include "base/folder.h"
#include "base/units.h"
#include "codec/codec.h"
#include "output/part_name.h"
#include "store/s3_upload.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t library_memory(const mr_job *job) {
    uint64_t for_s3 = job->uses_s3 ? MR_S3_CLIENT_MEMORY : 0;
    return for_s3 + (job->part_codec ? MR_COMPRESSOR_MEMORY : 0);
}

uint64_t mr_codec_memory(const mr_job *job) {
    return job->decoder_window + library_memory(job);
}

/* Codecs and libcurl use the heap, so as much of the arena stays untouched. A decoder is allowed
 * more than was seen to be needed, since only some of the files were looked at. */
static mr_status leave_room_for_codecs(mr_context *context, mr_arena *memory) {
    const mr_job *job = context->job;
    if (memory->size < MR_MIN_TASK_MEMORY + mr_codec_memory(job))
        return mr_error_set(
            &context->error, MR_FAILED,
            "%s needs %s more for each slot; give the worker more --memory, or fewer slots",
            job->decoder_window || job->part_codec ? "the job's compression" : "S3",
            mr_size_text(MR_MIN_TASK_MEMORY + mr_codec_memory(job) - memory->size).text);
    memory->size -= library_memory(job);
    if (job->decoder_window)
        context->decoder_memory =
            MR_MAX(job->decoder_window, (memory->size - MR_MIN_TASK_MEMORY) / 2);
    if (job->decoder_window) memory->size -= context->decoder_memory;
    return MR_OK;
}

static void describe_work(const mr_context *context, mr_task_result *result) {
    result->records_in = context->records_in;
    result->bytes_in = context->bytes_in;
    result->logged = context->logged;
    result->counters = context->counters.items;
    result->n_counters = context->counters.count;
    result->skipped = context->skips.skipped;
    result->n_skipped = context->skips.count;
    result->skipped_files = context->skips.files;
    result->n_skipped_files = context->skips.file_count;
    result->warnings = context->warnings;
    result->n_warnings = context->warning_count;
}

mr_status mr_task_write(mr_context *context, const mr_assignment *assignment, mr_source *source,
                        mr_arena memory, mr_file *output, mr_task_result *result) {
    mr__task_result__init(result);
    context->assignment = assignment;
    mr_skips_start(&context->skips, assignment);
    MR_TRY(leave_room_for_codecs(context, &memory));
    MR_TRY(assignment->phase == MR_MAP
               ? mr_map_task_run(context, output, memory, result)
               : mr_reduce_task_run(context, source, output, memory, result));
    describe_work(context, result);
    MR_TRY(mr_named_outputs_finish(&context->named, result, &context->error));
    bool sync = context->job->sync && mr_job_writes_parts(context->job, assignment->phase);
    return mr_file_finish(output, sync, &context->error);
}

static mr_status upload_part(mr_context *context, mr_file *part, mr_task_result *result) {
    char *name = mr_part_name(context->job, context->assignment->task);
    char *url = mr_path_join(context->job->output_url, name);
    mr_s3_upload upload = {url, context->assignment->attempt};
    mr_status status =
        mr_s3_upload_file(&upload, part, &context->progress->keys_done, &context->error);
    Mr__Upload staged = {PROTOBUF_C_MESSAGE_INIT(&mr__upload__descriptor),
                         url,
                         upload.id,
                         upload.etags.count,
                         upload.etags.items,
                         upload.mark};
    if (status == MR_OK) result->upload = context->upload = mr_message_copy(&staged);
    mr_s3_upload_free(&upload);
    free(url);
    free(name);
    return status;
}

/* The part goes by way of a file, from which any piece can be sent again and which takes no memory.
 */
static mr_status run_to_s3(mr_context *context, const mr_assignment *assignment, mr_source *source,
                           mr_arena memory, mr_task_result *result) {
    mr_file part, output;
    MR_TRY(mr_file_open_temporary(&part, mr_job_spill_folder(context->job), &context->error));
    mr_status status = mr_file_duplicate(&output, part.fd, part.path, &context->error);
    if (status == MR_OK)
        status = mr_task_write(context, assignment, source, memory, &output, result);
    if (status == MR_OK) status = upload_part(context, &part, result);
    mr_file_close(&output);
    mr_file_close(&part);
    return status;
}

mr_status mr_task_run(mr_context *context, const mr_assignment *assignment, mr_source *source,
                      mr_arena memory, mr_task_result *result) {
    mr_s3_set_patience(MR_S3_PATIENCE_MS); /* The job has been planned, so the address is right. */
    if (*context->job->output_url && mr_job_writes_parts(context->job, assignment->phase))
        return run_to_s3(context, assignment, source, memory, result);
    char *path = mr_job_output_path(context->job, assignment->phase, assignment->attempt);
    mr_file output;
    mr_status status = mr_file_open(&output, path, MR_CREATE, &context->error);
    if (status == MR_OK)
        status = mr_named_outputs_start(&context->named, context->job, assignment, &context->error);
    if (status == MR_OK)
        status = mr_task_write(context, assignment, source, memory, &output, result);
    if (status != MR_OK) unlink(path);
    if (status != MR_OK && context->named.folder) mr_remove_tree(context->named.folder);
    mr_file_close(&output);
    free(path);
    return status;
}
