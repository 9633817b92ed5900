/* the side input's files -> map -> a lookup table
 *
 * The side input has map tasks of its own too. Only they count, report and list its records, so
 * that happens once however many slots read it. Here a bad record is passed over in silence: if it
 * may not be skipped, its own task fails the job. */
#include "task/side_input.h"

#include "base/memory.h"
#include "runtime/task_memory.h"
#include "task/feed.h"

#include <stdlib.h>

typedef struct {
    mr_sink sink;
    mr_runtime *runtime;
    mr_account *task; /* Of the attempt that waits for the table. */
    uint64_t decoder_memory;
    mr_arena work, room;
    mr_lookup_builder builder;
    bool skips_records; /* That is slower, so it waits for a bad one. */
    bool *is_bad;       /* Of each file. */
    size_t file;        /* The last that was begun. */
} loader;

static mr_status add_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    loader *self = (loader *)sink;
    self->task->progress->keys_done++; /* The task is not stuck. */
    return self->builder.sink.put(&self->builder.sink, key, value, err);
}

static mr_status map_files(loader *self, mr_account *account) {
    const mr_split *side = account->job->side;
    mr_runtime *runtime = self->runtime;
    mr_feed feed = mr_feed_new(runtime, account, self->decoder_memory);
    mr_status status = runtime->ops->start(runtime, account, (mr_emit_target){.sink = &self->sink});
    for (size_t i = 0; i < side->n_files && status == MR_OK; i++) {
        if (self->is_bad[i]) continue;
        self->file = i;
        status = mr_feed_range(&feed, side->files[i], 0, mr_input_weight(side->files[i]));
    }
    if (status == MR_OK) runtime->ops->end_input(runtime);
    status = runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    return status;
}

static mr_status try_to_load(loader *self, mr_lookup_table *table, mr_error *err) {
    const mr_job *job = self->task->job;
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    if (self->skips_records) assignment.may_skip = UINT32_MAX;
    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, &assignment, &progress);
    account.slot = self->task->slot;
    account.input = job->side_input;
    account.fills_side = true;
    mr_lookup_builder_start(&self->builder, self->work, self->room, mr_job_spill_folder(job),
                            !job->side_is_optional);
    mr_status status = map_files(self, &account);
    if (status == MR_OK) status = mr_lookup_builder_finish(&self->builder, table, &account.error);
    mr_lookup_builder_free(&self->builder);
    mr_account_close(&account);
    *err = account.error;
    return status;
}

/* Notes what a new try must leave out after this failure. Returns false if none can succeed. */
static bool learn_from(loader *self, mr_status failure) {
    if (failure == MR_APP_FAILED && !self->skips_records) {
        self->skips_records = true;
        return true;
    }
    if (failure != MR_BAD_FILE || !self->task->assignment->skips_bad_files) return false;
    self->is_bad[self->file] = true;
    return true;
}

/* A map that feeds a shuffle keeps the least memory of a task. Any other hardly uses its arena. */
static size_t room_for_table(const mr_job *job, size_t memory) {
    if (job->partitions == 0) return memory / 2;
    return MR_CLAMP(memory - MR_MIN_TASK_MEMORY, MR_MIN_LOOKUP_MEMORY, memory / 2);
}

static mr_status load(loader *self, mr_lookup_table *table) {
    const mr_job *job = self->task->job;
    mr_error err;
    mr_status status;
    self->is_bad = mr_alloc(job->side->n_files, sizeof *self->is_bad);
    do status = try_to_load(self, table, &err);
    while (status != MR_OK && learn_from(self, status));
    free(self->is_bad);
    if (status == MR_OK) return MR_OK;
    mr_lookup_table_free(table);
    if (job->side_is_optional) return MR_OK;
    /* Those two would blame a record or a file of the task's own split. */
    if (status == MR_APP_FAILED || status == MR_BAD_FILE) err.code = MR_FAILED;
    self->task->error = err;
    return mr_wrap(&self->task->error, "reading the side input");
}

mr_status mr_side_input_provide(mr_side_input *side, mr_runtime *runtime, mr_account *account,
                                uint64_t decoder_memory, mr_arena *memory) {
    const mr_job *job = account->job;
    if (!job->side) return MR_OK;
    const bool needs_table = account->input != job->side_input;
    if (needs_table && !side->is_settled) {
        mr_arena room = *memory;
        const mr_arena work =
            mr_arena_take(&room, (room.size - room_for_table(job, room.size)) / MR_KIB * MR_KIB);
        loader loading = {.sink = {add_record},
                          .runtime = runtime,
                          .task = account,
                          .decoder_memory = decoder_memory,
                          .work = work,
                          .room = room};
        MR_TRY(load(&loading, &side->table));
        side->is_settled = true;
    }
    memory->size -= side->table.memory_used;
    if (needs_table && side->table.starts) account->side = &side->table;
    return MR_OK;
}

void mr_side_input_forget(mr_side_input *side) {
    mr_lookup_table_free(&side->table);
    side->is_settled = false;
}
