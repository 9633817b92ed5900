#include "session/garbage.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/number_set.h"
#include "format/inputs.h"
#include "format/spool.h"
#include "job/stored.pb-c.h"
#include "output/attempt_files.h"
#include "session/sections.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t *items;
    size_t count;
    bool keeps_copies;
} attempts;

static void add_file(attempts *kept, const mr_staged_file *file) {
    if (file) MR_PUSH(kept->items, kept->count, mr_attempt_of_file(file->file));
}

static void add_round(attempts *kept, mr_bytes message) {
    Mr__RoundRecord *record = mr_message_unpack(&mr__round_record__descriptor, message);
    if (!record) return;
    for (size_t i = 0; i < record->n_step_parts; i++) add_file(kept, record->step_parts[i]->file);
    for (size_t i = 0; i < record->n_result_parts; i++) add_file(kept, record->result_parts[i]);
    for (size_t i = 0; i < record->n_named_files; i++) add_file(kept, record->named_files[i]);
    mr_message_free(record);
}

static void add_entry(void *owner, mr_journal_key key, mr_bytes message) {
    attempts *kept = owner;
    if (key.identity == MR_ROUND_ENTRY) add_round(kept, message);
    if (!mr_journal_is_task(key) || (!kept->keeps_copies && mr_work_of(key.section) == MR_UNPACK))
        return;
    Mr__Accepted *entry = mr_message_unpack(&mr__accepted__descriptor, message);
    if (entry) MR_PUSH(kept->items, kept->count, entry->attempt);
    mr_message_free(entry);
}

static bool is_spooled_input(const char *name) {
    return mr_bytes_start_with(mr_str(name), mr_str(MR_SPOOL_PREFIX));
}

static bool is_kept(const attempts *kept, const char *name) {
    const uint64_t attempt = mr_attempt_of_file(name);
    return attempt && kept->count > 0 &&
           bsearch(&attempt, kept->items, kept->count, sizeof attempt, mr_numbers_compare);
}

static mr_status sweep(const char *folder, const attempts *kept, bool keeps_copies, mr_error *err) {
    mr_strings names;
    mr_status status = mr_list_folder(folder, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = mr_path_join(folder, name);
        if (!is_kept(kept, name) && !(keeps_copies && is_spooled_input(name)))
            mr_remove_tree(path);
        else if (mr_has_suffix(name, MR_NAMED_SUFFIX))
            rmdir(path); /* It is empty once its files have been published. */
        free(path);
    }
    mr_strings_free(names.items, names.count);
    return status;
}

mr_status mr_collect_garbage(const mr_job_folder *folder, mr_journal *journal, bool keeps_copies,
                             mr_error *err) {
    attempts kept = {.keeps_copies = keeps_copies};
    mr_status status = MR_OK;
    if (journal) status = mr_journal_visit(journal, MR_WHOLE_JOURNAL, add_entry, &kept, err);
    if (kept.count > 0) qsort(kept.items, kept.count, sizeof *kept.items, mr_numbers_compare);
    if (status == MR_OK) status = sweep(folder->staging, &kept, false, err);
    if (status == MR_OK) status = sweep(folder->shuffle, &kept, keeps_copies, err);
    free(kept.items);
    return status;
}

static void copy_files(mr_staged_files *to, mr_staged_file *const *files, size_t count) {
    for (size_t i = 0; i < count; i++) MR_PUSH(to->items, to->count, mr_message_copy(files[i]));
}

static void copy_files_of_entry(void *owner, mr_journal_key key, mr_bytes message) {
    if (key.identity == MR_ROUND_ENTRY) {
        Mr__RoundRecord *record = mr_message_unpack(&mr__round_record__descriptor, message);
        if (record) copy_files(owner, record->result_parts, record->n_result_parts);
        if (record) copy_files(owner, record->named_files, record->n_named_files);
        mr_message_free(record);
    } else if (mr_journal_is_task(key)) {
        Mr__Accepted *entry = mr_message_unpack(&mr__accepted__descriptor, message);
        if (entry && entry->result) copy_files(owner, entry->result->files, entry->result->n_files);
        mr_message_free(entry);
    }
}

/* A name can keep only one file, and the latest is the likeliest to be wanted. */
static void keep_latest(mr_staged_files *kept, mr_number_set *names, mr_staged_files files) {
    for (size_t i = files.count; i-- > 0;)
        if (*files.items[i]->name &&
            mr_number_set_add(names, mr_hash_text(0, files.items[i]->name)))
            MR_PUSH(kept->items, kept->count, files.items[i]);
}

mr_status mr_collect_remote_garbage(const mr_destination *to, mr_staged_files in_use,
                                    mr_journal *journal, mr_journal_range unreached,
                                    size_t *kept_count, mr_error *err) {
    assert(mr_staging_has_leftovers(to));
    mr_staged_files journaled = {0}, kept = {0};
    mr_number_set names = {0};
    mr_status status = MR_OK;
    if (journal)
        status = mr_journal_visit(journal, unreached, copy_files_of_entry, &journaled, err);
    keep_latest(&kept, &names, in_use);
    keep_latest(&kept, &names, journaled);
    if (status == MR_OK) status = mr_staging_abort_leftovers(to, kept, err);
    *kept_count = kept.count;
    mr_number_set_free(&names);
    free(kept.items);
    mr_messages_free(journaled.items, journaled.count);
    return status;
}

void mr_remove_spooled_inputs(const mr_job_folder *folder) {
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(folder->shuffle, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *path = mr_path_join(folder->shuffle, names.items[i]);
        if (is_spooled_input(names.items[i])) unlink(path);
        free(path);
    }
    mr_strings_free(names.items, names.count);
}
