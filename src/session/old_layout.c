#include "session/old_layout.h"

#include "base/folder.h"
#include "base/hash.h"
#include "format/snapshot.h"
#include "output/part_name.h"
#include "plan/identity.h"
#include "plan/listing.h"
#include "plan/parts.h"
#include "plan/planner.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static void add_row(mr_old_journal *journal, sqlite3_stmt *row) {
    mr_old_entry entry = {.identity = (uint64_t)sqlite3_column_int64(row, 0)};
    const char *data = sqlite3_column_blob(row, 1);
    const mr_bytes message = {data ? data : "", (size_t)sqlite3_column_bytes(row, 1)};
    if (mr_hash(entry.identity, message) != (uint64_t)sqlite3_column_int64(row, 2)) return;
    mr_buffer_append(&entry.message, message);
    MR_PUSH(journal->items, journal->count, entry);
}

mr_old_journal mr_old_journal_read(const char *state_folder) {
    mr_old_journal journal = {0};
    char *relative = mr_path_join(state_folder, "journal"), *path = mr_path_from(".", relative);
    sqlite3 *db = NULL;
    sqlite3_stmt *rows = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, "unix-none") == SQLITE_OK &&
        sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(db, "SELECT identity, message, checksum FROM entries", -1, &rows,
                           NULL) == SQLITE_OK)
        while (sqlite3_step(rows) == SQLITE_ROW) add_row(&journal, rows);
    sqlite3_finalize(rows);
    sqlite3_close(db);
    free(path);
    free(relative);
    return journal;
}

void mr_old_journal_free(mr_old_journal *journal) {
    for (size_t i = 0; i < journal->count; i++) mr_buffer_free(&journal->items[i].message);
    free(journal->items);
}

Mr__OldChain *mr_old_chain_read(const char *state_folder) {
    char *path = mr_path_join(state_folder, MR_OLD_CHAIN_FILE);
    mr_buffer packed = {0};
    mr_error ignored;
    mr_read_file(path, &packed, &ignored);
    Mr__OldChain *chain = mr_message_unpack(&mr__old_chain__descriptor, mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    free(path);
    return chain ? chain : mr_message_unpack(&mr__old_chain__descriptor, mr_str(""));
}

/* It was the hash of the tasks that the stage would have as a job of its own, on no input. */
static uint64_t identity_on_no_input(const mr_steps *steps, mr_round_id id, mr_plan plan) {
    const mr_step_settings *step = steps->items[id.step].settings;
    plan.job.part_codec = steps->site->settings->compress;
    plan.job.line_end = mr_to_binary(mr_part_line_end(&plan.job, plan.app, &plan.format));
    if (id.step == 0 && id.app_stage == 0) plan.job.n_headers = 0;
    uint64_t *tasks = mr_task_identities(&plan);
    const mr_bytes all = {(const char *)tasks, mr_plan_task_count(&plan) * sizeof *tasks};
    uint64_t identity = mr_hash(step->reducers.given, all) | 1;
    free(tasks);
    for (size_t i = 1; i < step->mappers.count; i++)
        identity = mr_hash_number(identity, step->mappers.items[i].inputs_before);
    return identity;
}

mr_status mr_old_stage_identity(const mr_steps *steps, mr_round_id id, uint64_t *out,
                                mr_error *err) {
    mr_inputs none = {0};
    const uint64_t files =
        id.app_stage == 0 ? steps->items[id.step].files_digest : mr_inputs_identity(&none);
    mr_planner *planner;
    const mr_plan *plan;
    mr_status status = mr_planner_new(steps, id, &none, NULL, &planner, err);
    if (status == MR_OK) status = mr_plan_tasks(planner, &plan, err);
    if (status == MR_OK) *out = mr_hash_number(identity_on_no_input(steps, id, *plan), files) | 1;
    mr_planner_free(planner);
    return status;
}

uint64_t mr_old_result_digest(const char *folder) {
    char *marker = mr_path_join(folder, MR_SUCCESS_NAME), *paths[] = {marker, (char *)folder};
    const bool is_local = mr_store_for(folder)->is_local;
    mr_inputs parts = {0};
    mr_error ignored;
    bool is_whole = is_local ? mr_exists(marker) &&
                                   mr_inputs_list_paths(paths + 1, 1, &parts, &ignored) == MR_OK
                             : mr_inputs_list(paths, 2, NULL, &parts, &ignored) == MR_OK;
    uint64_t digest = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const mr_input_file *file = &parts.files[i];
        digest = mr_hash_text(digest + file->input, file->name + (is_local ? strlen(folder) : 0));
        digest = mr_hash_number(digest, mr_input_identity(file));
    }
    mr_inputs_free(&parts);
    free(marker);
    return is_whole ? digest | 1 : 0;
}
