/* file -> an index or a decoded copy, if it needs one -> the cuts that a scan finds.
 * A plain CSV file, and most files of many blocks or members, instead have a task for each range.
 */
#include "task/kinds.h"

#include "format/content.h"
#include "format/csv_cuts.h"
#include "format/indexer.h"
#include "format/range_index.h"

#include <stdlib.h>
#include <unistd.h>

static mr_status scan_range(mr_task_attempt *attempt, const mr_unpack_rules *rules,
                            mr_task_result *result) {
    const mr_split *split = attempt->account.assignment->split;
    Mr__RangeScan ways[2], *list[] = {&ways[0], &ways[1]};
    MR_TRY(mr_scan_range(split->files[0], rules, split->offset, split->length, ways,
                         &attempt->account.error));
    mr_unpacked unpacked = MR__UNPACKED__INIT;
    unpacked.ways = list;
    unpacked.n_ways = MR_COUNT(list);
    result->unpacked = attempt->unpacked = mr_message_copy(&unpacked);
    result->bytes_in = split->length;
    return MR_OK;
}

static mr_status index_range(mr_task_attempt *attempt, const mr_unpack_rules *rules,
                             mr_task_result *result) {
    const mr_split *split = attempt->account.assignment->split;
    mr_unpacked unpacked = MR__UNPACKED__INIT;
    MR_TRY(mr_index_range(split->files[0], rules, split->offset, split->length,
                          &unpacked.content_index, &attempt->account.error));
    result->unpacked = attempt->unpacked = mr_message_copy(&unpacked);
    result->bytes_in = split->length;
    mr_message_free(unpacked.content_index);
    return MR_OK;
}

static mr_status make_index(mr_input_file *file, const mr_unpack_rules *rules, const char *path,
                            mr_task_result *result, mr_error *err) {
    MR_TRY(mr_input_make_index(file, rules, path, err));
    const mr_content_index *index = file->content_index;
    for (size_t i = 0; index && i < index->n_entries; i++)
        result->size += index->entries[i]->state_size;
    return result->size > 0 ? mr_digest_file(path, &result->checksum, err) : MR_OK;
}

/* Compressed content may be far larger than the disk, so another encoding is no reason to copy it.
 */
static bool may_copy(const mr_job *job, const mr_input_file *file, const mr_unpack_rules *rules) {
    if (job->unpacks_to_no_file) return false;
    return !file->codec || *rules->format->decode || rules->records_per_split;
}

static mr_status unpack(mr_task_attempt *attempt, mr_input_file *file, const char *copy_path,
                        mr_task_result *result) {
    mr_account *account = &attempt->account;
    const mr_job *job = account->job;
    const mr_format_spec format = mr_format_spec_for(job->format, attempt->runtime->traits.input);
    /* A file that is to be left out must be known to be bad before it is cut. */
    const bool skips_files = account->assignment->skips_bad_files;
    const mr_unpack_rules rules = {.format = &format,
                                   .split_size = job->cut_size,
                                   .records_per_split = job->cut_records,
                                   .decoder_memory = attempt->decoder_memory,
                                   .folder = mr_job_spill_folder(job),
                                   .bytes_done = &account->progress->bytes_read,
                                   .on_damage = skips_files ? NULL : mr_pass_over_damage};
    if (account->assignment->split->length < mr_input_weight(file))
        return (mr_input_is_plain(file, &format) ? scan_range : index_range)(attempt, &rules,
                                                                             result);
    mr_unpacked unpacked = MR__UNPACKED__INIT;
    const bool is_plain = mr_input_is_plain(file, &format);
    const bool is_indexed = !is_plain && mr_input_can_be_indexed(file, &rules);
    unpacked.is_copied = !is_plain && !is_indexed;
    if (unpacked.is_copied && !may_copy(job, file, &rules)) return MR_OK; /* One map streams it. */
    if (unpacked.is_copied) {
        MR_TRY(mr_input_decode(file, &rules, copy_path, &account->error));
        MR_TRY(mr_digest_file(copy_path, &result->checksum, &account->error));
        result->size = file->size;
    }
    MR_TRY(is_indexed ? make_index(file, &rules, job->unpacks_to_no_file ? NULL : copy_path, result,
                                   &account->error)
                      : mr_input_find_cuts(file, &rules, &account->error));
    unpacked.content_index = file->content_index;
    unpacked.cuts = file->cuts;
    unpacked.n_cuts = file->n_cuts;
    result->unpacked = attempt->unpacked = mr_message_copy(&unpacked);
    result->bytes_in = file->size;
    return MR_OK;
}

mr_status mr_unpack_task_run(mr_task_attempt *attempt, mr_task_result *result) {
    const mr_assignment *assignment = attempt->account.assignment;
    assert(assignment->split && assignment->split->n_files == 1);
    mr_input_file file = *assignment->split->files[0];
    char *copy_path = mr_job_output_path(attempt->account.job, assignment->attempt);
    mr_status status = unpack(attempt, &file, copy_path, result);
    if (status != MR_OK) unlink(copy_path);
    free(file.cuts);
    mr_message_free(file.content_index);
    free(copy_path);
    /* A bad file stays as it is, for its map to skip. */
    return status == MR_BAD_FILE && assignment->skips_bad_files ? MR_OK : status;
}
