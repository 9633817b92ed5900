#include "base/log.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cluster/spark/task.h"
#include "compat/partitioners.h"
#include "compat/streaming.h"
#include "runtime/builtins.h"
#include "session/program.h"
#include "shuffle/aggregate/statistics.h"

static mr_status run_command(const mr_cli_command *command, int argc, char **argv, mr_error *err) {
    mr_arguments arguments;
    mr_status status = mr_arguments_parse(command->id, argc, argv, &arguments, err);
    if (status == MR_OK && arguments.help)
        mr_print_help(command, stdout);
    else if (status == MR_OK)
        status = command->run(&arguments, err);
    mr_arguments_free(&arguments);
    return status;
}

static mr_status refuse_command(const char *name, mr_error *err) {
    if (mr_find_builtin(name))
        return mr_error_set(err, MR_USAGE, "%s is an app, not a command; try millrace run %s", name,
                            name);
    return mr_error_set(err, MR_USAGE, "there is no command %s; see millrace --help",
                        mr_quote(mr_str(name)).text);
}

static mr_status help_with(const char *name, mr_error *err) {
    const mr_cli_command *command = name ? mr_find_command(name) : NULL;
    if (command)
        mr_print_help(command, stdout);
    else if (!name || *name == '-' || strcmp(name, "help") == 0)
        mr_print_overview(stdout);
    else
        return refuse_command(name, err);
    return MR_OK;
}

/* For the Python package, which checks a name as soon as it is given one. */
static void list_statistics(void) {
    for (size_t i = 0; mr_statistic_name(i); i++) puts(mr_statistic_name(i));
}

static mr_status dispatch(int argc, char **argv, mr_error *err) {
    if (argc < 2) {
        mr_print_overview(stderr);
        return mr_error_set(err, MR_USAGE, "give a command");
    }
    const char *name = argv[1];
    if (strcmp(name, "streaming") == 0)
        return mr_streaming_run(argc, argv, err); /* It has its own syntax. */
    if (strcmp(name, "spark-task") == 0) return mr_spark_task_run(argc - 2, argv + 2, err);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return help_with(argv[2], err);
    const mr_cli_command *command = mr_find_command(name);
    if (command) return run_command(command, argc, argv, err);
    if (strcmp(name, "--version") == 0)
        puts("millrace " MR_VERSION);
    else if (strcmp(name, "list-options") == 0)
        mr_list_options(MR_COMMAND_RUN, stdout);
    else if (strcmp(name, "list-statistics") == 0)
        list_statistics();
    else if (strcmp(name, "shell-complete") == 0 && argc > 2)
        mr_complete(argv + 2, (size_t)argc - 2);
    else
        return refuse_command(name, err);
    return MR_OK;
}

int main(int argc, char **argv) {
    mr_compat_supply_partitioners();
    return mr_program_run(dispatch, argc, argv);
}
