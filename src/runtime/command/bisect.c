/* The failed run's input is first copied to a file, with an index of its records, so that a trial
 * can be given any range of them. Trying only the first half of each range, the search takes about
 * as long as the task, plus one start of the command for each halving. It seeks each further record
 * in ranges that double, so that the cost follows the distance from the one before.
 *
 * A part of the input can fail where the whole would not: it may lack the header that a script
 * reads first, or any line that grep matches. So a record is at fault only if the command fails on
 * it both alone and in its place, after the records before it. */
#include "runtime/command/bisect.h"

#include "base/units.h"
#include "codec/writer.h"
#include "format/typed/output.h"
#include "runtime/command/fold_columns.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 64 * MR_KIB, BASE_TIME_MS = 20000, TIMES_THE_RUN = 4 };

typedef struct {
    uint64_t start; /* In the copy. */
    uint64_t offset, file;
} entry;

typedef enum { PASSES, FAILS, UNKNOWN } outcome;

typedef struct {
    mr_mapper *failed;
    mr_line_counter lines;
    mr_account *account;
    mr_file text, index; /* The index ends with an entry for the end of the text. */
    uint64_t count;
    int fate;             /* How the command failed: only the same way counts. */
    bool complained;      /* On standard error, when it failed. */
    bool silence_passes;  /* It has the same fate on no input, but without complaint. */
    bool starts_anywhere; /* It has passed on a range that is not the input's start. */
    bool has_found;
    uint64_t bad_file_end; /* The record after the last packed file that failed by itself. */
    mr_buffer complaint;   /* Of the latest trial. */
    mr_buffer view;        /* Of the record that is being copied. */
    bool blames_machine;   /* A trial has failed for want of room or memory, or the like. */
    uint64_t allowed_ms;   /* For each trial. */
    char block[2][BLOCK_SIZE];
    mr_error err;
} search;

/* The reader of the files themselves, where the command was given their records' views. */
static mr_reader *reader_of_files(const search *self) {
    mr_reader *reader = self->failed->reader;
    return reader->stands_for ? reader->stands_for : reader;
}

/* What the command was given for a record. Returns false for one that has no view, and so was
 * skipped. */
static bool find_text(search *self, mr_chunk record, mr_mapper_text *out) {
    const mr_format_spec *format = &reader_of_files(self)->file_format;
    mr_error ignored;
    if (format->is_typed) {
        mr_bytes line = MR_NO_VALUE;
        const mr_status status = mr_typed_to_line(record.bytes, &self->view, &line, &ignored);
        *out = (mr_mapper_text){{line, mr_str("\n")}};
        return status == MR_OK;
    }
    if (!mr_format_is_shown_as_json(format)) {
        *out = mr_mapper_text_of(self->failed, record.bytes, record.offset);
        return true;
    }
    self->view.size = 0;
    const mr_status status =
        mr_format_view(format)->write(record.bytes, UINT32_MAX, &self->view, &ignored);
    *out = (mr_mapper_text){{mr_buffer_bytes(&self->view), mr_str("\n")}};
    return status == MR_OK;
}

static mr_status copy_file(search *self, uint32_t file, mr_skips *known, mr_writer *text,
                           mr_writer *index) {
    const mr_split *split = self->account->assignment->split;
    mr_mapper *failed = self->failed;
    mr_reader *reader = reader_of_files(self);
    MR_TRY(mr_reader_open(reader, split->files[file], split->offset, split->length, &self->err));
    for (mr_chunk chunk, record;;) {
        MR_TRY(mr_reader_next(reader, &chunk, &self->err));
        if (!chunk.bytes.data) return MR_OK;
        while (mr_chunk_take(&chunk, &reader->file_format, &failed->cleaned, &record)) {
            if (mr_skips_find(known, &(mr_progress){.file = file, .offset = record.offset}))
                continue;
            mr_mapper_text line;
            if (!find_text(self, record, &line)) continue;
            entry place = {mr_writer_size(text), record.offset, file};
            MR_TRY(
                mr_writer_put(index, (mr_bytes){(const char *)&place, sizeof place}, &self->err));
            for (size_t i = 0; i < MR_COUNT(line.pieces); i++)
                MR_TRY(mr_writer_put(text, line.pieces[i], &self->err));
            self->count++;
        }
    }
}

