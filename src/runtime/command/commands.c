#include "runtime/command/commands.h"

#include "base/log.h"
#include "base/memory.h"
#include "format/format.h"
#include "job/lines.h"
#include "job/output_names.h"
#include "runtime/command/diagnose.h"
#include "runtime/command/fold_columns.h"
#include "runtime/command/row_keys.h"
#include "shuffle/grouping.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static mr_status parse_folds(const char *text, mr_commands *commands, mr_error *err) {
    static const char *const NAMES[] = {[MR_FOLD_SUM] = "sum",
                                        [MR_FOLD_COUNT] = "count",
                                        [MR_FOLD_MIN] = "min",
                                        [MR_FOLD_MAX] = "max"};
    for (const char *at = text; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        mr_bytes name = {at, strcspn(at, ",")};
        uint32_t fold = MR_FOLD_MAX;
        while (fold > MR_FOLD_NONE && !mr_bytes_equal(name, mr_str(NAMES[fold]))) fold--;
        if (!fold)
            return mr_error_set(err, MR_USAGE, "--fold: %s is not sum, count, min or max",
                                mr_quote(name).text);
        if (commands->n_folds == MR_MAX_FOLDS)
            return mr_error_set(err, MR_USAGE, "--fold takes at most %d columns", MR_MAX_FOLDS);
        commands->folds[commands->n_folds++] = fold;
    }
    return MR_OK;
}

static mr_command shell_command(const char *text, mr_line_syntax *syntax) {
    mr_command command = MR__COMMAND__INIT;
    command.text = (char *)text;
    command.input_separator = syntax->separator;
    command.output = syntax;
    return command;
}

/* A line's key runs to the last field that groups or sorts it. */
static mr_status count_key_fields(const mr_command_options *options, uint32_t *out, mr_error *err) {
    mr_key_fields *order;
    mr_grouping grouping = {.group_fields = options->group_by, .sort_by = options->sort_by};
    if (mr_grouping_order(grouping, &order, err) != MR_OK) return mr_wrap(err, "--sort-by");
    *out = mr_order_last_field(order);
    mr_message_free(order);
    return MR_OK;
}

/* The options' sort_by has only numbers, the last of which stand for `sort_titles`. */
static mr_status make_commands(const mr_command_options *options, mr_strings sort_titles,
                               mr_commands **out, mr_error *err) {
    if (sort_titles.count > 0 && (options->mapper_count > 0 || options->fold || options->combine))
        return mr_error_set(err, MR_USAGE,
                            "--sort-by: with --map, --combine or --fold, give the number of a "
                            "field, as in 2n,3r, and not %s",
                            mr_quote(mr_str(sort_titles.items[0])).text);
    mr_line_syntax syntax = mr_tabbed_lines();
    MR_TRY(count_key_fields(options, &syntax.key_fields, err));
    const char *first_mapper = options->mapper_count > 0 ? options->mappers[0] : NULL;
    mr_command map = shell_command(first_mapper, &syntax),
               combine = shell_command(options->combine, &syntax),
               reduce = shell_command(options->reduce, &syntax);
    uint32_t folds[MR_MAX_FOLDS], statuses[UINT8_MAX];
    mr_commands commands = MR__COMMANDS__INIT;
    commands.map = first_mapper ? &map : NULL;
    commands.combine = options->combine ? &combine : NULL;
    commands.reduce = options->reduce ? &reduce : NULL;
    commands.input = &syntax;
    commands.shares_mapper = options->packs_files;
    commands.group_fields = options->group_by;
    if (options->sort_by) commands.sort_by = (char *)options->sort_by;
    commands.sort_titles = sort_titles.items;
    commands.n_sort_titles = sort_titles.count;
    commands.folds = folds;
    commands.ok_statuses = statuses;
    MR_TRY(parse_folds(options->fold, &commands, err));
    for (uint32_t status = 1; options->ok_statuses && status <= UINT8_MAX; status++)
        if (options->ok_statuses[status]) statuses[commands.n_ok_statuses++] = status;
    for (size_t i = 1; i < options->mapper_count; i++) {
        mr_command later = shell_command(options->mappers[i], &syntax);
        MR_PUSH(commands.later_maps, commands.n_later_maps, mr_message_copy(&later));
    }
    *out = mr_message_copy(&commands);
    mr_messages_free(commands.later_maps, commands.n_later_maps);
    return MR_OK;
}

