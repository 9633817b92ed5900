/* Tasks are known by the same identities as in release 1, so each old journal becomes a section of
 * the new one. Their entries stay mere claims, and one that lands in the wrong section is never
 * found. A finished round gets a record only if release 1 would have passed over it too. */
#include "session/migrate.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "codec/codec.h"
#include "coordinator/scratch.h"
#include "coordinator/status.h"
#include "observe/observer.h"
#include "output/attempt_files.h"
#include "output/own_parts.h"
#include "output/part_name.h"
#include "plan/plan_file.h"
#include "plan/step_graph.h"
#include "session/old_layout.h"
#include "session/resume.h"
#include "session/sections.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const mr_job_folder *folder;
    mr_steps *steps;
    mr_journal *journal;
    mr_old_journal last_journal; /* The one that is being replaced. */
    Mr__OldChain *chain;
    uint64_t *stage_identities[MR_MAX_STEPS];
    uint64_t identity; /* The latest round's old one, or 0 once a round has had none that fits. */
    mr_rounds rounds;
    uint64_t piped_size;
} migration;

/* One round's old folder. */
typedef struct {
    mr_round_id id;
    bool is_last; /* Its folder is DIR. */
    char *folder, *state, *shuffle;
    uint32_t partitions;
    bool is_packed;          /* Its files shared runs of the mapper, as over 100 of them did. */
    mr_entries parts;        /* In its folder, unless it is the last. */
    mr_round_record *record; /* It gathers the parts that are found. */
} old_round;

static bool is_dry_run(const migration *self) {
    return self->steps->site->settings->dry_run;
}

static bool link_again(const migration *self, const char *from, const char *to) {
    if (is_dry_run(self)) return false;
    unlink(to);
    return link(from, to) == 0;
}

static mr_staged_file *new_file(const char *name, char *file, uint64_t size, uint64_t stamp) {
    mr_staged_file described = MR__STAGED_FILE__INIT;
    described.name = (char *)name;
    described.file = file;
    described.size = size;
    described.stamp = stamp;
    mr_staged_file *copy = mr_message_copy(&described);
    free(file);
    return copy;
}

/* Names are corrected when a task is recalled. */
static void convert_published_files(const migration *self, const old_round *round, mr_phase phase,
                                    const Mr__OldResult *old, Mr__Accepted *entry) {
    const mr_job *job = &mr_round_description(self->steps, round->id)->job;
    mr_task_result *result = entry->result;
    if (old->stamp || old->upload.len > 0) {
        mr_staged_file *part = new_file(MR_PART_PREFIX, mr_attempt_file(phase, entry->attempt, ""),
                                        result->size, old->stamp ? old->stamp : entry->attempt);
        mr_buffer ticket = {0};
        mr_buffer_append(&ticket, mr_from_binary(old->upload));
        part->ticket = (ProtobufCBinaryData){.len = ticket.size, .data = (uint8_t *)ticket.data};
        MR_PUSH(result->files, result->n_files, part);
    }
    for (size_t i = 0; i < MR_MIN(old->n_named_parts, job->n_named_outputs); i++) {
        const Mr__OldNamedPart *part = old->named_parts[i];
        if (!part->exists) continue;
        char *name = mr_path_join(job->named_outputs[i], MR_PART_PREFIX);
        char *suffix = mr_path_join(MR_NAMED_SUFFIX, job->named_outputs[i]);
        MR_PUSH(result->files, result->n_files,
                new_file(name, mr_attempt_file(phase, entry->attempt, suffix), part->size,
                         part->stamp));
        free(suffix);
        free(name);
    }
}

static const mr_entry *find_by_stamp(const mr_entries *parts, uint64_t stamp) {
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].stamp == stamp) return &parts->items[i];
    return NULL;
}

