/* A map-only job numbers its parts by their place in the input, so one new file renumbers the rest.
 */
#include "coordinator/resume.h"

#include "storage/folder.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t stamp; /* First, for mr_numbers_compare. */
    char *path;
} stamped_file;

static stamped_file *list_by_stamp(const char *folder, size_t *count) {
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(folder, &names.items, &names.count, &ignored);
    stamped_file *files = mr_alloc(names.count, sizeof *files);
    for (size_t i = 0; i < names.count; i++) {
        struct stat info;
        files[i].path = mr_path_join(folder, names.items[i]);
        if (stat(files[i].path, &info) == 0) files[i].stamp = mr_output_stamp(&info);
    }
    qsort(files, *count = names.count, sizeof *files, mr_numbers_compare);
    mr_strings_free(names.items, names.count);
    return files;
}

/* A second link leaves the earlier result whole until the new one is published. */
void mr_restage_moved_parts(mr_ledger *ledger, const mr_job_folder *folder, bool pretend) {
    if (ledger->plan->job.partitions > 0) return;
    size_t count;
    stamped_file *files = list_by_stamp(folder->output, &count);
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        const mr_task_result *result = ledger->results[task];
        if (!result || ledger->outputs[task] != MR_OUTPUT_GONE) continue;
        const stamped_file *found =
            bsearch(&result->stamp, files, count, sizeof *files, mr_numbers_compare);
        if (!found || !mr_output_is_intact(found->path, result)) continue;
        char *staged = mr_ledger_path(ledger, task, ledger->attempts[task]);
        if (pretend || link(found->path, staged) == 0) ledger->outputs[task] = MR_OUTPUT_STAGED;
        free(staged);
    }
    for (size_t i = 0; i < count; i++) free(files[i].path);
    free(files);
}
