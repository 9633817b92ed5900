#include "watch/logs.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "coordinator/job_folder.h"
#include "watch/view.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    mr_log_filter filter;
    char *folder;
    mr_strings names; /* Of the files there, in order. */
    bool *shown;      /* By name. */
    uint32_t step;
    size_t headings;
} listing;

static bool is_wanted(const listing *logs, mr_phase phase, uint64_t task) {
    return (!logs->filter.phase.given || logs->filter.phase.value == phase) &&
           (!logs->filter.task.given || logs->filter.task.value == task);
}

static void print_text(mr_bytes text) {
    mr_buffer shown = {0};
    mr_append_escaped(&shown, text);
    if (shown.size > 0 && shown.data[shown.size - 1] != '\n')
        mr_buffer_append(&shown, mr_str("\n"));
    fwrite(shown.data, 1, shown.size, stdout);
    mr_buffer_free(&shown);
}

static void print_log(listing *logs, size_t index) {
    char *path = mr_path_join(logs->folder, logs->names.items[index]);
    mr_buffer text = {0};
    mr_error err;
    if (mr_read_file(path, &text, &err) != MR_OK) mr_log("%s", err.message);
    print_text(mr_buffer_bytes(&text));
    logs->shown[index] = true;
    mr_buffer_free(&text);
    free(path);
}

static void begin_heading(listing *logs, mr_phase phase, uint64_t task) {
    printf("%s==> ", logs->headings++ ? "\n" : "");
    if (logs->step > 0) printf("step %u, ", logs->step + 1);
    printf("%s %lu", mr_phase_name(phase), (unsigned long)task);
}

static char **find_log(const listing *logs, const mr_attempt *attempt) {
    char *path = mr_log_path_in("", attempt->phase, attempt->task, attempt->id), *name = path + 1;
    char **found = logs->names.count == 0 ? NULL
                                          : bsearch(&name, logs->names.items, logs->names.count,
                                                    sizeof name, mr_strings_compare);
    free(path);
    return found;
}

static void show_attempt(listing *logs, const mr_attempt *attempt) {
    char **name = find_log(logs, attempt);
    size_t index = name ? (size_t)(name - logs->names.items) : 0;
    bool has_news = mr_attempt_went_wrong(attempt) || (name && !logs->filter.only_failed);
    if (!has_news || !is_wanted(logs, attempt->phase, attempt->task) ||
        (name && logs->shown[index]))
        return;
    begin_heading(logs, attempt->phase, attempt->task);
    if (*attempt->input)
        printf(" (%s%s)", mr_shown(attempt->input, "").text, attempt->files > 1 ? ", ..." : "");
    printf(" on worker %u: %s %s %s <==\n", attempt->worker, mr_outcome_name(attempt),
           attempt->outcome == MR__ATTEMPT__OUTCOME__RUNNING ? "for" : "after",
           mr_duration_text(mr_attempt_ms(attempt)).text);
    if (name) print_log(logs, index);
    /* The lines after a message's first quote the log. */
    size_t length = name ? strcspn(attempt->message, "\n") : strlen(attempt->message);
    if (length > 0) printf("millrace: ");
    print_text((mr_bytes){attempt->message, length});
}

static void show_event(void *owner, const mr_history_event *event) {
    listing *logs = owner;
    if (event->what_case == MR__EVENT__WHAT_ROUND) logs->step = event->round->step;
    if (event->what_case == MR__EVENT__WHAT_ATTEMPT) show_attempt(logs, event->attempt);
}

/* The history is of the last run, and a resumed job keeps the logs of those before. */
static void show_the_rest(listing *logs) {
    logs->step = 0;
    for (size_t i = 0; i < logs->names.count && !logs->filter.only_failed; i++) {
        const char *name = logs->names.items[i], *dash = strchrnul(name, '-');
        mr_phase phase = *name == 'm' ? MR_MAP : MR_REDUCE;
        uint64_t task = strtoul(dash + (*dash != '\0'), NULL, 10);
        if (logs->shown[i] || !is_wanted(logs, phase, task)) continue;
        begin_heading(logs, phase, task);
        printf(", outside the last run's history <==\n");
        print_log(logs, i);
    }
}

mr_status mr_show_logs(const char *output, mr_log_filter filter, mr_error *err) {
    char *state_folder = mr_state_folder(output);
    listing logs = {filter, mr_path_join(state_folder, MR_LOGS_FOLDER)};
    mr_job_view view;
    mr_status status = mr_view_job(output, &view, err);
    if (status == MR_OK && mr_exists(logs.folder))
        status = mr_list_folder(logs.folder, &logs.names.items, &logs.names.count, err);
    logs.shown = mr_alloc(logs.names.count, sizeof *logs.shown);
    if (status == MR_OK) status = mr_view_visit_all(state_folder, &view, show_event, &logs, err);
    if (status == MR_OK) show_the_rest(&logs);
    if (status == MR_OK && logs.headings == 0)
        mr_log("no %sattempt %s", filter.phase.given ? "such " : "",
               filter.only_failed ? "has failed in the last run"
                                  : "has failed or printed anything");
    mr_message_free(view.status);
    mr_strings_free(logs.names.items, logs.names.count);
    free(logs.shown);
    free(logs.folder);
    free(state_folder);
    return status;
}