/* Leaves the part without a file if its old one is gone. */
static void move_step_part(const migration *self, const char *from, mr_step_part *part) {
    if (is_dry_run(self)) { /* It looks at the part where it is. */
        char *beside = mr_sprintf("..%s", from + strlen(self->folder->state));
        mr_message_set_text(&part->file->file, beside);
        free(beside);
        return;
    }
    char *path = mr_path_join(self->steps->site->destination.staging, part->file->file);
    link_again(self, from, path);
    free(path);
}

/* A round that may end the job now writes the result's parts too. As text, those are the same. */
static void link_result_part(const migration *self, old_round *round, const mr_entry *published,
                             char *file, mr_task_result *result) {
    const mr_staged_file *text = result->step_part->file;
    char *from = mr_path_join(self->folder->staging, text->file);
    char *to = mr_path_join(self->folder->staging, file);
    mr_staged_file *part =
        new_file(published ? published->name : MR_PART_PREFIX, file, text->size, text->stamp);
    MR_PUSH(result->files, result->n_files, part);
    if (link_again(self, from, to) && published)
        MR_PUSH(round->record->result_parts, round->record->n_result_parts, mr_message_copy(part));
    free(to);
    free(from);
}

/* Its form is left open, so that it will do as text for any reader. It keeps its old name, by which
 * the next round packed it into a split. */
static void convert_step_part(const migration *self, old_round *round, mr_phase phase,
                              uint64_t stamp, Mr__Accepted *entry) {
    const mr_entry *published = find_by_stamp(&round->parts, stamp);
    char *file = mr_attempt_file(phase, entry->attempt, "");
    char *from = published ? mr_path_join(round->folder, published->name)
                           : mr_sprintf("%s/" MR_STAGING_FOLDER "/%s", round->state, file);
    mr_step_part *part = entry->result->step_part =
        mr_message_copy(&(mr_step_part)MR__STEP_PART__INIT);
    part->file = new_file("", mr_attempt_file(phase, entry->attempt, MR_STEP_PART_SUFFIX),
                          entry->result->size, stamp);
    if (published) mr_message_set_text(&part->name, from);
    move_step_part(self, from, part);
    if (published)
        MR_PUSH(round->record->step_parts, round->record->n_step_parts, mr_message_copy(part));
    if (mr_round_may_be_last(self->steps, round->id) && !self->folder->is_remote &&
        !self->steps->site->settings->compress)
        link_result_part(self, round, published, mr_strdup(file), entry->result);
    free(from);
    free(file);
}

static void link_map_output(const migration *self, const old_round *round, uint64_t attempt) {
    char *from = mr_map_output_path(round->shuffle, attempt);
    char *to = mr_map_output_path(self->folder->shuffle, attempt);
    link_again(self, from, to);
    free(to);
    free(from);
}

static void migrate_task(const migration *self, old_round *round, const mr_old_entry *old_entry) {
    const mr_bytes message = mr_buffer_bytes(&old_entry->message);
    Mr__Accepted *entry = mr_message_unpack(&mr__accepted__descriptor, message);
    Mr__OldAccepted *old = mr_message_unpack(&mr__old_accepted__descriptor, message);
    if (entry && entry->result && old && old->result) {
        entry->result->skip_count = entry->result->n_skipped;
        bool has_part = old->result->stamp || old->result->upload.len > 0;
        mr_phase phase = has_part && round->partitions > 0 ? MR_REDUCE : MR_MAP;
        entry->result->is_packed = round->is_packed;
        if (round->is_last)
            convert_published_files(self, round, phase, old->result, entry);
        else if (has_part)
            convert_step_part(self, round, phase, old->result->stamp, entry);
        else
            link_map_output(self, round, entry->attempt);
        mr_journal_put(self->journal, mr_round_key(round->id, old_entry->identity), entry);
    }
    mr_message_free(old);
    mr_message_free(entry);
}

