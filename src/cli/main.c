#include "base/log.h"
#include "cli/commands.h"
#include "compat/streaming.h"
#include "engine/program.h"
#include "engine/spark_task.h"
#include "task/app.h"

static void print_overview(FILE *out) {
    fputs("millrace runs MapReduce jobs.\n\nUsage: millrace COMMAND [ARGUMENTS]\n\nCommands:\n",
          out);
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        fprintf(out, "  %-13s%s\n", command->name, command->summary);
    fputs("\nExamples:\n  millrace run wc books/\n  millrace run --help\n", out);
}

static void print_help(const mr_cli_command *command) {
    printf("Usage: millrace %s %s\n\n%s\nOptions:\n", command->name, command->usage,
           command->details);
    mr_options_describe(command->id, stdout);
    if (command->examples) printf("\nExamples:\n%s", command->examples);
}

static mr_status run_command(const mr_cli_command *command, int argc, char **argv, mr_error *err) {
    mr_arguments arguments;
    mr_status status = mr_arguments_parse(command->id, argc, argv, &arguments, err);
    if (status == MR_OK && arguments.help)
        print_help(command);
    else if (status == MR_OK)
        status = command->run(&arguments, err);
    mr_arguments_free(&arguments);
    return status;
}

static mr_status dispatch(int argc, char **argv, mr_error *err) {
    if (argc < 2) {
        print_overview(stderr);
        return mr_error_set(err, MR_USAGE, "give a command");
    }
    const char *name = argv[1];
    if (strcmp(name, "streaming") == 0)
        return mr_streaming_run(argc, argv, err); /* It has its own syntax. */
    if (strcmp(name, "spark-task") == 0) return mr_spark_task_run(argc - 2, argv + 2, err);
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        if (strcmp(command->name, name) == 0) return run_command(command, argc, argv, err);
    if (strcmp(name, "--version") == 0)
        puts("millrace " MR_VERSION);
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_overview(stdout);
    else if (mr_find_builtin(name))
        return mr_error_set(err, MR_USAGE, "%s is an app, not a command; try millrace run %s", name,
                            name);
    else
        return mr_error_set(err, MR_USAGE, "there is no command %s; see millrace --help",
                            mr_quote(mr_str(name)).text);
    return MR_OK;
}

int main(int argc, char **argv) {
    return mr_program_run(dispatch, argc, argv);
}
