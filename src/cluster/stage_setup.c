#include "cluster/stage_setup.h"

#include "base/folder.h"
#include "base/process.h"
#include "coordinator/scratch.h"
#include "format/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLED_INPUTS = 32 };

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
    if (*given != '/') return false;
    for (size_t i = 0; i < settings->step_count; i++)
        if (settings->steps[i].app && strcmp(given, settings->steps[i].app) == 0) return false;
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

static mr_status add_code(mr_stage_setup *setup, const char *given, const mr_settings *settings,
                          mr_error *err) {
    mr_code_file file = MR__CODE_FILE__INIT;
    file.path = mr_path_without_dots(setup->job->working_folder, given);
    file.yields = belongs_to_machine(given, settings);
    file.on_path = is_on_path(given);
    mr_status status = mr_code_file_inspect(file.path, &file, err);
    MR_PUSH(setup->code, setup->n_code, mr_message_copy(&file));
    free(file.path);
    return status;
}

/* With DIR in a remote store, workers share a folder only for map output and earlier steps. */
static mr_status leave_marker(mr_stage_setup *setup, const mr_job_folder *folder, uint64_t run_id,
                              mr_error *err) {
    const mr_job *job = setup->job;
    const bool shuffles_through = mr_job_reduces(job) > 0 && !job->network_shuffle;
    const bool stages_there = mr_store_for(folder->output)->stages_in_place ||
                              job->handover != MR_NOT_HANDED_OVER || job->sharding;
    if (!shuffles_through && !stages_there) return MR_OK;
    setup->marker =
        mr_sprintf("%s/run-%016" PRIx64, stages_there ? folder->staging : folder->shuffle, run_id);
    mr_file file;
    MR_TRY(mr_file_open(&file, setup->marker, MR_CREATE, err));
    return mr_file_finish(&file, false, err);
}

static void sample_inputs(mr_stage_setup *setup, const mr_inputs *inputs) {
    setup->n_inputs = MR_MIN(inputs->count, SAMPLED_INPUTS);
    setup->inputs = mr_alloc(setup->n_inputs, sizeof *setup->inputs);
    for (size_t i = 0; i < setup->n_inputs; i++) {
        size_t index = i * (inputs->count - 1) / MR_MAX(setup->n_inputs - 1, 1);
        setup->inputs[i] = mr_strdup(mr_input_source(&inputs->files[index]));
    }
}

mr_stage_setup *mr_stage_setup_new(const mr_plan *plan) {
    mr_stage_setup *setup = MR_NEW(mr_stage_setup);
    mr__stage_setup__init(setup);
    setup->job = (mr_job *)&plan->job;
    return setup;
}

mr_status mr_stage_setup_export(mr_stage_setup *setup, const mr_plan *plan,
                                const mr_job_folder *folder, const mr_settings *settings,
                                uint64_t run_id, mr_error *err) {
    assert(!*setup->folder_name);
    setup->resumable = !folder->temporary;
    setup->folder_name = mr_scratch_name(folder->output);
    sample_inputs(setup, &plan->inputs);
    MR_TRY(leave_marker(setup, folder, run_id, err));
    for (size_t i = 0; i < plan->code.contents.count; i++)
        MR_TRY(add_code(setup, plan->code.contents.items[i], settings, err));
    return MR_OK;
}

void mr_stage_setup_free(mr_stage_setup *setup) {
    setup->job = NULL;
    mr_message_free(setup);
}