static void migrate_choices(migration *self, old_round *round, mr_bytes message) {
    mr_choices *choices = mr_message_unpack(&mr__choices__descriptor, message);
    Mr__OldChoices *old = mr_message_unpack(&mr__old_choices__descriptor, message);
    if (choices && old) {
        round->partitions = choices->partitions;
        round->shuffle = *old->scratch ? mr_scratch_path(old->scratch, round->folder)
                                       : mr_path_join(round->state, MR_SHUFFLE_FOLDER);
        self->piped_size += old->piped_size;
        mr_journal_put(self->journal, mr_round_key(round->id, MR_CHOICES_ENTRY), choices);
    }
    mr_message_free(old);
    mr_message_free(choices);
}

static void migrate_journal(migration *self, old_round *round, const mr_old_journal *journal) {
    for (size_t i = 0; i < journal->count; i++)
        if (journal->items[i].identity == MR_CHOICES_ENTRY)
            migrate_choices(self, round, mr_buffer_bytes(&journal->items[i].message));
    for (size_t i = 0; round->shuffle && i < journal->count; i++)
        if (journal->items[i].identity != MR_CHOICES_ENTRY)
            migrate_task(self, round, &journal->items[i]);
}

/* A link changes what the digest covers, so a match is noted for a migration that is done again. */
static bool has_its_parts(const migration *self, const old_round *round, uint64_t digest) {
    char *note = mr_sprintf("%s/checked-%016" PRIx64, round->state, digest);
    mr_error ignored;
    bool matches = digest && (mr_exists(note) || mr_old_result_digest(round->folder) == digest);
    if (matches && !is_dry_run(self)) mr_local_store.put(note, mr_str(""), false, &ignored);
    free(note);
    return matches;
}

/* The old list's entry for a round, or NULL. */
static void *listed_round(const migration *self, size_t index,
                          const ProtobufCMessageDescriptor *type) {
    if (index >= self->chain->n_rounds) return NULL;
    return mr_message_unpack(type, mr_from_binary(self->chain->rounds[index]));
}

static uint64_t listed_digest(const migration *self, size_t index) {
    Mr__OldRound *old = listed_round(self, index, &mr__old_round__descriptor);
    uint64_t digest = old ? old->parts : 0;
    mr_message_free(old);
    return digest;
}

static void drop_result_parts(mr_round_record *record) {
    mr_messages_free(record->result_parts, record->n_result_parts);
    record->result_parts = NULL;
    record->n_result_parts = 0;
}

/* Takes DIR's files as the round's result, if the list's entry at `index` vouches for them. */
static mr_status adopt_result(const migration *self, mr_round_record *record, size_t index,
                              mr_error *err) {
    const mr_job_site *site = self->steps->site;
    const uint64_t digest = listed_digest(self, index);
    if (!digest || digest != mr_old_result_digest(site->settings->output)) return MR_OK;
    mr_entries parts;
    mr_status status = mr_own_parts_find(&site->destination, &parts, err);
    drop_result_parts(record);
    record->has_result = true;
    for (size_t i = 0; i < parts.count; i++) {
        const mr_entry *part = &parts.items[i];
        mr_staged_file *file = new_file(part->name, mr_strdup(""), part->size, part->stamp);
        if (mr_staged_is_named(file))
            MR_PUSH(record->named_files, record->n_named_files, file);
        else
            MR_PUSH(record->result_parts, record->n_result_parts, file);
        if ((mr_codec)mr_compression_by_suffix(part->name) != site->settings->compress)
            record->has_result = false;
    }
    mr_entries_free(&parts);
    return status;
}

static int compare_step_parts(const void *a, const void *b) {
    return strcmp((*(mr_step_part *const *)a)->name, (*(mr_step_part *const *)b)->name);
}

