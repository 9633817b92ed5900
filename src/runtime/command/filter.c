#include "runtime/command/filter.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/machine_fault.h"
#include "base/pages.h"
#include "base/process.h"
#include "base/scan.h"
#include "base/units.h"
#include "format/line_style.h"
#include "format/snapshot.h"
#include "job/lines.h"
#include "runtime/command/diagnose.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { WRITE_SIZE = 64 * MR_KIB, LINE_BATCH = MR_BATCH_SIZE, CANNOT_RUN = 126, NOT_FOUND = 127 };

/* The file that the command is told it reads, or NULL. */
static const mr_input_file *named_input(const mr_filter *filter) {
    return mr_text_copy_is_open(&filter->copy) ? &filter->copy.input : filter->input;
}

/* Only a mapper's run for one file can have failed on account of that file. */
static void blame_command(const mr_filter *filter) {
    filter->account->progress->callback = MR_IN_COMMAND;
    if (!filter->input) filter->account->progress->file = MR_NO_FILE;
}

static char **arguments(mr_filter *filter) {
    const mr_input_file *input = named_input(filter);
    const mr_command *command = filter->command;
    if (command->n_argv == 0) {
        filter->words = mr_shell(command->text, input ? mr_input_path_on_disk(input) : NULL);
        return filter->words.argv;
    }
    filter->run = mr_run_folder_make(command, filter->commands->folder);
    return filter->run.argv;
}

static mr_status start(mr_filter *filter, mr_error *err) {
    const char *folder = filter->commands->folder;
    MR_TRY(mr_output_folder_open(&filter->output_folder, filter->account, filter->role,
                                 filter->trial_deadline_ms, err));
    mr_strings variables = mr_command_environment(filter->commands, filter->account, filter->role,
                                                  named_input(filter), filter->output_folder.path);
    mr_child_options options = {
        .argv = arguments(filter),
        .environment = &variables,
        .folder = folder,
        .deadline_ms = filter->trial_deadline_ms,
        .hear = filter->trial_deadline_ms ? mr_command_log_overhear : mr_command_log_hear,
        .owner = filter->log,
    };
    if (filter->run.folder) options.folder = filter->run.folder;
    filter->printing_until_ms = 0;
    mr_status status = mr_child_start(&filter->child, &options, err);
    mr_strings_free(variables.items, variables.count);
    if (status != MR_APP_FAILED) return status;
    filter->account->progress->callback = MR_IN_COMMAND;
    mr_diagnose_command(filter->command, folder, true, err);
    return status;
}

static mr_status refuse_line(mr_filter *filter, mr_bytes line, mr_error *err) {
    /* Anything else came from a callback further on, which has said what it was doing. */
    if (err->code != MR_APP_FAILED || filter->account->progress->callback != MR_IN_ENGINE)
        return err->code;
    filter->fate = MR_UNUSABLE_OUTPUT;
    blame_command(filter);
    return mr_wrap(err, "the %s command printed %s", mr_role_name(filter->role),
                   mr_quote(line).text);
}

MR_HOT_INLINE mr_status pass_line_on(mr_filter *filter, mr_bytes line, mr_error *err) {
    mr_bytes value, key = mr_cut_line(filter->command->output, line, &value);
    filter->lines++;
    return MR_LIKELY(filter->to.sink->put(filter->to.sink, key, value, err) == MR_OK)
               ? MR_OK
               : refuse_line(filter, line, err);
}

/* A sink that takes padded batches never refuses a record for what it holds. */
static mr_status pass_batch_on(mr_filter *filter, const char *text, const uint32_t *ends,
                               size_t count, mr_error *err) {
    if (!filter->to.sink->put_padded) {
        for (size_t i = 0, from = 0; i < count; from = ends[i++] + 1)
            MR_TRY(pass_line_on(filter, (mr_bytes){text + from, ends[i] - from}, err));
        return MR_OK;
    }
    mr_record records[MR_BATCH_SIZE];
    for (size_t i = 0, from = 0; i < count; from = ends[i++] + 1)
        records[i].key = mr_cut_line(filter->command->output,
                                     (mr_bytes){text + from, ends[i] - from}, &records[i].value);
    filter->lines += count;
    return mr_sink_put_batch(filter->to.sink, (mr_batch){records, count, .is_padded = true}, err);
}

