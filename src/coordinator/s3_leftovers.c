#include "coordinator/s3_leftovers.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/text.h"
#include "output/part_name.h"
#include "store/s3_upload.h"

#include <stdlib.h>

/* The job may be ending because S3 is out of reach. */
enum { PATIENCE_MS = 10000 };

static mr_status read_names(const char *path, mr_strings *names, mr_error *err) {
    mr_buffer content = {0};
    mr_status status = mr_exists(path) ? mr_read_file(path, &content, err) : MR_OK;
    for (mr_bytes rest = mr_buffer_bytes(&content); rest.size > 0;) {
        mr_bytes line = mr_take_line(&rest);
        MR_PUSH(names->items, names->count, mr_strndup(line.data, line.size));
    }
    mr_buffer_free(&content);
    return status;
}

mr_status mr_s3_leftovers_expect(const mr_job_folder *folder, const mr_plan *plan, mr_error *err) {
    char *path = mr_path_join(folder->state, "uploads");
    mr_strings names = {0};
    mr_buffer content = {0};
    mr_status status = read_names(path, &names, err);
    MR_PUSH(names.items, names.count, mr_strdup(MR_S3_TRIAL_NAME));
    for (uint32_t task = mr_plan_first_part(plan); task < mr_plan_task_count(plan); task++)
        MR_PUSH(names.items, names.count, mr_part_name(&plan->job, mr_plan_index(plan, task)));
    mr_strings_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        if (i == 0 || strcmp(names.items[i], names.items[i - 1]) != 0)
            mr_buffer_printf(&content, "%s\n", names.items[i]);
    if (status == MR_OK) status = mr_replace_file(path, mr_buffer_bytes(&content), true, err);
    mr_buffer_free(&content);
    mr_strings_free(names.items, names.count);
    free(path);
    return status;
}

/* The id of the upload that is staged under a name, or NULL. */
static const char *staged_as(const mr_ledger *ledger, const char *name) {
    uint64_t task =
        mr_plan_first_part(ledger->plan) + strtoul(name + strcspn(name, "0123456789"), NULL, 10);
    bool staged =
        task < mr_plan_task_count(ledger->plan) && ledger->outputs[task] == MR_OUTPUT_STAGED;
    return staged ? ledger->results[task]->upload->id : NULL;
}

void mr_s3_leftovers_abort(const mr_job_folder *folder, const mr_ledger *ledger,
                           bool spares_parts) {
    char *path = mr_path_join(folder->state, "uploads");
    mr_strings names = {0};
    mr_error err;
    mr_s3_set_patience(PATIENCE_MS);
    mr_status status = read_names(path, &names, &err);
    for (size_t i = 0; i < names.count && status == MR_OK; i++) {
        char *url = mr_path_join(folder->output, names.items[i]);
        status =
            mr_s3_abort_uploads(url, spares_parts ? staged_as(ledger, names.items[i]) : NULL, &err);
        free(url);
    }
    mr_s3_set_patience(MR_S3_PATIENCE_MS);
    if (status == MR_OK && !spares_parts) status = mr_remove_file(path, &err);
    if (status != MR_OK)
        mr_log("warning: unfinished uploads may be left in %s, until a job there ends: %s",
               folder->output, err.message);
    mr_strings_free(names.items, names.count);
    free(path);
}