static void keep_or_drop_step_parts(const old_round *round, bool has_parts, uint64_t old_digest) {
    mr_round_record *record = round->record;
    if (has_parts && record->n_step_parts == round->parts.count && record->n_step_parts > 0) {
        qsort(record->step_parts, record->n_step_parts, sizeof(mr_step_part *), compare_step_parts);
        record->digest = mr_step_parts_digest(record->step_parts, record->n_step_parts);
        record->has_result = record->n_result_parts == record->n_step_parts;
        return;
    }
    while (record->n_step_parts > 0) mr_message_free(record->step_parts[--record->n_step_parts]);
    drop_result_parts(record);
    record->digest = old_digest;
}

/* The first release left titles out of a round's output, or took them for records. */
static bool passes_titles(const mr_description *code) {
    return code->format.header && (code->app->passes_rows || code->app->map_prints_text);
}

static void follow_old_identity(migration *self, const old_round *round, size_t index) {
    Mr__OldRound *old = listed_round(self, index, &mr__old_round__descriptor);
    uint64_t expected = 0;
    if (old && (index == 0 || self->identity) &&
        round->is_packed == self->steps->items[round->id.step].settings->packs_files &&
        !passes_titles(mr_round_description(self->steps, round->id))) {
        const uint64_t own = self->stage_identities[round->id.step][round->id.app_stage];
        expected = mr_hash_number(mr_hash_number(self->identity, own), round->is_last) | 1;
    }
    self->identity = old && old->identity == expected ? expected : 0;
    mr_message_free(old);
}

static void read_skipped(const old_round *round) {
    char *path = mr_path_join(round->state, MR_SKIPPED_FILE);
    mr_buffer lines = {0};
    mr_error ignored;
    mr_read_file(path, &lines, &ignored);
    round->record->skipped =
        (ProtobufCBinaryData){.len = lines.size, .data = (uint8_t *)lines.data};
    free(path);
}

/* A round that was not finished gets one with no tasks, so that the next can be told. */
static mr_round *summary_of(const migration *self, size_t index) {
    mr_round *listed = listed_round(self, index, &mr__round__descriptor);
    if (listed && mr_phases_are_whole(listed->phases, listed->n_phases)) return listed;
    mr_message_free(listed);
    return mr_blank_round();
}

/* The round that ends a job with --until was followed by one that copied its parts to DIR. */
static mr_status record_round(migration *self, old_round *round, size_t index, mr_error *err) {
    mr_steps *steps = self->steps;
    mr_round_record *record = round->record;
    follow_old_identity(self, round, index);
    if (self->identity && mr_refresh_code(steps, &self->rounds, round->id, false, err) != MR_OK)
        self->identity = 0;
    if (self->identity)
        record->identity = mr_round_identity(
            steps, round->id, steps->items[round->id.step].files_digest, &self->rounds.latest);
    mr_rounds_add(&self->rounds, round->id, record);
    if (!self->identity) return MR_OK;
    read_skipped(round);
    if (mr_rounds_next(&self->rounds, steps).step == steps->count)
        MR_TRY(adopt_result(self, record, round->is_last ? index : index + 1, err));
    mr_journal_put(self->journal, mr_round_key(round->id, MR_ROUND_ENTRY), record);
    return MR_OK;
}

static mr_status migrate_earlier_round(migration *self, old_round *round, size_t index,
                                       mr_error *err) {
    const uint64_t digest = listed_digest(self, index);
    const bool has_parts = has_its_parts(self, round, digest);
    MR_TRY(mr_local_store.list(round->folder, MR_PART_PREFIX, &round->parts, err));
    mr_old_journal journal = mr_old_journal_read(round->state);
    migrate_journal(self, round, &journal);
    mr_old_journal_free(&journal);
    keep_or_drop_step_parts(round, has_parts, digest);
    return MR_OK;
}

static bool was_packed(const char *state_folder) {
    mr_plan plan = {0};
    mr_stored_plan *stored = NULL;
    mr_error ignored;
    const bool is_packed = mr_plan_load(state_folder, &plan, &stored, &ignored) == MR_OK &&
                           plan.job.commands && plan.job.commands->map &&
                           plan.job.commands->shares_mapper;
    mr_plan_unload(&plan, stored);
    return is_packed;
}

