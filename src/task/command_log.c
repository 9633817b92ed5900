#include "task/command_log.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Well below the size at which a line may be heard in pieces. */
enum { MAX_REPORT_SIZE = MR_KIB };

static const char COUNTER[] = "reporter:counter:", STATUS[] = "reporter:status:";

/* reporter:counter:GROUP,NAME,AMOUNT. A malformed one is ignored. */
static void count(mr_context *context, mr_bytes report) {
    if (report.size > MAX_REPORT_SIZE) {
        mr_fail(&context->task, "a reporter:counter: line exceeds the limit of 1 KiB");
        return;
    }
    char *text = mr_strndup(report.data, report.size), *end;
    char *name = strchr(text, ','), *amount = name ? strchr(name + 1, ',') : NULL;
    if (amount) {
        *name = ' ';
        *amount++ = '\0';
        errno = 0;
        int64_t number = strtoll(amount, &end, 10);
        bool is_number = end > amount && !end[strspn(end, " \t")];
        if (is_number && errno == ERANGE)
            mr_fail(&context->task, "the amount %s for a counter does not fit in 64 bits", amount);
        else if (is_number)
            mr_count(&context->task, text + strspn(text, " "), number);
    }
    free(text);
}

/* A log is only a help, so a task does not fail for want of it. */
static void keep(mr_context *context, mr_bytes text) {
    const mr_job *job = context->job;
    mr_error ignored;
    if (context->logged == 0 && !*job->log_folder) {
        mr_file_duplicate(&context->log, STDERR_FILENO, "standard error", &ignored);
    } else if (context->logged == 0) {
        char *path = mr_log_path_in(job->log_folder, context->assignment->phase,
                                    context->assignment->task, context->assignment->attempt);
        if (mr_make_folder(job->log_folder, &ignored) == MR_OK)
            mr_file_open(&context->log, path, MR_CREATE, &ignored);
        free(path);
    }
    if (context->log.path) mr_file_write(&context->log, text, &ignored);
}

static bool is_full(const mr_context *context) {
    return context->logged >= MR_MAX_LOG_SIZE && *context->job->log_folder;
}

bool mr_command_log_overhear(void *owner, mr_bytes line) {
    return !mr_bytes_start_with(line, mr_str(COUNTER)) &&
           !mr_bytes_start_with(line, mr_str(STATUS));
}

bool mr_command_log_hear(void *owner, mr_bytes line) {
    mr_context *context = owner;
    mr_bytes rest = line, counter = mr_str(COUNTER);
    if (mr_bytes_start_with(line, counter)) {
        count(context, mr_bytes_after(mr_take_line(&rest), counter.size));
        return false;
    }
    if (!is_full(context)) keep(context, line);
    context->logged += line.size;
    return !mr_bytes_start_with(line, mr_str(STATUS));
}

void mr_command_log_end(mr_context *context, mr_bytes tail) {
    if (!is_full(context)) return;
    keep(context, mr_str(MR_LOG_GAP));
    keep(context, tail);
}
