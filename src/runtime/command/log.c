#include "runtime/command/log.h"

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
static void count(mr_account *account, mr_bytes report) {
    if (account->error.code != MR_OK) return;
    if (report.size > MAX_REPORT_SIZE) {
        mr_error_set(&account->error, MR_APP_FAILED,
                     "a reporter:counter: line exceeds the limit of 1 KiB");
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
            mr_error_set(&account->error, MR_APP_FAILED,
                         "the amount %s for a counter does not fit in 64 bits", amount);
        else if (is_number)
            mr_account_count(account, text + strspn(text, " "), number);
    }
    free(text);
}

/* A log is only a help, so a task does not fail for want of it. */
static void keep(mr_command_log *log, mr_bytes text) {
    const mr_account *account = log->account;
    const mr_job *job = account->job;
    mr_error ignored;
    if (account->logged == 0 && !*job->log_folder) {
        mr_file_duplicate(&log->file, STDERR_FILENO, "standard error", &ignored);
    } else if (account->logged == 0) {
        char *path = mr_log_path_in(job->log_folder, account->assignment->phase,
                                    account->assignment->task, account->assignment->attempt);
        if (mr_make_folder(job->log_folder, &ignored) == MR_OK)
            mr_file_open(&log->file, path, MR_CREATE, &ignored);
        free(path);
    }
    if (log->file.path) mr_file_write(&log->file, text, &ignored);
}

static bool is_full(const mr_account *account) {
    return account->logged >= MR_MAX_LOG_SIZE && *account->job->log_folder;
}

bool mr_command_log_overhear(void *owner, mr_bytes line) {
    return !mr_bytes_start_with(line, mr_str(COUNTER)) &&
           !mr_bytes_start_with(line, mr_str(STATUS));
}

bool mr_command_log_hear(void *owner, mr_bytes line) {
    mr_command_log *log = owner;
    mr_bytes rest = line, counter = mr_str(COUNTER);
    if (mr_bytes_start_with(line, counter)) {
        count(log->account, mr_bytes_after(mr_take_line(&rest), counter.size));
        return false;
    }
    if (!is_full(log->account)) keep(log, line);
    log->account->logged += line.size;
    return !mr_bytes_start_with(line, mr_str(STATUS));
}

void mr_command_log_end(mr_command_log *log, mr_bytes tail) {
    if (!is_full(log->account)) return;
    keep(log, mr_str(MR_LOG_GAP));
    keep(log, tail);
}
