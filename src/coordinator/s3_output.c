#include "coordinator/s3_output.h"

#include "base/folder.h"
#include "coordinator/publish.h"
#include "output/part_name.h"
#include "store/s3_upload.h"

#include <stdlib.h>

static mr_status find_mark(const char *url, uint64_t *mark, mr_error *err) {
    mr_s3_object object;
    mr_status status = mr_s3_examine(url, &object, err);
    *mark = object.mark;
    mr_s3_object_free(&object);
    return status;
}

mr_status mr_s3_output_survey(const char *folder, mr_strings *names, mr_strings *ours,
                              mr_error *err) {
    char *prefix = mr_format("%s/", folder);
    mr_s3_objects found;
    mr_status status = mr_s3_list(prefix, MR_S3_ONE_LEVEL, &found, err);
    for (size_t i = 0; i < found.count && status == MR_OK; i++) {
        const char *name = found.items[i].url + strlen(prefix);
        uint64_t mark = 0;
        MR_PUSH(names->items, names->count, mr_strdup(name));
        if (mr_is_part_name(name)) status = find_mark(found.items[i].url, &mark, err);
        if (mark) MR_PUSH(ours->items, ours->count, mr_strdup(name));
    }
    mr_strings_sort(names);
    mr_strings_sort(ours);
    mr_s3_objects_free(&found);
    free(prefix);
    return status;
}

/* Borrows from the ledger. */
static mr_s3_upload upload_of(const mr_ledger *ledger, uint32_t task) {
    const Mr__Upload *upload = ledger->results[task]->upload;
    return (mr_s3_upload){upload->url, upload->mark, upload->id, {upload->etags, upload->n_etags}};
}

/* An upload cannot be renamed, so it is no use to a map whose number has changed. */
static bool is_bound_for_its_place(const mr_ledger *ledger, uint32_t task) {
    const Mr__Upload *upload = ledger->results[task]->upload;
    char *url = mr_published_path(ledger->plan->job.output_url, ledger->plan, task);
    bool bound = upload && strcmp(upload->url, url) == 0;
    free(url);
    return bound;
}

mr_status mr_s3_output_find(const mr_ledger *ledger, uint32_t task, mr_output_state *out,
                            mr_error *err) {
    *out = mr_part_is_omitted(ledger, task) ? MR_OUTPUT_PUBLISHED : MR_OUTPUT_GONE;
    if (*out == MR_OUTPUT_PUBLISHED || !is_bound_for_its_place(ledger, task)) return MR_OK;
    mr_s3_upload upload = upload_of(ledger, task);
    uint64_t mark;
    bool staged = false;
    MR_TRY(find_mark(upload.url, &mark, err));
    if (mark == upload.mark)
        *out = MR_OUTPUT_PUBLISHED;
    else
        MR_TRY(mr_s3_upload_exists(&upload, &staged, err));
    if (staged) *out = MR_OUTPUT_STAGED;
    return MR_OK;
}

static bool is_to_publish(const mr_ledger *ledger, uint32_t task) {
    return task >= mr_plan_first_part(ledger->plan) && ledger->outputs[task] == MR_OUTPUT_STAGED &&
           !mr_part_is_omitted(ledger, task);
}

static mr_status check_staged(const mr_ledger *ledger, uint32_t task, mr_error *err) {
    mr_s3_upload upload = upload_of(ledger, task);
    bool exists;
    MR_TRY(mr_s3_upload_exists(&upload, &exists, err));
    return exists ? MR_OK
                  : mr_error_set(err, MR_FAILED, "the upload of the finished part %s was aborted",
                                 upload.url);
}

static mr_status move_parts(const mr_ledger *ledger, const mr_strings *stale, mr_error *err) {
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        if (!is_to_publish(ledger, task)) continue;
        mr_s3_upload upload = upload_of(ledger, task);
        MR_TRY(mr_s3_upload_complete(&upload, err));
    }
    mr_status status = MR_OK;
    for (size_t i = 0; i < stale->count && status == MR_OK; i++) {
        char *url = mr_path_join(ledger->plan->job.output_url, stale->items[i]);
        status = mr_s3_remove(url, err);
        free(url);
    }
    return status;
}

/* An earlier result is not touched unless every part is there to replace it. */
mr_status mr_s3_output_replace(const mr_ledger *ledger, const mr_strings *names,
                               const mr_strings *stale, mr_error *err) {
    bool has_result = mr_strings_contain(names, "_SUCCESS"), differs = stale->count > 0;
    for (uint32_t task = 0; has_result && task < mr_plan_task_count(ledger->plan); task++) {
        if (!is_to_publish(ledger, task)) continue;
        MR_TRY(check_staged(ledger, task, err));
        differs = true;
    }
    if (has_result && !differs) return MR_OK;
    char *marker = mr_path_join(ledger->plan->job.output_url, "_SUCCESS");
    mr_status status = has_result ? mr_s3_remove(marker, err) : MR_OK;
    if (status == MR_OK) status = move_parts(ledger, stale, err);
    if (status == MR_OK) status = mr_s3_put_empty(marker, err);
    free(marker);
    return status;
}
