/* piles -> the records of each shard in turn -> a part writer -> a staged file,
 * or to measure them, a file that is thrown away. */
#include "task/kinds.h"

#include "output/attempt_files.h"
#include "output/draft.h"
#include "output/shards/shard_reader.h"

#include <stdlib.h>

enum {
    MAX_SAMPLE_SIZE = 2 * MR_MIB, /* As stored. A larger file compresses no better. */
    SAMPLES_PER_PART = 16,
    MAX_STRIDE = 8,
    MAX_TRIES = 12,
};

/* Writes one file, which it makes only when the first record comes. */
typedef struct {
    mr_sink sink;
    mr_task_attempt *attempt;
    mr_shard_reader *reader;
    mr_arena memory;
    const char *path; /* NULL for a file that has no name. */
    mr_file file;
    mr_part_writer part;
} shard_writer;

static mr_status begin_file(shard_writer *self, mr_error *err) {
    const mr_job *job = self->attempt->account.job;
    MR_TRY(self->path ? mr_file_open(&self->file, self->path, MR_CREATE, err)
                      : mr_file_open_temporary(&self->file, mr_job_spill_folder(job), err));
    mr_arena memory = self->memory;
    mr_part_writer_open(&self->part, &(mr_part_files){.text = &self->file}, job, &memory);
    return job->sharding->has_titles ? mr_part_writer_put_titles(&self->part, err) : MR_OK;
}

static mr_status put_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    shard_writer *self = (shard_writer *)sink;
    if (MR_UNLIKELY(!self->file.path)) MR_TRY(begin_file(self, err));
    return self->part.sink.put(&self->part.sink, key, value, err);
}

/* Leaves the file open, unless the shard has no record. The caller closes it, even on failure. */
static mr_status write_shard(shard_writer *self, const mr_shard *shard, mr_task_result *totals) {
    mr_error *err = &self->attempt->account.error;
    mr_status status = mr_shard_reader_read(self->reader, shard, &self->sink, err);
    if (status == MR_OK && !self->file.path && self->attempt->account.job->sharding->keeps_parts)
        status = begin_file(self, err);
    if (!self->file.path) return status;
    if (status == MR_OK) status = mr_part_writer_finish(&self->part, totals, err);
    mr_part_writer_free(&self->part);
    return status;
}

static mr_status stage_shard(shard_writer *self, const mr_shard *shard, mr_staged_file *file,
                             mr_task_result *result) {
    mr_account *account = &self->attempt->account;
    mr_destination to = mr_job_destination(account->job);
    mr_task_result totals = MR__TASK_RESULT__INIT;
    MR_TRY(write_shard(self, shard, &totals));
    if (!self->file.path) return MR_OK;
    result->records_out += totals.records_out;
    result->bytes_out += totals.bytes_out;
    account->progress->bytes_read = result->bytes_in = result->bytes_out;
    const bool syncs = to.sync && mr_staged_store(&to, file)->stages_in_place;
    MR_TRY(mr_file_finish(&self->file, syncs, &account->error));
    to.sync = false;
    return mr_stage_file(&to, self->path, account->assignment->attempt, file,
                         &account->progress->keys_done, &account->error);
}

static mr_staged_file *describe_file(const mr_account *account, const mr_shard *shard,
                                     size_t number) {
    char *folder = mr_attempt_file(MR_MAP, account->assignment->attempt, MR_NAMED_SUFFIX);
    mr_staged_file file = MR__STAGED_FILE__INIT;
    file.name = mr_shard_name(account->job, shard);
    file.file = mr_sprintf("%s/%zu", folder, number);
    mr_staged_file *copy = mr_message_copy(&file);
    free(file.file);
    free(file.name);
    free(folder);
    return copy;
}

static mr_status write_files(shard_writer *self, mr_task_result *result) {
    const mr_account *account = &self->attempt->account;
    const mr_split *split = account->assignment->split;
    const mr_destination to = mr_job_destination(account->job);
    mr_staged_files *staged = &self->attempt->output.staged;
    mr_status status = MR_OK;
    for (size_t i = 0; i < split->n_shards && status == MR_OK; i++) {
        mr_staged_file *file = describe_file(account, split->shards[i], i);
        char *path = mr_staging_path(&to, file, mr_job_spill_folder(account->job));
        self->path = path;
        status = stage_shard(self, split->shards[i], file, result);
        mr_file_close(&self->file);
        free(path);
        if (file->stamp)
            MR_PUSH(staged->items, staged->count, file);
        else
            mr_message_free(file);
    }
    if (status != MR_OK || !mr_store_for(to.folder)->stages_in_place)
        mr_attempt_remove_files_in(mr_job_spill_folder(account->job), account->assignment->attempt);
    if (status != MR_OK) mr_attempt_remove_files(account->job, account->assignment->attempt);
    result->files = staged->items;
    result->n_files = staged->count;
    return status;
}

