/* Writes man pages from the tables of commands and options. Only the build runs it.
 *
 *   write_manual DATE <TEMPLATE
 *
 * The current folder gets millrace-COMMAND.1 for each command, and millrace.1, which is the
 * template with its lines @commands, @run, @options and @examples filled in. */
#include "base/memory.h"
#include "cli/commands.h"
#include "compat/streaming.h"

#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static void begin_page(const char *path) {
    if (!freopen(path, "w", stdout)) err(EXIT_FAILURE, "%s", path);
}

static void end_page(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) err(EXIT_FAILURE, "write a page");
}

/* Escapes what roff would obey, or would print as a character that no shell accepts. */
static void put_span(const char *text, size_t length) {
    static const char *const ESCAPES[256] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};
    if (*text == '.') fputs("\\&", stdout);
    for (size_t i = 0; i < length; i++) {
        const char *escape = ESCAPES[(unsigned char)text[i]];
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[i]);
    }
}

static void put(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    put_span(text, strlen(text));
    fputs(after, stdout);
}

/* Text that was laid out for a terminal. Indented lines keep their shape, and the rest is filled.
 */
static void put_text(const char *text) {
    bool in_block = false, is_first = true;
    for (size_t length; *text; text += length + (text[length] == '\n'), is_first = false) {
        length = strcspn(text, "\n");
        if (length == 0) continue;
        bool is_indented = *text == ' ';
        if (in_block && !is_indented) puts(".EE");
        if (!is_first && (in_block != is_indented || text[-2] == '\n')) puts(".PP");
        if (!in_block && is_indented) puts(".EX");
        in_block = is_indented;
        put_span(text, length);
        putchar('\n');
    }
    if (in_block) puts(".EE");
}

static void put_options(mr_command_id command) {
    MR_FOR_EACH_OPTION(spec, command) {
        if (!spec->help) continue;
        puts(".TP");
        if (spec->letter) printf("\\fB\\-%c\\fR, ", spec->letter);
        put("\\fB\\-\\-", spec->name, "\\fR");
        if (spec->value_name) put(" \\fI", spec->value_name, "\\fR");
        char *help = mr_option_help(spec);
        put("\n", help, "\n");
        free(help);
    }
}

static void put_commands(void) {
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++) {
        put(".TP\n.BR millrace\\-", command->name, " (1)\n");
        put("", command->summary, "\n");
    }
}

static void put_sections(const mr_cli_command *command) {
    put(".SH SYNOPSIS\n.nf\nmillrace ", command->name, " ");
    char *forms = mr_strdup(command->usage);
    for (char *form = strtok(forms, "\n"); form; form = strtok(NULL, "\n"))
        put("", form + strspn(form, " "), "\n");
    free(forms);
    puts(".fi\n.SH DESCRIPTION");
    put_text(command->details);
    puts(".SH OPTIONS");
    put_options(command->id);
    if (!command->examples) return;
    puts(".SH EXAMPLES");
    put_text(command->examples);
}

static void put_streaming_sections(void) {
    const char *usage = mr_streaming_help + strlen("Usage: "), *rest = strstr(usage, "\n\n");
    puts(".SH SYNOPSIS");
    put_span(usage, (size_t)(rest - usage));
    puts("\n.SH DESCRIPTION");
    put_text(rest + 2);
}

static void write_command_page(const mr_cli_command *command, const char *date) {
    char *path = mr_sprintf("millrace-%s.1", command->name);
    begin_page(path);
    free(path);
    fputs(".TH MILLRACE\\-", stdout);
    for (const char *at = command->name; *at; at++) putchar(toupper(*at));
    printf(" 1 %s \"millrace " MR_VERSION "\"\n.nh\n.ad l\n", date);
    put(".SH NAME\nmillrace\\-", command->name, " \\- ");
    put("", command->summary, "\n");
    if (command->usage)
        put_sections(command);
    else
        put_streaming_sections();
    puts(".SH SEE ALSO\n.BR millrace (1)");
    end_page();
}

static void write_main_page(void) {
    begin_page("millrace.1");
    for (char line[BUFSIZ]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "@commands\n") == 0)
            put_commands();
        else if (strcmp(line, "@run\n") == 0)
            put_text(mr_find_command("run")->details);
        else if (strcmp(line, "@options\n") == 0)
            put_options(MR_COMMAND_RUN);
        else if (strcmp(line, "@examples\n") == 0)
            put_text(mr_find_command("run")->examples);
        else
            fputs(line, stdout);
    }
    end_page();
}

int main(int argc, char **argv) {
    if (argc != 2) errx(EXIT_FAILURE, "usage: write_manual DATE <TEMPLATE");
    write_main_page();
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        write_command_page(command, argv[1]);
    return EXIT_SUCCESS;
}
