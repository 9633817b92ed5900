#include "worker/reach.h"

#include "base/folder.h"
#include "store/store.h"

#include <stdlib.h>

static mr_status say_what_is_needed(const mr_store *store, mr_error *err) {
    return mr_error_append(err, "\n  every machine needs %s", store->requirement);
}

mr_status mr_check_output_reach(const mr_job *job, mr_error *err) {
    const mr_store *store = mr_store_for(job->output_folder);
    if (store->is_local || store->check_writable(job->output_folder, err) == MR_OK) return MR_OK;
    return say_what_is_needed(store, err);
}

static mr_status check_sees(const mr_job *job, const char *given, const char *what, mr_error *err) {
    const mr_store *store = mr_store_for(given);
    char *path = store->is_local ? mr_path_from(job->working_folder, given) : NULL;
    mr_status status = store->check_readable(path ? path : given, err);
    free(path);
    if (status == MR_OK) return MR_OK;
    mr_wrap(err, "cannot see %s", what);
    return say_what_is_needed(store, err);
}

/* One input is enough to try this machine's credentials for a remote store. */
mr_status mr_check_input_reach(const mr_stage_setup *setup, mr_error *err) {
    bool reaches_remote = false;
    for (size_t i = 0; i < setup->n_inputs; i++) {
        bool is_remote = !mr_store_for(setup->inputs[i])->is_local;
        if (is_remote && reaches_remote) continue;
        MR_TRY(check_sees(setup->job, setup->inputs[i], "the input", err));
        if (is_remote) reaches_remote = true;
    }
    return *setup->marker ? check_sees(setup->job, setup->marker, "the job's folder", err) : MR_OK;
}
