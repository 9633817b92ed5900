#include "cli/help.h"

#include "compat/streaming.h"

void mr_print_overview(FILE *out) {
    fputs("millrace runs MapReduce jobs.\n\nUsage: millrace COMMAND [ARGUMENTS]\n\nCommands:\n",
          out);
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        fprintf(out, "  %-13s%s\n", command->name, command->summary);
    fputs("\nExamples:\n  millrace run wc books/\n  millrace help run\n", out);
}

static void print_options(mr_command_id command, FILE *out) {
    enum { HELP_COLUMN = 29 };
    MR_FOR_EACH_OPTION(spec, command) {
        if (!spec->help) continue;
        int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", spec->name, spec->value_name ? spec->value_name : "");
        fprintf(out, "%*s%s\n", MR_MAX(HELP_COLUMN - width, 1), "", spec->help);
    }
}

void mr_print_help(const mr_cli_command *command, FILE *out) {
    if (!command->usage) {
        fputs(mr_streaming_help, out);
        return;
    }
    fprintf(out, "Usage: millrace %s %s\n\n%s\nOptions:\n", command->name, command->usage,
            command->details);
    print_options(command->id, out);
    if (command->examples) fprintf(out, "\nExamples:\n%s", command->examples);
}
