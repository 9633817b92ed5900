#include "plan/plan_file.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "format/format.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Each version has only added fields. */
enum { PLAN_VERSION = 2, PIECE_SIZE = 256 * MR_KIB };

/* Messages that are joined are read as one, so a long listing never has to be in memory twice. */
static mr_status add_piece(mr_file *file, const mr_stored_plan *piece, mr_buffer *packed, bool last,
                           mr_error *err) {
    mr_message_pack(piece, packed);
    if (packed->size < PIECE_SIZE && !last) return MR_OK;
    mr_bytes bytes = mr_buffer_bytes(packed);
    packed->size = 0;
    return mr_file_write(file, bytes, err);
}

static mr_status write_lists(const mr_plan *plan, mr_file *file, mr_buffer *packed, mr_error *err) {
    mr_stored_plan piece = MR__PLAN__INIT;
    piece.n_files = 1;
    for (size_t i = 0; i < plan->inputs.count; i++) {
        mr_input_file shown = plan->inputs.files[i], *input = &shown;
        shown.url = "";
        piece.files = &input;
        MR_TRY(add_piece(file, &piece, packed, false, err));
        if (packed->size == 0) mr_inputs_release_pages(&plan->inputs);
    }
    piece.n_files = 0;
    piece.n_splits = 1;
    for (const mr_split_plan *split = plan->splits.items;
         split < plan->splits.items + plan->splits.count; split++) {
        Mr__SplitPlan stored = {PROTOBUF_C_MESSAGE_INIT(&mr__split_plan__descriptor),
                                split->first_file, split->file_count, split->offset, split->length},
                      *pointer = &stored;
        piece.splits = &pointer;
        MR_TRY(add_piece(file, &piece, packed, false, err));
    }
    return MR_OK;
}

static mr_status begin(const mr_plan *plan, const char *path, mr_file *file, mr_buffer *packed,
                       uint64_t *lists_size, mr_error *err) {
    unlink(path); /* A step may keep the old one under another name. */
    MR_TRY(mr_file_open(file, path, MR_CREATE, err));
    MR_TRY(write_lists(plan, file, packed, err));
    MR_TRY(mr_file_write(file, mr_buffer_bytes(packed), err));
    packed->size = 0;
    *lists_size = (uint64_t)lseek(file->fd, 0, SEEK_CUR);
    return MR_OK;
}

static mr_status reopen(const char *path, uint64_t lists_size, mr_file *file, mr_error *err) {
    MR_TRY(mr_file_open(file, path, O_WRONLY | O_APPEND, err));
    if (ftruncate(file->fd, (off_t)lists_size) == 0) return MR_OK;
    return mr_error_errno(err, "truncate %s", path);
}

/* The version comes last, so a file that was cut short has none. */
mr_status mr_plan_save(const mr_plan *plan, const mr_settings *settings, const char *source,
                       const mr_map_outputs *outputs, const char *state_folder,
                       uint64_t *lists_size, mr_error *err) {
    mr_stored_plan rest = MR__PLAN__INIT;
    rest.version = PLAN_VERSION;
    rest.job = (mr_job *)&plan->job;
    rest.app = (mr_app_info *)plan->app;
    rest.source = (char *)source;
    rest.skip_bad_records = settings->skip_bad_records;
    rest.skip_bad_files = settings->skip_bad_files;
    rest.map_outputs = (mr_map_outputs *)outputs;
    char *path = mr_path_join(state_folder, "plan");
    mr_buffer packed = {0};
    mr_file file;
    mr_status status = *lists_size > 0 ? reopen(path, *lists_size, &file, err)
                                       : begin(plan, path, &file, &packed, lists_size, err);
    if (status == MR_OK) status = add_piece(&file, &rest, &packed, true, err);
    mr_file_close(&file);
    mr_buffer_free(&packed);
    mr_inputs_release_pages(&plan->inputs);
    free(path);
    return status;
}

static char *path_for_step(const char *state_folder, uint32_t step) {
    return mr_sprintf("%s/plan-%u", state_folder, step + 1);
}

void mr_plan_keep_for_step(const char *from_folder, const char *state_folder, uint32_t step) {
    char *from = mr_path_join(from_folder, "plan"), *to = path_for_step(state_folder, step);
    unlink(to);
    /* Without it, a dry run only knows less of why a map would run. */
    if (link(from, to) != 0) mr_detail("cannot keep %s: %s", to, strerror(errno));
    free(to);
    free(from);
}

static bool take_plan(const mr_stored_plan *stored, mr_plan *plan) {
    if (!stored || stored->version == 0 || stored->version > PLAN_VERSION || !stored->job ||
        !stored->app)
        return false;
    plan->job = *stored->job;
    plan->app = stored->app;
    plan->format = mr_format_spec_for(plan->job.format, (mr_input)plan->app->input);
    for (size_t i = 0; i < stored->n_files; i++)
        MR_PUSH(plan->inputs.files, plan->inputs.count, *stored->files[i]);
    for (size_t i = 0; i < stored->n_splits; i++) {
        const Mr__SplitPlan *split = stored->splits[i];
        if ((uint64_t)split->first_file + split->file_count > stored->n_files) return false;
        MR_PUSH(
            plan->splits.items, plan->splits.count,
            (mr_split_plan){split->first_file, split->file_count, split->offset, split->length});
    }
    return true;
}

/* Frees the path. */
static mr_status load(char *path, mr_plan *plan, mr_stored_plan **stored, mr_error *err) {
    mr_buffer packed = {0};
    *plan = (mr_plan){0};
    mr_status status = mr_read_file(path, &packed, err);
    *stored = mr_message_unpack(&mr__plan__descriptor, mr_buffer_bytes(&packed));
    if (status == MR_OK && !take_plan(*stored, plan))
        status = mr_error_set(err, MR_FAILED, "%s is damaged, or from a newer millrace", path);
    mr_buffer_free(&packed);
    free(path);
    return status;
}

mr_status mr_plan_load(const char *state_folder, mr_plan *plan, mr_stored_plan **stored,
                       mr_error *err) {
    return load(mr_path_join(state_folder, "plan"), plan, stored, err);
}

mr_status mr_plan_load_of_step(const char *state_folder, uint32_t step, mr_plan *plan,
                               mr_stored_plan **stored, mr_error *err) {
    return load(path_for_step(state_folder, step), plan, stored, err);
}

void mr_plan_unload(mr_plan *plan, mr_stored_plan *stored) {
    free(plan->inputs.files);
    free(plan->splits.items);
    mr_message_free(stored);
}
