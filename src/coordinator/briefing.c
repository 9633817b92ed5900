#include "coordinator/briefing.h"

#include "base/folder.h"
#include "base/process.h"
#include "format/pin.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLED_INPUTS = 32, PIECE_SIZE = 256 * MR_KIB };

static bool is_native_program(const char *path) {
    char start[4] = "";
    mr_file file;
    mr_error ignored;
    if (mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK)
        mr_file_read_at(&file, 0, start, sizeof start, &ignored);
    mr_file_close(&file);
    return memcmp(start, "\177ELF", sizeof start) == 0;
}

/* Such as /usr/bin/python3 or /etc/hostname, which a command names but does not bring. */
static bool belongs_to_machine(const char *given, const mr_settings *settings) {
    static const char *const SYSTEM[] = {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/sys"};
    if (*given != '/' || (settings->app && strcmp(given, settings->app) == 0)) return false;
    for (size_t i = 0; i < settings->files.count; i++)
        if (strncmp(given, settings->files.items[i], strlen(settings->files.items[i])) == 0)
            return false;
    for (size_t i = 0; i < MR_COUNT(SYSTEM); i++)
        if (mr_path_is_under(given, SYSTEM[i])) return true;
    return is_native_program(given);
}

static bool is_on_path(const char *given) {
    char *found = mr_find_program(basename(given));
    bool same = found && strcmp(found, given) == 0;
    free(found);
    return same;
}

static mr_status add_cargo(mr_briefing *briefing, const char *given, const mr_settings *settings,
                           mr_error *err) {
    mr_cargo_file file = MR__CARGO__INIT;
    file.path = mr_path_without_dots(briefing->job->working_folder, given);
    file.yields = belongs_to_machine(given, settings);
    file.on_path = is_on_path(given);
    mr_status status = mr_cargo_inspect(file.path, &file, err);
    MR_PUSH(briefing->cargo, briefing->n_cargo, mr_message_copy(&file));
    free(file.path);
    return status;
}

/* With DIR on S3, workers share a folder only to shuffle through it. */
static char *name_marker(const mr_job *job, const mr_job_folder *folder) {
    if (folder->on_s3 && (job->network_shuffle || job->partitions == 0)) return mr_strdup("");
    return mr_format("%s/run-%016" PRIx64, folder->on_s3 ? folder->shuffle : folder->staging,
                     mr_random());
}

static mr_status leave_marker(const char *path, mr_error *err) {
    if (!*path) return MR_OK;
    mr_file file;
    MR_TRY(mr_file_open(&file, path, MR_CREATE, err));
    return mr_file_finish(&file, false, err);
}

mr_status mr_briefing_make(const mr_plan *plan, const mr_job_folder *folder,
                           const mr_settings *settings, const char *worker_scratch,
                           mr_briefing **out, mr_error *err) {
    mr_briefing briefing = MR__BRIEFING__INIT;
    briefing.job = (mr_job *)&plan->job;
    briefing.scratch = (char *)worker_scratch;
    briefing.resumable = !folder->temporary;
    briefing.folder_name = mr_job_folder_scratch_name(folder);
    briefing.marker = name_marker(&plan->job, folder);

    char *inputs[SAMPLED_INPUTS];
    briefing.inputs = inputs;
    briefing.n_inputs = MR_MIN(plan->inputs.count, SAMPLED_INPUTS);
    for (size_t i = 0; i < briefing.n_inputs; i++) {
        size_t index = i * (plan->inputs.count - 1) / MR_MAX(briefing.n_inputs - 1, 1);
        inputs[i] = (char *)mr_input_path_on_disk(&plan->inputs.files[index]);
    }

    mr_status status = leave_marker(briefing.marker, err);
    if (status == MR_OK && *plan->job.plugin)
        status = add_cargo(&briefing, plan->job.plugin, settings, err);
    for (size_t i = 0; i < plan->code.contents.count && status == MR_OK; i++)
        status = add_cargo(&briefing, plan->code.contents.items[i], settings, err);
    *out = mr_message_copy(&briefing);
    mr_messages_free(briefing.cargo, briefing.n_cargo);
    free(briefing.marker);
    free(briefing.folder_name);
    return status;
}

mr_status mr_briefing_read(const mr_briefing *briefing, const Mr__GetCargo *wanted, mr_buffer *out,
                           mr_error *err) {
    if (wanted->index >= briefing->n_cargo || wanted->offset > briefing->cargo[wanted->index]->size)
        return mr_error_set(err, MR_FAILED, "its request is malformed");
    const mr_cargo_file *cargo = briefing->cargo[wanted->index];
    size_t size = MR_MIN(cargo->size - wanted->offset, PIECE_SIZE);
    mr_file file;
    MR_TRY(mr_file_open(&file, cargo->path, O_RDONLY, err));
    mr_status status =
        mr_file_read_at(&file, wanted->offset, mr_buffer_reserve(out, size), size, err);
    out->size += size;
    mr_file_close(&file);
    return status;
}