static mr_status pass_lines_on(mr_filter *filter, mr_bytes text, mr_error *err) {
    bool by_lf = !filter->command->output->cr_ends_line || !memchr(text.data, '\r', text.size);
    uint32_t ends[LINE_BATCH];
    for (size_t count; by_lf && (count = mr_find_bytes(text, '\n', ends, LINE_BATCH)) > 0;) {
        MR_TRY(pass_batch_on(filter, text.data, ends, count, err));
        text = mr_bytes_after(text, ends[count - 1] + 1);
    }
    const mr_format_spec lines = {.framing = MR__FRAMING__LINES, .cr_ends_line = !by_lf};
    while (text.size > 0) MR_TRY(pass_line_on(filter, mr_take_record(&lines, &text), err));
    return MR_OK;
}

/* Cutting lines only to join them again would change nothing. */
static bool is_verbatim(const mr_filter *filter) {
    return filter->to.text && !filter->commands->rejoins_output;
}

/* How much of the output is whole lines. A CR at its very end may be half of a CRLF. */
static size_t whole_lines(mr_filter *filter) {
    mr_bytes output = mr_buffer_bytes(&filter->child.output),
             fresh = mr_bytes_after(output, filter->scanned);
    if (mr_child_finished(&filter->child) || is_verbatim(filter)) return output.size;
    const char *last = memrchr(fresh.data, '\n', fresh.size);
    if (!last && filter->command->output->cr_ends_line && fresh.size > 0)
        last = memrchr(fresh.data, '\r', fresh.size - 1);
    return last ? (size_t)(last + 1 - output.data) : 0;
}

/* Leaves `is_past_titles` clear while the output may yet turn out to begin with them. */
static mr_status take_titles(mr_filter *filter, mr_error *err) {
    const mr_bytes output = mr_buffer_bytes(&filter->child.output), titles = filter->titles;
    const bool is_short = output.size < titles.size && mr_bytes_start_with(titles, output);
    if (is_short && !mr_child_finished(&filter->child)) return MR_OK;
    filter->is_past_titles = true;
    const bool lacks_only_line_end = is_short && output.size + 1 == titles.size;
    if (!lacks_only_line_end && !mr_bytes_start_with(output, titles)) {
        filter->account->untitled_runs++;
        return MR_OK;
    }
    filter->account->titled_runs++;
    mr_buffer_consume(&filter->child.output, MR_MIN(titles.size, output.size));
    return filter->to.titles ? filter->to.titles->put(filter->to.titles, err) : MR_OK;
}

static mr_status pass_output_on(mr_filter *filter, mr_error *err) {
    mr_buffer *output = &filter->child.output;
    if (filter->titles.size > 0 && !filter->is_past_titles) {
        MR_TRY(take_titles(filter, err));
        if (!filter->is_past_titles) return MR_OK;
    }
    if (output->size > MR_MAX_RECORD_SIZE + MR_MIB)
        return mr_error_set(err, MR_APP_FAILED,
                            "the %s command printed a line that exceeds the limit of 1 GiB",
                            mr_role_name(filter->role));
    size_t size = whole_lines(filter);
    filter->scanned = output->size - size;
    if (size == 0) return MR_OK;

    memset(mr_buffer_reserve(output, MR_BLOCK_PADDING), 0, MR_BLOCK_PADDING);
    mr_bytes text = {output->data, size};
    mr_target_show_input(filter->to, text);
    mr_status status = is_verbatim(filter) ? filter->to.text->put(filter->to.text, text, err)
                                           : pass_lines_on(filter, text, err);
    mr_target_show_input(filter->to, MR_NO_VALUE);
    mr_buffer_consume(output, size);
    if (size > MR_LONG_RECORD_SIZE) mr_release_pages((mr_bytes){output->data + output->size, size});
    return status;
}

static bool is_accepted(const mr_commands *commands, int wait_status) {
    for (size_t i = 0; i < commands->n_ok_statuses && WIFEXITED(wait_status); i++)
        if (commands->ok_statuses[i] == (uint32_t)WEXITSTATUS(wait_status)) return true;
    return wait_status == 0;
}

