#include "cli/help.h"

#include "compat/streaming.h"

#include <stdlib.h>

enum { HELP_COLUMN = 29, LINE_WIDTH = 88 };

void mr_print_overview(FILE *out) {
    fputs("millrace runs MapReduce jobs.\n\nUsage: millrace COMMAND [ARGUMENTS]\n\nCommands:\n",
          out);
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        fprintf(out, "  %-13s%s\n", command->name, command->summary);
    fputs("\nExamples:\n  millrace run wc books/\n  millrace help run\n", out);
}

/* Prints words from HELP_COLUMN on, after `column` characters that are already on the line. */
static void print_wrapped(char *text, int column, FILE *out) {
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) {
        if (column + 1 + (int)strlen(word) > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%s", MR_MAX(HELP_COLUMN - column, 1), "", word);
    }
    fputc('\n', out);
}

static void print_options(mr_command_id command, FILE *out) {
    MR_FOR_EACH_OPTION(spec, command) {
        if (!spec->help) continue;
        int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", spec->name, spec->value_name ? spec->value_name : "");
        char *help = mr_option_help(spec);
        print_wrapped(help, width, out);
        free(help);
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
