#include "tools/debugger.h"

#include "base/child.h"
#include "base/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only the line is required. */
typedef struct {
    mr_buffer line;
    const char *argument; /* For $1. */
    const char *input, *folder;
    mr_strings variables;
} invocation;

/* Frees the line and the variables. */
static mr_status run_in_foreground(invocation *call, const mr_file *output, mr_error *err) {
    pid_t pid = fork();
    if (pid == 0) {
        for (size_t i = 0; i < call->variables.count; i++) putenv(call->variables.items[i]);
        signal(SIGPIPE, SIG_DFL);
        if ((!call->input || freopen(call->input, "r", stdin)) &&
            dup2(output->fd, STDOUT_FILENO) >= 0 && (!call->folder || chdir(call->folder) == 0))
            execvp("bash", mr_shell(call->line.data, call->argument).argv);
        _exit(EXIT_FAILURE);
    }
    mr_status status = pid < 0 ? mr_error_errno(err, "start a process") : MR_OK;
    mr_strings_free(call->variables.items, call->variables.count);
    mr_buffer_free(&call->line);
    MR_TRY(status);
    signal(SIGINT, SIG_IGN); /* Ctrl-C is the debugger's. */
    int wait_status = mr_wait(pid);
    if (wait_status == 0) return MR_OK;
    return mr_error_set(err, MR_FAILED, "the debugger %s", mr_describe_exit(wait_status).text);
}

/* gdb reads its commands from standard input, so it must redirect the program's itself. */
static void append_debugger(mr_buffer *line, const char *debugger) {
    size_t length = strcspn(debugger, " \t");
    char *program = mr_strndup(debugger, length);
    mr_buffer_printf(line, "%s ", program);
    if (mr_has_suffix(program, "gdb") && !strstr(debugger, "MILLRACE_TASK_INPUT")) {
        mr_buffer_printf(line, "-iex ");
        mr_buffer_append_word(
            line, "set exec-wrapper bash -c 'exec \"$@\" <\"$MILLRACE_TASK_INPUT\"' bash");
    }
    mr_buffer_printf(line, "%s ", debugger + length);
    free(program);
}

mr_status mr_debug_program(const mr_replay *asked, const mr_task_program *program,
                           const char *input, const mr_file *output, mr_error *err) {
    invocation call = {.argument = program->argument, .folder = program->folder};
    for (size_t i = 0; i < program->variables.count; i++)
        MR_PUSH(call.variables.items, call.variables.count, mr_strdup(program->variables.items[i]));
    MR_PUSH(call.variables.items, call.variables.count,
            mr_sprintf("MILLRACE_TASK_INPUT=%s", input));
    append_debugger(&call.line, asked->debugger);
    if (!strstr(call.line.data, "MILLRACE_TASK_INPUT")) call.input = input;
    mr_buffer_printf(&call.line, "%s", program->line);
    return run_in_foreground(&call, output, err);
}

mr_status mr_debug_app(const mr_replay *asked, const mr_file *output, mr_error *err) {
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) return mr_error_errno(err, "find this program's path");
    invocation call = {0};
    mr_buffer_printf(&call.line, "%s ", asked->debugger);
    mr_buffer_append_word(&call.line, program);
    mr_buffer_printf(&call.line, " task ");
    mr_buffer_append_word(&call.line, asked->folder);
    mr_buffer_printf(&call.line, " %s %" PRIu64, mr_phase_name(asked->phase), asked->task);
    if (asked->step > 0) mr_buffer_printf(&call.line, " --step %u", asked->step);
    free(program);
    return run_in_foreground(&call, output, err);
}