mr_status mr_commands_from_options(const mr_command_options *options, mr_commands **out,
                                   mr_error *err) {
    mr_strings titles = {0};
    char *sort_by = mr_number_sort_titles(options->sort_by, options->group_by, &titles);
    mr_command_options numbered = *options;
    numbered.sort_by = sort_by;
    const mr_status status = make_commands(&numbered, titles, out, err);
    mr_strings_free(titles.items, titles.count);
    free(sort_by);
    return status;
}

mr_command *mr_commands_mapper(const mr_commands *commands, uint32_t input) {
    if (!commands) return NULL;
    bool is_later = input > 0 && input <= commands->n_later_maps;
    return is_later ? commands->later_maps[input - 1] : commands->map;
}

mr_command_list mr_commands_list(const mr_commands *commands) {
    mr_command_list list = {0};
    if (!commands) return list;
    if (commands->map) MR_PUSH(list.items, list.count, commands->map);
    for (size_t i = 0; i < commands->n_later_maps; i++)
        MR_PUSH(list.items, list.count, commands->later_maps[i]);
    if (commands->combine) MR_PUSH(list.items, list.count, commands->combine);
    if (commands->reduce) MR_PUSH(list.items, list.count, commands->reduce);
    return list;
}

mr_status mr_commands_check_programs(const mr_commands *commands, mr_error *err) {
    mr_command_list list = mr_commands_list(commands);
    mr_status status = MR_OK;
    for (size_t i = 0; i < list.count && status == MR_OK; i++)
        status = mr_diagnose_command(list.items[i], "", false, err);
    free(list.items);
    return status;
}

/* As it was declared, or in capitals. */
static bool has_variable(const mr_job *job, mr_bytes name) {
    if (mr_bytes_equal(name, mr_str("DIR"))) return true;
    bool has_lower_case = false;
    for (size_t i = 0; i < name.size; i++) has_lower_case |= islower((unsigned char)name.data[i]);
    for (size_t i = 0; i < job->n_named_outputs; i++) {
        const char *declared = job->named_outputs[i];
        if (strlen(declared) == name.size &&
            (has_lower_case ? strncmp : strncasecmp)(declared, name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* Told to write to a variable that is not set, some programs write nowhere and succeed. */
static mr_status check_outputs(const mr_job *job, const mr_command *command, mr_error *err) {
    for (const char *at = command->text; (at = strstr(at, MR_OUTPUT_VARIABLE));) {
        if (command == job->commands->combine)
            return mr_error_set(err, MR_USAGE,
                                "--combine runs any number of times, so it cannot write to a named "
                                "output");
        const char *start = at += strlen(MR_OUTPUT_VARIABLE);
        while (isalnum((unsigned char)*at) || *at == '_') at++;
        if (at > start && !has_variable(job, mr_bytes_between(start, at)))
            return mr_output_name_refuse(job, mr_bytes_between(start, at), "--named-output",
                                         MR_USAGE, err);
    }
    return MR_OK;
}

bool mr_commands_can_pack(const mr_job *job) {
    if (!job->commands || !job->commands->map || job->commands->mapper_wants_path) return false;
    for (size_t i = 0; i < job->n_input_shapes; i++)
        if (job->input_shapes[i]->title_row.len > 0) return false;
    return !job->format->header && !mr_format_is_per_file(job->format);
}

bool mr_commands_pack(const mr_job *job) {
    return mr_commands_can_pack(job) && job->commands->shares_mapper;
}

mr_status mr_commands_check_outputs(const mr_job *job, mr_error *err) {
    mr_command_list list = mr_commands_list(job->commands);
    mr_status status = MR_OK;
    for (size_t i = 0; i < list.count && status == MR_OK; i++)
        status = check_outputs(job, list.items[i], err);
    free(list.items);
    return status;
}
