#include "runtime/command/environment.h"

#include "base/folder.h"
#include "format/snapshot.h"
#include "job/output_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define SET(variables, ...) MR_PUSH((variables)->items, (variables)->count, mr_sprintf(__VA_ARGS__))

static void set_parameter(mr_strings *variables, const char *param) {
    SET(variables, "MILLRACE_PARAM_%s", param);
    for (char *at = variables->items[variables->count - 1]; *at != '='; at++)
        if (!isalnum((unsigned char)*at)) *at = '_';
}

/* Each has a variable as it was declared, and one in capitals. */
static void set_named_outputs(mr_strings *variables, const mr_account *account) {
    const mr_job *job = account->job;
    for (size_t i = 0; i < job->n_named_outputs; i++) {
        char *path =
            account->named ? account->named->path(account->named, i) : mr_strdup("/dev/null");
        SET(variables, MR_OUTPUT_VARIABLE "%s=%s", job->named_outputs[i], path);
        SET(variables, MR_OUTPUT_VARIABLE "%s=%s", job->named_outputs[i], path);
        for (char *at = variables->items[variables->count - 1]; *at != '='; at++)
            *at = (char)toupper((unsigned char)*at);
        free(path);
    }
}

static bool has_output_called_dir(const mr_job *job) {
    for (size_t i = 0; i < job->n_named_outputs; i++)
        if (strcasecmp(job->named_outputs[i], "DIR") == 0) return true;
    return false;
}

static void append_absolute(mr_buffer *out, const mr_job *job, const char *path) {
    char *absolute = mr_path_from(job->working_folder, path);
    mr_buffer_printf(out, "%s", absolute);
    free(absolute);
}

static void append_variable(mr_buffer *out, mr_bytes name) {
    char *text = mr_strndup(name.data, name.size);
    const char *value = getenv(text);
    if (value) mr_buffer_printf(out, "%s", value);
    free(text);
}

/* Appends what {name} stands for: see Commands.map_variables. Returns false if it has no value. */
static bool append_fact(mr_buffer *out, mr_bytes name, const mr_account *account,
                        const char *output_folder, const mr_input_file *input) {
    const mr_assignment *assignment = account->assignment;
    const mr_split *split = assignment->split;
    if (!input && split && split->n_files > 0) input = split->files[0];
    const bool has_input = input && split;
    if (mr_bytes_equal(name, mr_str("task"))) {
        mr_buffer_printf(out, "%u", assignment->task);
    } else if (mr_bytes_equal(name, mr_str("task6"))) {
        mr_buffer_printf(out, "%06u", assignment->task);
    } else if (mr_bytes_equal(name, mr_str("tries"))) {
        mr_buffer_printf(out, "%u", assignment->tries);
    } else if (mr_bytes_equal(name, mr_str("partitions"))) {
        mr_buffer_printf(out, "%u", account->job->partitions);
    } else if (mr_bytes_equal(name, mr_str("maps"))) {
        mr_buffer_printf(out, "%u", account->job->last_map + 1);
    } else if (mr_bytes_equal(name, mr_str("output"))) {
        mr_buffer_printf(out, "%s", output_folder);
    } else if (mr_bytes_equal(name, mr_str("folder"))) {
        append_absolute(out, account->job, account->job->commands->folder);
    } else if (mr_bytes_equal(name, mr_str("brace"))) {
        mr_buffer_printf(out, "{");
    } else if (mr_bytes_start_with(name, mr_str("$"))) {
        append_variable(out, mr_bytes_after(name, 1));
    } else if (has_input && mr_bytes_equal(name, mr_str("offset"))) {
        mr_buffer_printf(out, "%" PRIu64, split->offset);
    } else if (has_input && mr_bytes_equal(name, mr_str("length"))) {
        mr_buffer_printf(out, "%" PRIu64, MR_MIN(split->length, input->size));
    } else if (has_input && mr_bytes_equal(name, mr_str("path"))) {
        append_absolute(out, account->job, input->name);
    } else {
        return false;
    }
    return true;
}

static void set_from_template(mr_strings *variables, const char *text, const mr_account *account,
                              const char *output_folder, const mr_input_file *input) {
    mr_buffer start = {0};
    bool is_known = true;
    for (const char *open, *close;
         is_known && (open = strchr(text, '{')) && (close = strchr(open, '}')); text = close + 1) {
        mr_buffer_printf(&start, "%.*s", (int)(open - text), text);
        is_known =
            append_fact(&start, mr_bytes_between(open + 1, close), account, output_folder, input);
    }
    if (is_known) SET(variables, "%s%s", start.data ? start.data : "", text);
    mr_buffer_free(&start);
}

const char *mr_role_name(mr_role role) {
    static const char *const NAMES[] = {
        [MR_MAPPER] = "map", [MR_COMBINER] = "combine", [MR_REDUCER] = "reduce"};
    return NAMES[role];
}

mr_strings mr_command_environment(const mr_commands *commands, const mr_account *account,
                                  mr_role role, const mr_input_file *input,
                                  const char *output_folder) {
    const mr_job *job = account->job;
    mr_strings variables = {0};
    SET(&variables, "MILLRACE_PHASE=%s", mr_role_name(role));
    SET(&variables, "MILLRACE_TASK=%u", account->assignment->task);
    SET(&variables, "MILLRACE_ATTEMPT=%u", account->assignment->tries + 1);
    SET(&variables, "MILLRACE_SLOT=%u", account->slot);
    if (!has_output_called_dir(job)) SET(&variables, MR_OUTPUT_DIR_VARIABLE "=%s", output_folder);
    if (input) /* An earlier step's part has a name that is no path. */
        SET(&variables, "MILLRACE_INPUT=%s",
            input->from_step ? mr_input_path_on_disk(input) : input->name);
    else
        SET(&variables, "MILLRACE_INPUT");
    for (size_t i = 0; i < job->n_params; i++) set_parameter(&variables, job->params[i]);
    for (size_t i = 0; i < commands->n_environment; i++)
        SET(&variables, "%s", commands->environment[i]);
    mr_strings templates = {commands->map_variables, commands->n_map_variables};
    if (role == MR_REDUCER)
        templates = (mr_strings){commands->reduce_variables, commands->n_reduce_variables};
    for (size_t i = 0; i < templates.count; i++)
        set_from_template(&variables, templates.items[i], account, output_folder, input);
    if (role != MR_COMBINER) set_named_outputs(&variables, account);
    return variables;
}