static mr_status weigh(shard_writer *self, const mr_shard *sample, uint64_t *stored_size) {
    mr_task_result totals = MR__TASK_RESULT__INIT;
    struct stat info = {0};
    mr_status status = write_shard(self, sample, &totals);
    if (status == MR_OK && self->file.path)
        status = mr_file_stat(&self->file, &info, &self->attempt->account.error);
    mr_file_close(&self->file);
    *stored_size = (uint64_t)info.st_size;
    return status;
}

/* Seeks the end, up to `limit`, at which a sample takes about `target` bytes. It starts with the
 * end that the sample has, and leaves it with the one that it weighed last. */
static mr_status fit_sample(shard_writer *self, mr_shard *sample, uint64_t limit, uint64_t target,
                            uint64_t *stored_size) {
    uint64_t too_short = 0, too_long = limit - sample->from + 1;
    for (int tries = 1;; tries++) {
        MR_TRY(weigh(self, sample, stored_size));
        const uint64_t length = sample->to - sample->from;
        if (*stored_size < target - target / 16)
            too_short = length;
        else if (*stored_size > target + target / 16)
            too_long = length;
        else
            return MR_OK;
        if (too_short + 1 >= too_long || tries == MAX_TRIES) return MR_OK;
        uint64_t next =
            (uint64_t)((double)length * (double)target / (double)MR_MAX(*stored_size, 1));
        if (too_short > 0 && too_long <= limit - sample->from)
            next = too_short + (too_long - too_short) / 2;
        sample->to = sample->from + MR_CLAMP(next, too_short + 1, too_long - 1);
    }
}

/* A sample is as large as a part, since small files compress worse. Where parts are far larger than
 * need be for that, each sample stands for some of the text after it too. */
static mr_status measure_shard(shard_writer *self, uint32_t number) {
    mr_task_attempt *attempt = self->attempt;
    const mr_shard *shard = attempt->account.assignment->split->shards[number];
    const uint64_t part_size = attempt->account.job->sharding->part_size;
    const uint64_t target = MR_MIN(part_size, (uint64_t)MAX_SAMPLE_SIZE);
    const uint64_t stride = MR_CLAMP(part_size / target / SAMPLES_PER_PART, 1, MAX_STRIDE);
    mr_shard sample = *shard;
    for (uint64_t length = target; sample.from < shard->to;) {
        Mr__Measure measure = MR__MEASURE__INIT;
        sample.to = MR_MIN(sample.from + length, shard->to);
        MR_TRY(fit_sample(self, &sample, shard->to, target, &measure.stored_size));
        length = sample.to - sample.from;
        measure.shard = number;
        measure.text_size = MR_MIN(length * stride, shard->to - sample.from);
        measure.stored_size = measure.stored_size * measure.text_size / length;
        MR_PUSH(attempt->measures, attempt->measure_count, mr_message_copy(&measure));
        sample.from += measure.text_size;
        attempt->account.progress->bytes_read += measure.text_size;
    }
    return MR_OK;
}

static mr_status measure_shards(shard_writer *self, mr_task_result *result) {
    mr_task_attempt *attempt = self->attempt;
    for (uint32_t i = 0; i < attempt->account.assignment->split->n_shards; i++)
        MR_TRY(measure_shard(self, i));
    result->measures = attempt->measures;
    result->n_measures = attempt->measure_count;
    result->bytes_in = attempt->account.progress->bytes_read;
    return MR_OK;
}

mr_status mr_shard_task_run(mr_task_attempt *attempt, mr_arena memory, mr_task_result *result) {
    mr_account *account = &attempt->account;
    shard_writer self = {.sink = {put_record},
                         .attempt = attempt,
                         .reader = mr_shard_reader_new(account->job, &account->progress->keys_done),
                         .memory = memory};
    mr_status status = account->job->work == MR_MEASURE ? measure_shards(&self, result)
                                                        : write_files(&self, result);
    mr_shard_reader_free(self.reader);
    return status;
}