static mr_status copy_input(search *self) {
    const mr_account *account = self->account;
    MR_TRY(mr_file_open_temporary(&self->text, mr_job_spill_folder(account->job), &self->err));
    MR_TRY(mr_file_open_temporary(&self->index, mr_job_spill_folder(account->job), &self->err));
    mr_writer text = mr_writer_start(&self->text, (mr_arena){self->block[0], BLOCK_SIZE});
    mr_writer index = mr_writer_start(&self->index, (mr_arena){self->block[1], BLOCK_SIZE});
    uint32_t first = self->failed->first_file;
    size_t end = self->failed->is_shared ? account->assignment->split->n_files : first + 1;
    mr_skips known;
    mr_skips_start(&known, account->assignment);
    for (uint32_t file = first; file < end; file++)
        if (!mr_bad_file_reason(account->assignment, file))
            MR_TRY(copy_file(self, file, &known, &text, &index));
    entry last = {mr_writer_size(&text)};
    MR_TRY(mr_writer_put(&index, (mr_bytes){(const char *)&last, sizeof last}, &self->err));
    MR_TRY(mr_writer_finish(&index, &self->err));
    return mr_writer_finish(&text, &self->err);
}

static entry entry_at(search *self, uint64_t record) {
    entry found = {0};
    mr_file_read_at(&self->index, record * sizeof found, &found, sizeof found, &self->err);
    return found;
}

static mr_status run_on(search *self, mr_mapper *mapper, uint64_t first, uint64_t end) {
    MR_TRY(mr_mapper_write(mapper, mr_str(""), &self->err));
    for (uint64_t at = entry_at(self, first).start, stop = entry_at(self, end).start; at < stop;
         at += BLOCK_SIZE) {
        mr_bytes piece = {self->block[0], MR_MIN(stop - at, BLOCK_SIZE)};
        MR_TRY(mr_file_read_at(&self->text, at, self->block[0], piece.size, &self->err));
        MR_TRY(mr_mapper_write(mapper, piece, &self->err));
    }
    return mr_filter_finish(&mapper->filter, &self->err);
}

static outcome trial(search *self, uint64_t first, uint64_t end) {
    mr_account *account = self->account;
    const mr_filter *original = &self->failed->filter;
    const mr_commands *commands = original->commands;
    mr_column_sink *check = mr_column_sink_new(account, (mr_emit_target){0});
    mr_emit_target to = {.sink =
                             commands->n_folds ? mr_column_sink_target(check).sink : &mr_null_sink};
    mr_mapper mapper = {
        .filter = mr_filter_new(commands, original->command, MR_MAPPER, original->log, to),
        .reader = self->failed->reader, /* It still has the file's header. */
    };
    mapper.filter.input = self->failed->filter.input;
    mapper.filter.trial_deadline_ms = mr_now_ms() + self->allowed_ms;
    account->progress->callback = MR_IN_ENGINE;
    account->progress->keys_done++; /* It is getting somewhere. */
    mr_status status = run_on(self, &mapper, first, end);
    self->complaint.size = 0;
    mr_buffer_append(&self->complaint, mr_buffer_bytes(&mapper.filter.child.tail));
    mr_filter_free(&mapper.filter);
    mr_column_sink_free(check);
    if (status != MR_OK && status != MR_APP_FAILED) return UNKNOWN;
    bool fails = status != MR_OK && mapper.filter.fate == self->fate &&
                 (self->complaint.size > 0 || !self->silence_passes);
    if (!fails && first > 0) self->starts_anywhere = true;
    return fails ? FAILS : PASSES;
}

static char *locate(search *self, uint64_t record) {
    entry found = entry_at(self, record);
    const mr_account *account = self->account;
    return mr_input_locate(&self->lines, account->assignment->split->files[found.file],
                           &self->failed->reader->format, found.offset);
}

