#include "output/attempt_files.h"

#include "base/folder.h"
#include "output/part_name.h"

#include <inttypes.h>
#include <stdlib.h>

mr_destination mr_job_destination(const mr_job *job) {
    return (mr_destination){
        .folder = job->output_folder, .staging = job->staging_folder, .sync = job->sync};
}

static char *file_name(const char *task, uint64_t attempt, const char *suffix) {
    return mr_sprintf("%s-%" PRIu64 ".%" PRIu64 "%s", task, attempt >> 32, attempt & UINT32_MAX,
                      suffix);
}

char *mr_attempt_file(mr_phase phase, uint64_t attempt, const char *suffix) {
    return file_name(mr_phase_name(phase), attempt, suffix);
}

uint64_t mr_attempt_of_file(const char *name) {
    const char *dash = strchr(name, '-');
    if (!dash) return 0;
    char *end;
    uint64_t epoch = strtoul(dash + 1, &end, 10);
    return *end == '.' ? epoch << 32 | strtoul(end + 1, NULL, 10) : 0;
}

static void remove_file(const char *folder, const char *task, uint64_t attempt,
                        const char *suffix) {
    char *name = file_name(task, attempt, suffix), *path = mr_path_join(folder, name);
    mr_remove_tree(path);
    free(path);
    free(name);
}

void mr_attempt_remove_files_in(const char *folder, uint64_t attempt) {
    static const char *const SUFFIXES[] = {"", MR_STEP_PART_SUFFIX, MR_NAMED_SUFFIX,
                                           MR_OUTPUT_DIR_SUFFIX};
    remove_file(folder, mr_task_name(MR_UNPACK, MR_MAP), attempt, "");
    for (mr_phase phase = MR_MAP; phase <= MR_REDUCE; phase++)
        for (size_t i = 0; i < MR_COUNT(SUFFIXES); i++)
            remove_file(folder, mr_phase_name(phase), attempt, SUFFIXES[i]);
}

void mr_attempt_remove_files(const mr_job *job, uint64_t attempt) {
    mr_attempt_remove_files_in(job->shuffle_folder, attempt);
    mr_attempt_remove_files_in(job->staging_folder, attempt);
}

char *mr_published_name(const mr_job *job, mr_phase phase, uint32_t task, const char *output) {
    if (!output && mr_job_writes_piles(job)) return mr_strdup("");
    bool feeds_shuffle = !mr_job_writes_parts(job, phase);
    return mr_part_name_of((mr_part_id){.output = output,
                                        .round = output ? job->turn : 0,
                                        .from_map = feeds_shuffle,
                                        .number = task,
                                        .last = feeds_shuffle ? job->last_map : job->last_part,
                                        .format = output ? MR__FRAMING__AS_APP : job->output_format,
                                        .codec = job->part_codec});
}

char *mr_shard_name(const mr_job *job, const mr_shard *shard) {
    return mr_part_name_of((mr_part_id){.output = shard->folder,
                                        .number = shard->number,
                                        .last = shard->last,
                                        .format = job->output_format,
                                        .codec = job->part_codec});
}

void mr_staged_rename(mr_staged_file *file, const mr_job *job, mr_phase phase, uint32_t task) {
    if (file->is_side) return;
    char *output = NULL;
    if (mr_staged_is_named(file)) output = mr_strndup(file->name, strcspn(file->name, "/"));
    char *name = mr_published_name(job, phase, task, output);
    mr_message_set_text(&file->name, name);
    free(name);
    free(output);
}

mr_staged_file *mr_result_part(const mr_task_result *result) {
    for (size_t i = 0; i < result->n_files; i++)
        if (!mr_staged_is_named(result->files[i])) return result->files[i];
    return NULL;
}
