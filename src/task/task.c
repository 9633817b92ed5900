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
static mr_status leave_room_for_codecs(mr_task_attempt *attempt, mr_arena *memory) {
    const mr_job *job = attempt->account.job;
    if (memory->size < MR_MIN_TASK_MEMORY + mr_codec_memory(job))
        return mr_error_set(
            &attempt->account.error, MR_FAILED,
            "%s needs %s more for each slot; give the worker more --memory, or fewer slots",
            job->decoder_window || job->part_codec ? "the job's compression" : "S3",
            mr_size_text(MR_MIN_TASK_MEMORY + mr_codec_memory(job) - memory->size).text);
    memory->size -= library_memory(job);
    if (job->decoder_window)
        attempt->decoder_memory =
            MR_MAX(job->decoder_window, (memory->size - MR_MIN_TASK_MEMORY) / 2);
    if (job->decoder_window) memory->size -= attempt->decoder_memory;
    return MR_OK;
}

static mr_status put_named(mr_named_sink *sink, size_t output, mr_bytes key, mr_bytes value,
                           mr_error *err) {
    return mr_named_outputs_put(&((mr_task_attempt *)sink)->named, output, key, value, err);
}

static char *named_path(const mr_named_sink *sink, size_t output) {
    return mr_named_outputs_program_path(&((const mr_task_attempt *)sink)->named, output);
}

static mr_status collect_named(mr_named_sink *sink, mr_error *err) {
    return mr_named_outputs_collect(&((mr_task_attempt *)sink)->named, err);
}

void mr_task_open(mr_task_attempt *attempt, mr_runtime *runtime, const mr_job *job,
                  const mr_assignment *assignment, mr_progress *progress) {
    *attempt = (mr_task_attempt){
        .named_sink = {.put = put_named, .path = named_path, .collect = collect_named},
        .runtime = runtime,
        .decoder_memory = UINT64_MAX};
    mr_account_open(&attempt->account, job, assignment, progress);
}

void mr_task_close(mr_task_attempt *attempt) {
    mr_account_close(&attempt->account);
    mr_named_outputs_free(&attempt->named);
    mr_message_free(attempt->upload);
    mr_message_free(attempt->load);
    free(attempt->shares);
}

mr_status mr_task_write(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                        mr_file *output, mr_task_result *result) {
    const mr_assignment *assignment = attempt->account.assignment;
    mr__task_result__init(result);
    MR_TRY(leave_room_for_codecs(attempt, &memory));
    MR_TRY(assignment->phase == MR_MAP
               ? mr_map_task_run(attempt, output, memory, result)
               : mr_reduce_task_run(attempt, source, output, memory, result));
    mr_account_report(&attempt->account, result);
    MR_TRY(mr_named_outputs_finish(&attempt->named, result, &attempt->account.error));
    bool sync =
        attempt->account.job->sync && mr_job_writes_parts(attempt->account.job, assignment->phase);
    return mr_file_finish(output, sync, &attempt->account.error);
}

static mr_status upload_part(mr_task_attempt *attempt, mr_file *part, mr_task_result *result) {
    char *name = mr_part_name(attempt->account.job, attempt->account.assignment->task);
    char *url = mr_path_join(attempt->account.job->output_url, name);
    mr_s3_upload upload = {url, attempt->account.assignment->attempt};
    mr_status status = mr_s3_upload_file(&upload, part, &attempt->account.progress->keys_done,
                                         &attempt->account.error);
    Mr__Upload staged = {PROTOBUF_C_MESSAGE_INIT(&mr__upload__descriptor),
                         url,
                         upload.id,
                         upload.etags.count,
                         upload.etags.items,
                         upload.mark};
    if (status == MR_OK) result->upload = attempt->upload = mr_message_copy(&staged);
    mr_s3_upload_free(&upload);
    free(url);
    free(name);
    return status;
}

/* The part goes by way of a file, from which any piece can be sent again and which takes no memory.
 */
static mr_status run_to_s3(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                           mr_task_result *result) {
    mr_file part, output;
    MR_TRY(mr_file_open_temporary(&part, mr_job_spill_folder(attempt->account.job),
                                  &attempt->account.error));
    mr_status status = mr_file_duplicate(&output, part.fd, part.path, &attempt->account.error);
    if (status == MR_OK) status = mr_task_write(attempt, source, memory, &output, result);
    if (status == MR_OK) status = upload_part(attempt, &part, result);
    mr_file_close(&output);
    mr_file_close(&part);
    return status;
}

mr_status mr_task_run(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                      mr_task_result *result) {
    const mr_assignment *assignment = attempt->account.assignment;
    mr_s3_set_patience(MR_S3_PATIENCE_MS); /* The job has been planned, so the address is right. */
    if (*attempt->account.job->output_url &&
        mr_job_writes_parts(attempt->account.job, assignment->phase))
        return run_to_s3(attempt, source, memory, result);
    char *path = mr_job_output_path(attempt->account.job, assignment->phase, assignment->attempt);
    mr_file output;
    mr_status status = mr_file_open(&output, path, MR_CREATE, &attempt->account.error);
    if (status == MR_OK)
        status = mr_named_outputs_start(&attempt->named, attempt->account.job, assignment,
                                        &attempt->account.error);
    if (attempt->named.folder) attempt->account.named = &attempt->named_sink;
    if (status == MR_OK) status = mr_task_write(attempt, source, memory, &output, result);
    if (status != MR_OK) unlink(path);
    if (status != MR_OK && attempt->named.folder) mr_remove_tree(attempt->named.folder);
    mr_file_close(&output);
    free(path);
    return status;
}