/* Halves [*low, *high), which holds the cause, down to one record. Each trial starts at *low, or
 * `from_the_start` for a failure that builds up. Returns false if time runs out. */
static bool narrow(search *self, uint64_t *low, uint64_t *high, bool from_the_start) {
    while (*high - *low > 1) {
        uint64_t middle = *low + (*high - *low) / 2;
        outcome result = trial(self, from_the_start ? 0 : *low, middle);
        if (result == UNKNOWN) return false;
        *(result == FAILS ? high : low) = middle;
    }
    return true;
}

static void say_range(search *self, const char *finding, uint64_t first, uint64_t last) {
    char *from = locate(self, first), *to = locate(self, last);
    mr_error_append(&self->account->error, "\n  %s %s to %s", finding, from, to);
    free(from);
    free(to);
}

static void blame_packing(search *self) {
    mr_error_append(&self->account->error,
                    "\n  no single record is at fault: it fails when several files share one run"
                    "\n  leave out --pack-files, and any file that fails by itself will be named");
}

static void explain_without_a_record(search *self) {
    mr_error *err = &self->account->error;
    uint64_t low = 0, high = self->count;
    if (trial(self, low, high) == PASSES)
        mr_error_append(err, "\n  no single record is at fault: on the same input again, it did "
                             "not fail in this way");
    else if (!narrow(self, &low, &high, true))
        mr_error_append(err, "\n  no single record was found to be at fault in the time allowed");
    else if (entry_at(self, 0).file != entry_at(self, low).file)
        blame_packing(self);
    else
        say_range(self, "no single record is at fault: it first fails when it is given", 0, low);
}

/* A record of a packed file may fail by itself, as a line of a JSON document does, although its
 * file is healthy. */
static bool is_in_healthy_file(search *self, uint64_t record) {
    if (!self->failed->is_shared || record < self->bad_file_end) return false;
    const uint64_t file = entry_at(self, record).file;
    uint64_t first = record, end = record + 1;
    while (first > 0 && entry_at(self, first - 1).file == file) first--;
    while (end < self->count && entry_at(self, end).file == file) end++;
    if (end - first < self->count && trial(self, first, end) == PASSES) return true;
    self->bad_file_end = end;
    return false;
}

/* A reason is short, and a traceback's cause is at its end. The caller frees it. */
static char *short_reason(const char *message) {
    const char *last = NULL, *mark = "\n  | ";
    for (const char *at = message; (at = strstr(at, mark));) {
        at += strlen(mark);
        if (*at && *at != '\n') last = at;
    }
    return last ? mr_strndup(last, strcspn(last, "\n"))
                : mr_strndup(message, strcspn(message, "\n"));
}

/* After a trial that failed on that record. */
static bool blames_machine(search *self, uint64_t record) {
    const uint64_t start = entry_at(self, record).start;
    mr_bytes text = {self->block[0], MR_MIN(entry_at(self, record + 1).start - start, BLOCK_SIZE)};
    mr_error ignored;
    return mr_file_read_at(&self->text, start, self->block[0], text.size, &ignored) != MR_OK ||
           mr_filter_blames_machine(&self->failed->filter, mr_buffer_bytes(&self->complaint), text);
}

static void convict(search *self, uint64_t record) {
    mr_account *account = self->account;
    entry found = entry_at(self, record);
    self->has_found = true;
    self->blames_machine = blames_machine(self, record);
    mr_place place = MR__PLACE__INIT;
    place.callback = MR_IN_MAP;
    place.file = (uint32_t)found.file;
    place.offset = found.offset;
    char *reason = short_reason(self->err.message);
    if (mr_skips_has_room(&account->skips) && !self->blames_machine)
        mr_skips_prove(&account->skips, place, reason);
    free(reason);
    account->error = self->err;
    account->progress->file = place.file;
    account->progress->offset = place.offset;
}

/* Searches [low, high), which fails. The records from *from up to it do not. Returns whether one
 * was found, and leaves *from after it. */