static mr_status migrate_round(migration *self, mr_round_id id, mr_error *err) {
    const mr_job_folder *job = self->folder;
    const size_t index = self->rounds.count;
    old_round round = {.id = id,
                       .is_last = mr_round_handover(self->steps, id) == MR_NOT_HANDED_OVER,
                       .record = mr_message_copy(&(mr_round_record)MR__ROUND_RECORD__INIT)};
    round.record->round = summary_of(self, index);
    round.folder = round.is_last
                       ? mr_strdup(job->output)
                       : mr_sprintf("%s/" MR_OLD_STEPS_FOLDER "/%zu", job->state, index + 1);
    round.state =
        round.is_last ? mr_strdup(job->state) : mr_path_join(round.folder, MR_STATE_FOLDER);
    round.is_packed = was_packed(round.state);
    if (id.turn == 0 && id.app_stage == 0 && !is_dry_run(self))
        mr_plan_keep_for_step(round.state, job->state, id.step);
    mr_status status = MR_OK;
    if (round.is_last)
        migrate_journal(self, &round, &self->last_journal);
    else
        status = migrate_earlier_round(self, &round, index, err);
    if (status == MR_OK)
        status = record_round(self, &round, index, err);
    else
        mr_message_free(round.record);
    mr_entries_free(&round.parts);
    free(round.shuffle);
    free(round.state);
    free(round.folder);
    return status;
}

static mr_status find_stage_identities(migration *self, mr_error *err) {
    for (uint32_t step = 0; self->chain->n_rounds > 0 && step < self->steps->count; step++) {
        const size_t stages = self->steps->items[step].app_stage_count;
        uint64_t *identities = self->stage_identities[step] = mr_alloc(stages, sizeof(uint64_t));
        for (mr_round_id id = {.step = step}; id.app_stage < stages; id.app_stage++)
            MR_TRY(mr_old_stage_identity(self->steps, id, &identities[id.app_stage], err));
    }
    return MR_OK;
}

static void say_what_is_known(const mr_steps *steps) {
    bool has_users_code = false;
    for (uint32_t step = 0; step < steps->count; step++)
        has_users_code |= mr_job_has_users_code(&steps->items[step].app_stages[0]->job);
    if (has_users_code)
        mr_note(
            "tasks that the first release finished were not observed, so they are compared only "
            "by the files that it knew of\n  those are what the commands name, and each --file; "
            "if any other has changed, such as an imported module, give --overwrite");
}

static mr_status migrate(migration *self, mr_error *err) {
    MR_TRY(find_stage_identities(self, err));
    MR_TRY(mr_journal_upgrade(self->journal, err));
    for (mr_round_id id = {0}; id.step < self->steps->count;
         id = mr_rounds_next(&self->rounds, self->steps))
        MR_TRY(migrate_round(self, id, err));
    Mr__JobRecord record = MR__JOB_RECORD__INIT;
    record.piped_size = self->piped_size;
    mr_journal_put(self->journal, MR_JOB_ENTRY, &record);
    say_what_is_known(self->steps);
    return MR_OK;
}

mr_status mr_migrate_folder(const mr_job_folder *folder, mr_steps *steps, mr_journal *journal,
                            mr_error *err) {
    migration self = {.folder = folder,
                      .steps = steps,
                      .journal = journal,
                      .last_journal = mr_old_journal_read(folder->state),
                      .chain = mr_old_chain_read(folder->state)};
    mr_status status = migrate(&self, err);
    mr_rounds_free(&self.rounds);
    for (size_t i = 0; i < MR_COUNT(self.stage_identities); i++) free(self.stage_identities[i]);
    mr_message_free(self.chain);
    mr_old_journal_free(&self.last_journal);
    return status == MR_OK ? MR_OK : mr_wrap(err, "upgrade %s", folder->output);
}
