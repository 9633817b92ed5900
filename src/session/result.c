#include "session/result.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "codec/codec.h"
#include "coordinator/skip_files.h"
#include "format/shape.h"
#include "output/attempt_files.h"
#include "output/printer.h"
#include "output/publisher.h"
#include "output/side_files.h"
#include "plan/budget.h"
#include "session/bulk_removal.h"
#include "session/garbage.h"
#include "session/sections.h"

#include <stdlib.h>

enum { RESERVED_WHILE_PRINTING = 10 * MR_MIB }; /* For the coordinator and its cuts. */

char *mr_skipped_path(const mr_workspace *workspace) {
    return mr_path_join(workspace->folder.state, MR_SKIPPED_FILE);
}

static mr_status copy_skip_file(const char *state, uint64_t number, mr_file *out, mr_error *err) {
    char *path = mr_skip_file_path(state, number);
    mr_file file = {0};
    mr_status status = mr_file_open(&file, path, O_RDONLY, err);
    if (status == MR_OK) status = mr_file_copy(&file, out, err);
    mr_file_close(&file);
    free(path);
    return status;
}

static mr_status write_skipped(const mr_workspace *workspace, const mr_rounds *rounds, mr_file *out,
                               mr_error *err) {
    for (size_t i = 0; i < rounds->count; i++) {
        const mr_round_record *record = rounds->records[i];
        MR_TRY(mr_file_write(out, mr_from_binary(record->skipped), err));
        for (size_t at = 0; at < record->n_skip_files; at++)
            MR_TRY(copy_skip_file(workspace->folder.state, record->skip_files[at], out, err));
    }
    return mr_file_finish(out, workspace->site.destination.sync, err);
}

static void sweep_skip_files(const mr_workspace *workspace, const mr_rounds *rounds) {
    uint64_t *kept = NULL;
    size_t count = 0;
    for (size_t i = 0; i < rounds->count; i++)
        for (size_t at = 0; at < rounds->records[i]->n_skip_files; at++)
            MR_PUSH(kept, count, rounds->records[i]->skip_files[at]);
    mr_skip_files_sweep(workspace->folder.state, kept, count);
    free(kept);
}

static mr_status save_skipped(const mr_workspace *workspace, const mr_rounds *rounds,
                              mr_error *err) {
    char *path = mr_skipped_path(workspace), *draft = mr_sprintf("%s.new", path);
    mr_file out = {0};
    mr_status status;
    if (rounds->skipped_records + rounds->skipped_files == 0) {
        status = mr_remove_file(path, err);
    } else {
        status = mr_file_open(&out, draft, MR_CREATE, err);
        if (status == MR_OK) status = write_skipped(workspace, rounds, &out, err);
        if (status == MR_OK) status = mr_rename(draft, path, err);
    }
    if (status == MR_OK) sweep_skip_files(workspace, rounds);
    mr_file_close(&out);
    free(draft);
    free(path);
    return status;
}

static void add_files(mr_staged_files *to, mr_staged_file *const *files, size_t count) {
    for (size_t i = 0; i < count; i++) MR_PUSH(to->items, to->count, files[i]);
}

/* The caller frees just the array. */
static mr_staged_files files_of(const mr_rounds *rounds, bool are_all_done) {
    mr_staged_files files = {0};
    for (size_t i = 0; i < rounds->count; i++) {
        const mr_round_record *record = rounds->records[i];
        add_files(&files, record->named_files, record->n_named_files);
        if (are_all_done && i + 1 == rounds->count)
            add_files(&files, record->result_parts, record->n_result_parts);
    }
    return files;
}

mr_status mr_publish_result(const mr_workspace *workspace, const mr_rounds *rounds, mr_error *err) {
    const mr_job_site *site = &workspace->site;
    const mr_dialect *dialect = &site->settings->dialect;
    const mr_round_record *last = mr_rounds_last(rounds);
    assert(last->has_result);
    MR_TRY(save_skipped(workspace, rounds, err));
    if (!site->publishes) return MR_OK;
    if (dialect->commit_result)
        return dialect->commit_result(&site->destination, last->result_parts, last->n_result_parts,
                                      err);
    mr_staged_files files = files_of(rounds, true);
    mr_destination to = site->destination;
    /* Where a file costs a request and shows in every listing, lines and pairs go without one. */
    if (mr_shape_is_known(last->result_shape) || !mr_store_for(to.folder)->makes_requests)
        to.shape = last->result_shape;
    mr_status status = mr_side_files_check_apart(files, err);
    if (status == MR_OK) status = mr_publisher_commit(&to, files, err);
    free(files.items);
    return status;
}

/* The workers have gone, so their slots and memory are free. Memory that is enough for the job but
 * not for a slot with a compressor still prints, in one process. */
static mr_budget printing_budget(const mr_settings *settings, const mr_round_record *last) {
    const uint64_t for_codec = settings->compress ? MR_COMPRESSOR_MEMORY : 0;
    mr_budget budget;
    mr_error ignored;
    if (mr_budget_plan(settings->slots, settings->memory, RESERVED_WHILE_PRINTING, for_codec,
                       &budget, &ignored) != MR_OK)
        return (mr_budget){.slots = 1, .task_memory = last->task_memory};
    budget.task_memory = MR_MIN(budget.task_memory - for_codec, last->task_memory);
    return budget;
}

mr_status mr_print_result(const mr_workspace *workspace, const mr_round_record *last, mr_file *out,
                          mr_error *err) {
    const mr_budget budget = printing_budget(workspace->site.settings, last);
    const mr_printing printing = {.staging = workspace->folder.staging,
                                  .parts = {last->result_parts, last->n_result_parts},
                                  .shape = last->result_shape,
                                  .are_keyed = last->keyed_parts,
                                  .codec = workspace->site.settings->compress,
                                  .processes = budget.slots,
                                  .memory = budget.task_memory,
                                  .spill_folder = workspace->folder.shuffle};
    /* First, so that the output can take its pages. */
    mr_empty_work_folder(workspace->folder.shuffle, workspace->site.settings);
    MR_TRY(mr_print_parts(&printing, out, err));
    return mr_file_finish(out, false, err);
}

/* A resumed job may fail before it has looked at all that earlier runs finished. */
static mr_journal_range sections_after(const mr_rounds *rounds) {
    mr_journal_range range = MR_WHOLE_JOURNAL;
    if (rounds->count > 0) range.first = mr_sections_of(rounds->ids[rounds->count - 1]).last + 1;
    return range;
}

void mr_drop_unused_files(const mr_workspace *workspace, const mr_rounds *rounds, bool are_all_done,
                          mr_staged_files unfinished, mr_status outcome) {
    const mr_destination *to = &workspace->site.destination;
    if (!mr_staging_has_leftovers(to)) return;
    mr_staged_files in_use = {0};
    mr_journal *journal = NULL;
    if (outcome != MR_OK) {
        in_use = files_of(rounds, are_all_done);
        add_files(&in_use, unfinished.items, unfinished.count);
        journal = workspace->journal;
    }
    size_t kept;
    mr_error err;
    if (mr_collect_remote_garbage(to, in_use, journal, sections_after(rounds), &kept, &err) !=
        MR_OK)
        mr_log("warning: unpublished parts may be left in %s, until `millrace clean`: %s",
               to->folder, err.message);
    else if (kept > 0)
        mr_log("keeping %zu finished part%s in %s for --resume, until `millrace clean %s`", kept,
               mr_plural(kept), mr_store_for(to->folder)->name, to->folder);
    free(in_use.items);
}
