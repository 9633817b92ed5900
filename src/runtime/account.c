#include "runtime/account.h"

#include "base/log.h"
#include "base/memory.h"

#include <stdio.h>

static const mr_assignment NO_TASK = MR__ASSIGNMENT__INIT;

void mr_account_open(mr_account *account, const mr_job *job, const mr_assignment *assignment,
                     mr_progress *progress) {
    if (!assignment) assignment = &NO_TASK;
    *progress = (mr_progress){0};
    *account = (mr_account){.job = job, .assignment = assignment, .progress = progress};
    const mr_split *split = assignment->split;
    if (split && split->n_files > 0) account->input = split->files[0]->input;
    mr_skips_start(&account->skips, assignment);
}

void mr_account_close(mr_account *account) {
    mr_message_free(account->declared_shape);
    mr_buffer_free(&account->mapper_titles);
    mr_strings_free(account->only_fields.items, account->only_fields.count);
    mr_counters_free(&account->counters);
    mr_skips_free(&account->skips);
    mr_messages_free(account->warnings, account->warning_count);
}

void mr_account_advance(mr_account *account, uint64_t bytes) {
    mr_intake_hand_over(&account->intake, bytes);
    account->progress->bytes_done = mr_intake_done(&account->intake);
}

bool mr_account_is_for_task(const mr_account *account) {
    return account->assignment != &NO_TASK;
}

mr_status mr_account_count(mr_account *account, const char *name, int64_t amount) {
    mr_error *err = &account->error;
    MR_TRY(err->code);
    if (!name || !*name || strlen(name) > MR_MAX_COUNTER_NAME)
        return mr_error_set(err, MR_APP_FAILED,
                            "a counter's name must have 1 to %d bytes, unlike %s",
                            MR_MAX_COUNTER_NAME, mr_quote(mr_str(name)).text);
    mr_counters_add(&account->counters, name, amount);
    if (account->counters.count > MR_MAX_COUNTERS)
        return mr_error_set(err, MR_APP_FAILED,
                            "the counter %s exceeds the limit of %d counters in one task",
                            mr_quote(mr_str(name)).text, MR_MAX_COUNTERS);
    return MR_OK;
}

mr_status mr_account_count_missing(mr_account *account, uint64_t count) {
    return count > 0 ? mr_account_count(account, "missing_values", (int64_t)count) : MR_OK;
}

void mr_account_warn(mr_account *account, Mr__Warning__Kind kind, const char *format, ...) {
    for (size_t i = 0; i < account->warning_count; i++)
        if (account->warnings[i]->kind == kind) return;
    char text[sizeof account->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mr_warning warning = MR__WARNING__INIT;
    warning.kind = kind;
    warning.text = text;
    MR_PUSH(account->warnings, account->warning_count, mr_message_copy(&warning));
}

void mr_account_skip(mr_account *account, mr_reader *reader, mr_bytes record, const char *reason) {
    if (reader->kind->is_per_file) record.size = 0;
    if (account->fills_side) return; /* The record's own task lists it. */
    char *where = mr_reader_locate(reader, account->progress->offset);
    mr_skips_add(&account->skips, where, reason, record);
}

void mr_account_report(mr_account *account, mr_task_result *result) {
    result->records_in = account->records_in;
    result->bytes_in = account->bytes_in;
    result->logged = account->logged;
    result->packable_runs = account->packable_runs;
    result->titled_runs = account->titled_runs;
    result->untitled_runs = account->untitled_runs;
    mr_counters_sort(&account->counters);
    result->counters = account->counters.items;
    result->n_counters = account->counters.count;
    result->skip_list = mr_to_binary(mr_skip_list_frames(&account->skips.list));
    result->skip_count = account->skips.count;
    result->last_skipped = account->skips.last;
    result->skipped_files = account->skips.files;
    result->n_skipped_files = account->skips.file_count;
    result->warnings = account->warnings;
    result->n_warnings = account->warning_count;
}
