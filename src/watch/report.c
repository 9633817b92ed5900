#include "watch/report.h"

#include "base/folder.h"
#include "base/log.h"
#include "coordinator/job_folder.h"
#include "output/part_name.h"
#include "store/store.h"
#include "watch/page.h"
#include "watch/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static mr_status write_page(const char *state_folder, const mr_job_view *view,
                            const mr_limit *limit, mr_buffer *out, mr_error *err) {
    mr_page_begin(out, true);
    MR_TRY(mr_page_feed(state_folder, view, limit, &(uint64_t){0}, UINT64_MAX, out, err));
    mr_page_end(out, true);
    return MR_OK;
}

static mr_status save(const char *path, mr_bytes report, const mr_limit *limit, mr_error *err) {
    bool is_printed = strcmp(path, "-") == 0;
    mr_file file;
    MR_TRY(is_printed ? mr_file_duplicate(&file, STDOUT_FILENO, "standard output", err)
                      : mr_file_open(&file, path, MR_CREATE, err));
    mr_status status = mr_file_write(&file, report, err);
    if (status == MR_OK) status = mr_file_finish(&file, false, err);
    mr_file_close(&file);
    if (status != MR_OK) return status;
    if (limit) fprintf(is_printed ? stderr : stdout, "%s\n", limit->sentence);
    fflush(stdout);
    if (limit && *limit->remedy) mr_log("what to try: %s", limit->remedy);
    if (!is_printed) mr_log("wrote %s", path);
    return MR_OK;
}

static mr_status report_on(const char *state_folder, const mr_job_view *view, const char *path,
                           bool as_trace, mr_error *err) {
    mr_limit found, *limit = mr_view_is_running(view) ? NULL : &found;
    if (limit) MR_TRY(mr_limit_find(state_folder, view, limit, err));
    mr_buffer report = {0};
    mr_status status = as_trace ? mr_trace_write(state_folder, view, &report, err)
                                : write_page(state_folder, view, limit, &report, err);
    if (status == MR_OK) status = save(path, mr_buffer_bytes(&report), limit, err);
    mr_buffer_free(&report);
    return status;
}

static bool would_pass_for_a_part(const char *output, const char *path) {
    const char *name = basename(path);
    char *folder = mr_sprintf("%.*s.", (int)(name - path), path);
    struct stat here, results;
    bool is_beside_parts = stat(folder, &here) == 0 && stat(output, &results) == 0 &&
                           here.st_dev == results.st_dev && here.st_ino == results.st_ino;
    free(folder);
    return is_beside_parts && *name != '_' && *name != '.' && strcmp(path, "-") != 0;
}

/* The underscore keeps it out of the input of a job that reads this one's result. */
static char *usual_path(const char *output, bool as_trace) {
    char *folder = mr_store_for(output)->is_local ? mr_strdup(output) : mr_state_folder(output);
    char *path = mr_path_join(folder, as_trace ? "_trace.json" : "_report.html");
    free(folder);
    return path;
}

static bool holds_a_report(const char *path) {
    char head[MR_KIB];
    size_t size = 0;
    mr_file file;
    mr_error ignored;
    if (mr_file_open(&file, path, O_RDONLY | O_NONBLOCK, &ignored) != MR_OK) return false;
    mr_file_read(&file, head, sizeof head, &size, &ignored);
    mr_file_close(&file);
    return mr_is_page((mr_bytes){head, size}) || mr_is_trace((mr_bytes){head, size});
}

/* An empty file has nothing to lose, unless it is empty as part of a result. */
static mr_status check_target(const char *path, mr_error *err) {
    if (strcmp(path, "-") == 0) return MR_OK;
    char *real = realpath(path, NULL);
    const char *name = basename(real ? real : path);
    const bool is_of_a_result = mr_is_part_name(name) || strcmp(name, MR_SUCCESS_NAME) == 0;
    free(real);
    if (is_of_a_result)
        return mr_error_set(err, MR_USAGE, "%s names a file of a result; choose another -o", path);
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0 ||
        holds_a_report(path))
        return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "%s is not a report that millrace wrote; remove it, or choose another -o",
                        path);
}

void mr_remove_reports(const char *output) {
    char *paths[] = {usual_path(output, false), usual_path(output, true)};
    for (size_t i = 0; i < MR_COUNT(paths); i++) {
        if (holds_a_report(paths[i])) unlink(paths[i]);
        free(paths[i]);
    }
}

mr_status mr_write_report(const char *output, const char *path, bool as_trace, mr_error *err) {
    if (path && would_pass_for_a_part(output, path))
        return mr_error_set(err, MR_USAGE,
                            "%s would be read as part of the result; start its name with _", path);
    char *state_folder = mr_state_folder(output), *usual = usual_path(output, as_trace);
    mr_job_view view;
    mr_status status = mr_view_job(output, &view, err);
    if (status == MR_OK && !view.status)
        status = mr_error_set(err, MR_FAILED, "the job in %s is still being planned", output);
    if (status == MR_OK) status = check_target(path ? path : usual, err);
    if (status == MR_OK)
        status = report_on(state_folder, &view, path ? path : usual, as_trace, err);
    mr_message_free(view.status);
    free(usual);
    free(state_folder);
    return status;
}
