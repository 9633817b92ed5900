#include "task/task.h"

#include "base/pages.h"
#include "base/units.h"
#include "store/store.h"
#include "task/kinds.h"

#include <stdlib.h>

static const char *needs_memory(const mr_job *job) {
    if (job->companion_memory > 0) return "Parquet";
    if (job->decoder_window || job->part_codec) return "the job's compression";
    return *job->store_name ? job->store_name : "cutting the result into parts";
}

/* An earlier stage, which had less to leave room for, may have touched the pages that it loses. */
static void shrink_arena(mr_arena *memory, size_t by) {
    memory->size -= by;
    mr_release_pages((mr_bytes){memory->data + memory->size, by});
}

/* Codecs and stores use the heap, so as much of the arena stays untouched. A decoder is allowed
 * more than was seen to be needed, since only some of the files were looked at. So are
 * Parquet's pages. */
static mr_status leave_room_for_codecs(mr_task_attempt *attempt, mr_arena *memory) {
    const mr_job *job = attempt->account.job;
    if (memory->size < MR_MIN_TASK_MEMORY + mr_codec_memory(job))
        return mr_error_set(
            &attempt->account.error, MR_FAILED,
            "%s needs %s more for each slot; give the worker more --memory, or fewer slots",
            needs_memory(job),
            mr_size_text(MR_MIN_TASK_MEMORY + mr_codec_memory(job) - memory->size).text);
    shrink_arena(memory, mr_library_memory(job));
    const bool may_read_pages = job->companion_memory > 0 && !mr_work_reads_piles(job->work) &&
                                attempt->account.assignment->phase != MR_REDUCE;
    if (!job->decoder_window && !may_read_pages) return MR_OK;
    const uint64_t spare = memory->size - MR_MIN_TASK_MEMORY - mr_pile_memory(job);
    attempt->decoder_memory =
        job->decoder_window ? MR_MAX(job->decoder_window, spare / 2) : spare / 4;
    shrink_arena(memory, attempt->decoder_memory);
    return MR_OK;
}

static mr_status put_named(mr_named_sink *sink, size_t output, mr_bytes key, mr_bytes value,
                           mr_error *err) {
    return mr_named_outputs_put(&((mr_task_attempt *)sink)->output.named, output, key, value, err);
}

static char *named_path(const mr_named_sink *sink, size_t output) {
    return mr_named_outputs_program_path(&((const mr_task_attempt *)sink)->output.named, output);
}

static const char *side_folder(const mr_named_sink *sink) {
    return ((const mr_task_attempt *)sink)->output.side.folder;
}

static mr_status collect_named(mr_named_sink *sink, mr_error *err) {
    mr_attempt_output *output = &((mr_task_attempt *)sink)->output;
    MR_TRY(mr_named_outputs_collect(&output->named, err));
    return mr_side_files_check(&output->side, err);
}

void mr_task_open(mr_task_attempt *attempt, mr_runtime *runtime, const mr_job *job,
                  const mr_assignment *assignment, mr_progress *progress) {
    *attempt = (mr_task_attempt){.named_sink = {.put = put_named,
                                                .path = named_path,
                                                .folder = side_folder,
                                                .collect = collect_named},
                                 .runtime = runtime,
                                 .side = &attempt->own_side,
                                 .decoder_memory = UINT64_MAX};
    mr_account_open(&attempt->account, job, assignment, progress);
}

void mr_task_close(mr_task_attempt *attempt) {
    mr_account_close(&attempt->account);
    mr_late_split_free(&attempt->late_split);
    mr_side_input_forget(&attempt->own_side);
    mr_attempt_output_free(&attempt->output);
    mr_message_free(attempt->load);
    mr_message_free(attempt->unpacked);
    mr_message_free(attempt->sample);
    mr_messages_free(attempt->partners, attempt->partner_count);
    mr_messages_free(attempt->measures, attempt->measure_count);
    free(attempt->shares);
}

static mr_status settle_split(mr_task_attempt *attempt, mr_task_result *result) {
    mr_account *account = &attempt->account;
    const mr_format_spec format =
        mr_format_spec_for(account->job->format, attempt->runtime->traits.input);
    const mr_unpack_rules rules = {.format = &format,
                                   .decoder_memory = attempt->decoder_memory,
                                   .bytes_done = &account->progress->keys_done,
                                   .on_damage = mr_pass_over_damage};
    return mr_late_split_settle(&attempt->late_split, account, &rules, result);
}

static mr_status map_or_reduce(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                               mr_part_files files, mr_task_result *result) {
    if (attempt->account.assignment->phase == MR_MAP) {
        MR_TRY(settle_split(attempt, result)); /* First, since the next map waits for it. */
        MR_TRY(mr_side_input_provide(attempt->side, attempt->runtime, &attempt->account,
                                     attempt->decoder_memory, &memory));
        MR_TRY(mr_map_task_run(attempt, &files, memory, result));
    } else {
        mr_side_input_forget(attempt->side);
        MR_TRY(mr_reduce_task_run(attempt, source, &files, memory, result));
    }
    mr_account_report(&attempt->account, result);
    return MR_OK;
}

mr_status mr_task_write(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                        mr_file *output, mr_task_result *result) {
    mr__task_result__init(result);
    MR_TRY(leave_room_for_codecs(attempt, &memory));
    MR_TRY(map_or_reduce(attempt, source, memory, (mr_part_files){.text = output}, result));
    return mr_file_finish(output, false, &attempt->account.error);
}

mr_status mr_task_run(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                      mr_task_result *result) {
    mr_account *account = &attempt->account;
    mr_attempt_output *output = &attempt->output;
    mr__task_result__init(result);
    mr_stores_set_patience(MR_STORE_PATIENCE_MS); /* Planning has shown the address to be right. */
    MR_TRY(leave_room_for_codecs(attempt, &memory));
    if (account->job->work == MR_UNPACK) return mr_unpack_task_run(attempt, result);
    if (account->job->work == MR_SAMPLE) return mr_sample_task_run(attempt, memory, result);
    if (account->job->work == MR_MATCH) return mr_match_task_run(attempt, result);
    if (mr_work_reads_piles(account->job->work)) return mr_shard_task_run(attempt, memory, result);
    MR_TRY(mr_attempt_output_open(output, account->job, account->assignment, &account->error));
    if (account->job->n_named_outputs > 0 || output->side.folder)
        account->named = &attempt->named_sink;
    MR_TRY(map_or_reduce(attempt, source, memory, mr_attempt_output_files(output), result));
    return mr_attempt_output_finish(output, result, &account->progress->keys_done, &account->error);
}