static mr_status describe_failure(mr_filter *filter, mr_error *err) {
    const mr_child *child = &filter->child;
    int exit_status = WIFEXITED(child->wait_status) ? WEXITSTATUS(child->wait_status) : 0;
    blame_command(filter);
    if (exit_status == CANNOT_RUN || exit_status == NOT_FOUND)
        MR_TRY(mr_diagnose_command(filter->command, filter->commands->folder, true, err));
    filter->fate = child->wait_status;
    mr_error_set(err, MR_APP_FAILED, "the %s command `%.400s` %s", mr_role_name(filter->role),
                 filter->command->text, mr_describe_exit(child->wait_status).text);
    if (*filter->account->job->log_folder)
        mr_child_append_tail(child, err); /* Else it has been seen. */
    if (!filter->trial_deadline_ms) mr_command_log_end(filter->log, mr_buffer_bytes(&child->tail));
    if (child->tail.size == 0 && exit_status > 0 && !filter->commands->hides_ok_status)
        mr_error_append(err, "\n  if that status is no failure, as %s, give --ok-status %d",
                        exit_status == 128 + SIGPIPE ? "when `head` ends a pipeline early"
                                                     : "when grep finds nothing",
                        exit_status);
    return err->code;
}

static bool has_failed(const mr_filter *filter) {
    return mr_child_finished(&filter->child) &&
           !is_accepted(filter->commands, filter->child.wait_status);
}

/* Whether what it reads stands for the attempt's input. */
static bool shows_progress(const mr_filter *filter) {
    return filter->role != MR_COMBINER && !filter->trial_deadline_ms;
}

static void note_progress(mr_filter *filter) {
    if (!shows_progress(filter)) return;
    mr_intake *intake = &filter->account->intake;
    mr_intake_observe(intake, mr_child_taken(&filter->child), mr_now_ms());
    filter->account->progress->bytes_done = mr_intake_done(intake);
}

static void count_printing_time(mr_filter *filter) {
    if (!filter->printing_ms_left || (!filter->printing_until_ms && !filter->child.output.size))
        return;
    const uint64_t now_ms = mr_now_ms();
    if (!filter->printing_until_ms) filter->printing_until_ms = now_ms + filter->printing_ms_left;
    filter->child.options.deadline_ms = filter->printing_until_ms;
    filter->printing_ms_left = MR_MAX(filter->printing_until_ms, now_ms + 1) - now_ms;
}

static mr_status step(mr_filter *filter, mr_bytes *input, mr_error *err) {
    MR_TRY(mr_child_step(&filter->child, input, err));
    note_progress(filter);
    count_printing_time(filter);
    MR_TRY(filter->trial_deadline_ms ? MR_OK : filter->account->error.code); /* From a counter. */
    return has_failed(filter) ? describe_failure(filter, err) : pass_output_on(filter, err);
}

static mr_status send(mr_filter *filter, mr_bytes bytes, mr_error *err) {
    while (bytes.size > 0) MR_TRY(step(filter, &bytes, err));
    return MR_OK;
}

static mr_status send_pending(mr_filter *filter, mr_error *err) {
    mr_bytes pending = mr_buffer_bytes(&filter->pending);
    filter->pending.size = 0;
    return send(filter, pending, err);
}

static mr_status give(mr_filter *filter, mr_bytes bytes, mr_error *err) {
    if (!filter->child.options.argv) MR_TRY(start(filter, err));
    if (filter->pending.size + bytes.size > WRITE_SIZE) MR_TRY(send_pending(filter, err));
    if (bytes.size >= WRITE_SIZE) return send(filter, bytes, err);
    mr_buffer_append(&filter->pending, bytes);
    return MR_OK;
}

mr_status mr_filter_write(mr_filter *filter, mr_bytes bytes, mr_error *err) {
    if (shows_progress(filter)) filter->account->intake.given += bytes.size;
    if (filter->input && filter->input->shape && filter->commands->mapper_has_files)
        return mr_text_copy_write(&filter->copy, filter->account->job, bytes, err);
    return give(filter, bytes, err);
}

static mr_status give_copy(mr_filter *filter, mr_error *err) {
    mr_bytes block;
    for (uint64_t offset = 0;; offset += block.size) {
        MR_TRY(mr_text_copy_read(&filter->copy, offset, &block, err));
        MR_TRY(give(filter, block, err));
        if (block.size == 0) return MR_OK;
    }
}

static mr_line_style style_of(const mr_filter *filter) {
    return (mr_line_style){mr_from_binary(filter->command->input_separator), mr_str("\n")};
}

/* Returns where to write `size` bytes of the command's input, which `padding` may follow, or NULL
 * if they must go through mr_filter_write. */
