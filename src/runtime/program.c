#include "runtime/program.h"

#include "format/snapshot.h"
#include "runtime/command/commands.h"
#include "runtime/command/filter.h"

#include <stdlib.h>

static char *shell_line(const mr_command *command) {
    if (command->n_argv == 0) return mr_strdup(command->text);
    mr_buffer line = {0};
    for (size_t i = 0; i < command->n_argv; i++) {
        if (i > 0) mr_buffer_printf(&line, " ");
        mr_buffer_append_word(&line, command->argv[i]);
    }
    return line.data;
}

bool mr_task_program_find(const mr_job *job, const mr_assignment *assignment,
                          mr_task_program *out) {
    const mr_commands *commands = job->commands;
    const mr_split *split = assignment->split;
    const mr_input_file *file = split && split->n_files > 0 ? split->files[0] : NULL;
    const bool is_map = assignment->phase == MR_MAP;
    *out = (mr_task_program){0};
    if (!commands) return false;
    const mr_command *command = commands->reduce;
    if (is_map) command = mr_commands_mapper(commands, file ? file->input : 0);
    if (!command) return false;

    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, assignment, &progress);
    out->line = shell_line(command);
    const mr_role role = is_map ? MR_MAPPER : MR_REDUCER;
    mr_error ignored; /* A command that needs the folder will say so. */
    mr_output_folder_open(&out->output_folder, &account, role, true, &ignored);
    out->variables =
        mr_command_environment(commands, &account, role, file, out->output_folder.path);
    if (file) out->argument = mr_input_path_on_disk(file);
    if (*commands->folder) out->folder = commands->folder;
    mr_account_close(&account);
    return true;
}

void mr_task_program_free(mr_task_program *program) {
    mr_output_folder_close(&program->output_folder);
    free(program->line);
    mr_strings_free(program->variables.items, program->variables.count);
}

typedef struct {
    mr_sink sink;
    mr_buffer *out;
} line_keeper;

static mr_status keep_line(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_buffer *out = ((line_keeper *)sink)->out;
    mr_buffer_append(out, key);
    if (value.data) {
        mr_buffer_append(out, mr_str("\t"));
        mr_buffer_append(out, value);
    }
    mr_buffer_append(out, mr_str("\n"));
    return MR_OK;
}

mr_status mr_reduce_program_run(const mr_job *job, mr_bytes input, mr_buffer *out, mr_error *err) {
    assert(job->commands && job->commands->reduce);
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    assignment.phase = MR_REDUCE;
    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, &assignment, &progress);
    mr_command_log log = {.account = &account};
    line_keeper keeper = {.sink = {.put = keep_line}, .out = out};
    mr_filter filter = mr_filter_new(job->commands, job->commands->reduce, MR_REDUCER, &log,
                                     (mr_emit_target){.sink = &keeper.sink});
    mr_status status = mr_filter_write(&filter, input, &account.error);
    if (status == MR_OK) status = mr_filter_finish(&filter, &account.error);
    if (status != MR_OK) *err = account.error;
    mr_filter_free(&filter);
    mr_file_close(&log.file);
    mr_account_close(&account);
    return status;
}
