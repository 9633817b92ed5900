/* One run of a user's command: bytes or records go in, and the lines that it prints go on as
 * records. It starts with its first input, so a command that is given nothing never runs.
 *
 * Call order: new, (write or put any number, finish) any number, free. */
#pragma once

#include "base/child.h"
#include "runtime/command/environment.h"
#include "runtime/command/log.h"
#include "runtime/command/output_folder.h"
#include "runtime/command/run_folder.h"
#include "runtime/command/text_copy.h"
#include "runtime/runtime.h"

typedef struct {
    mr_sink sink; /* Writes a record as a line. */
    const mr_commands *commands;
    mr_account *account;
    mr_command_log *log;
    const mr_command *command;
    mr_role role;

    /* The owner may set these between runs. */
    mr_emit_target to;
    const mr_input_file *input; /* The one file that the run is for. */
    uint64_t trial_deadline_ms; /* Makes it a trial, whose standard error is not kept. */
    uint64_t
        printing_ms_left; /* If set, a trial's runs together may last so long once they print. */
    mr_bytes titles; /* What a run that begins with it has printed as titles, and not as records. */

    uint64_t lines; /* Printed so far. */
    int fate;       /* A wait status or MR_UNUSABLE_OUTPUT, if its input may have made it fail. */

    size_t scanned; /* How much of the child's output is known to hold no line end. */
    bool is_past_titles;
    uint64_t printing_until_ms; /* When this run's `printing_ms_left` ends, or 0. */
    mr_buffer pending;          /* Input. */
    mr_shell_words words;
    mr_run_folder run;
    mr_output_folder output_folder;
    mr_text_copy copy; /* If it is open, the command starts only once that is whole. */
    mr_child child;
} mr_filter;

enum { MR_UNUSABLE_OUTPUT = -1 };

/* Borrows its arguments. */
mr_filter mr_filter_new(const mr_commands *commands, const mr_command *command, mr_role role,
                        mr_command_log *log, mr_emit_target to);

/* Whether a run has started and not been finished or freed. */
static inline bool mr_filter_is_running(const mr_filter *filter) {
    return filter->child.options.argv || mr_text_copy_is_open(&filter->copy);
}

/* Starts the command, even if there are no bytes. */
mr_status mr_filter_write(mr_filter *filter, mr_bytes bytes, mr_error *err);
/* Ends the input, and passes on the rest of the output. A bad exit status is MR_APP_FAILED. */
mr_status mr_filter_finish(mr_filter *filter, mr_error *err);
/* Whether a run that failed with this `complaint`, on this `input`, met a fault of the machine. */
bool mr_filter_blames_machine(const mr_filter *filter, mr_bytes complaint, mr_bytes input);
/* Kills a run that is under way. The filter stays usable. Accepts a zeroed one. */
void mr_filter_free(mr_filter *filter);