static bool find_next(search *self, uint64_t *from, uint64_t low, uint64_t high) {
    bool in_time = narrow(self, &low, &high, false);
    outcome verdict = in_time ? trial(self, low, high) : UNKNOWN;
    if (verdict == FAILS && is_in_healthy_file(self, low)) {
        if (!self->has_found) blame_packing(self);
        return false;
    }
    if (verdict == FAILS && low > *from) verdict = trial(self, *from, high);
    if (verdict == FAILS) convict(self, low);
    if (verdict == UNKNOWN && !self->has_found)
        say_range(self, "the search for the record at fault ran out of time; it had come down to",
                  low, high - 1);
    if (verdict == PASSES && !self->has_found) explain_without_a_record(self);
    *from = high;
    return verdict == FAILS;
}

static bool wants_more(const search *self) {
    return mr_skips_has_room(&self->account->skips) && !self->blames_machine;
}

/* Proves the bad records from `from` on, trying `width` records first. Returns whether it got to
 * the end. If the command may need the input's start, the next attempt goes on with the search. */
static bool find_more(search *self, uint64_t from, uint64_t width) {
    uint64_t leading = from <= 1 ? from : 0; /* The bad records that the input starts with. */
    for (uint64_t low = from; low < self->count;) {
        if (!wants_more(self) || !(self->starts_anywhere || from == leading)) return false;
        const uint64_t high = low + MR_MIN(width, self->count - low), before = from;
        const outcome result = trial(self, low, high);
        if (result == UNKNOWN || (result == FAILS && !find_next(self, &from, low, high)))
            return false;
        if (before == leading && from == leading + 1) leading++;
        width = result == FAILS ? from - before : 2 * width;
        low = result == FAILS ? from : high;
    }
    return true;
}

/* Each of the split's later files has a run of its own, and would otherwise cost an attempt. */
static void search_later_files(search *self) {
    mr_mapper *failed = self->failed;
    const mr_split *split = self->account->assignment->split;
    while (!failed->is_shared && wants_more(self) && ++failed->first_file < split->n_files) {
        failed->filter.input = split->files[failed->first_file];
        mr_file_close(&self->text);
        mr_file_close(&self->index);
        self->count = 0;
        if (copy_input(self) != MR_OK || !find_more(self, 0, self->count)) return;
    }
}

static bool find_all(search *self) {
    mr_account *account = self->account;
    bool fails_on_nothing = trial(self, 0, 0) == FAILS;
    self->silence_passes = fails_on_nothing && self->complained && self->complaint.size == 0;
    /* Many a script fails on no input only because it expects some. */
    if (fails_on_nothing && trial(self, 0, MR_MIN(1, self->count)) == FAILS &&
        trial(self, self->count - MR_MIN(1, self->count), self->count) == FAILS) {
        mr_error_append(&account->error,
                        "\n  no single record is at fault: it fails on empty input too");
        return false;
    }
    uint64_t from = 0;
    if (self->count == 0 || !find_next(self, &from, 0, self->count)) return false;
    if (find_more(self, from, from)) search_later_files(self);
    return true;
}

void mr_bisect(mr_mapper *failed) {
    mr_account *account = failed->filter.account;
    uint64_t run_ms = mr_now_ms() - failed->started_ms, timeout_ms = account->job->task_timeout_ms;
    search *self = MR_NEW(search);
    self->failed = failed;
    self->account = account;
    self->fate = failed->filter.fate;
    self->complained = failed->filter.child.tail.size > 0;
    self->allowed_ms = BASE_TIME_MS + TIMES_THE_RUN * run_ms;
    if (timeout_ms) self->allowed_ms = MR_MIN(self->allowed_ms, timeout_ms / 4 * 3);
    account->progress->restarts_clock = true;
    account->progress->keys_done++;
    mr_filter_free(&failed->filter);
    bool found = copy_input(self) == MR_OK && find_all(self);
    account->progress->callback = found ? MR_IN_MAP : MR_IN_COMMAND;
    mr_file_close(&self->text);
    mr_file_close(&self->index);
    if (found) account->progress->blames_machine = self->blames_machine;
    mr_buffer_free(&self->complaint);
    mr_buffer_free(&self->view);
    free(self);
}