MR_HOT_INLINE char *claim(mr_filter *filter, size_t size, size_t padding) {
    mr_buffer *pending = &filter->pending;
    if (MR_UNLIKELY(pending->size == 0 ||
                    pending->size + size + padding > MR_MIN(pending->capacity, WRITE_SIZE)))
        return NULL;
    if (shows_progress(filter)) filter->account->intake.given += size;
    pending->size += size;
    return pending->data + pending->size - size;
}

static mr_status put_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_filter *filter = (mr_filter *)sink;
    const mr_line_style style = style_of(filter);
    char *to = claim(filter, mr_line_size(&style, key, value), 0);
    if (MR_LIKELY(to)) {
        mr_line_write(&style, to, key, value);
        return MR_OK;
    }
    const mr_line_pieces line = mr_line_split(&style, key, value);
    for (size_t i = 0; i < MR_COUNT(line.pieces); i++)
        MR_TRY(mr_filter_write(filter, line.pieces[i], err));
    return MR_OK;
}

static mr_status put_padded(mr_sink *sink, mr_batch batch, mr_error *err) {
    const mr_line_style style = style_of((mr_filter *)sink);
    const mr_record *const first = batch.records, *const end = first + batch.count;
    size_t size = 0;
    for (const mr_record *at = first; at < end; at++)
        size += mr_line_size(&style, at->key, at->value);
    char *to = claim((mr_filter *)sink, size, MR_COPY_PADDING);
    if (!to) {
        for (const mr_record *at = first; at < end; at++)
            MR_TRY(put_record(sink, at->key, at->value, err));
        return MR_OK;
    }
    for (const mr_record *at = first; at < end; at++) to = mr_line_write_padded(&style, to, *at);
    return MR_OK;
}

static void pass_remarks_on(mr_filter *filter) {
    mr_account *account = filter->account;
    mr_error remark;
    if (filter->child.left_processes)
        mr_account_warn(account, MR__WARNING__KIND__LEFT_PROCESSES,
                        "the %s command left a process in the background, which was ended",
                        mr_role_name(filter->role));
    if (filter->child.tail.size == 0 || !*account->job->log_folder) return;
    mr_error_set(&remark, MR_OK, "%s %u wrote to standard error, as other tasks may have:",
                 mr_phase_name(account->assignment->phase), account->assignment->task);
    mr_child_append_tail(&filter->child, &remark);
    mr_account_warn(account, MR__WARNING__KIND__COMMAND_LOG, "%s", remark.message);
}

mr_status mr_filter_finish(mr_filter *filter, mr_error *err) {
    if (!mr_filter_is_running(filter)) return MR_OK;
    if (mr_text_copy_is_open(&filter->copy)) MR_TRY(give_copy(filter, err));
    MR_TRY(send_pending(filter, err));
    mr_child_close_input(&filter->child);
    do MR_TRY(step(filter, &(mr_bytes){"", 0}, err));
    while (!mr_child_finished(&filter->child));
    if (is_verbatim(filter)) MR_TRY(filter->to.text->end(filter->to.text, err));
    MR_TRY(mr_output_folder_collect(&filter->output_folder, err));
    if (!filter->trial_deadline_ms) pass_remarks_on(filter);
    mr_filter_free(filter);
    return MR_OK;
}

/* A command may fail for a full disk without saying so. */
bool mr_filter_blames_machine(const mr_filter *filter, mr_bytes complaint, mr_bytes input) {
    if (filter->fate == MR_UNUSABLE_OUTPUT) return false;
    const char *folder = filter->commands->folder;
    return mr_death_blames_machine(filter->fate) || mr_complaint_blames_machine(complaint, input) ||
           mr_folder_is_full(*folder ? folder : ".") || mr_folder_is_full(mr_temporary_folder());
}

mr_filter mr_filter_new(const mr_commands *commands, const mr_command *command, mr_role role,
                        mr_command_log *log, mr_emit_target to) {
    return (mr_filter){.sink = {put_record, put_padded},
                       .commands = commands,
                       .account = log->account,
                       .log = log,
                       .command = command,
                       .role = role,
                       .to = to};
}

void mr_filter_free(mr_filter *filter) {
    if (mr_filter_is_running(filter) && shows_progress(filter))
        mr_intake_end_run(&filter->account->intake);
    mr_child_end(&filter->child);
    mr_buffer_free(&filter->pending);
    mr_run_folder_remove(&filter->run);
    mr_output_folder_close(&filter->output_folder);
    mr_text_copy_close(&filter->copy);
    filter->scanned = 0;
    filter->is_past_titles = false;
}
