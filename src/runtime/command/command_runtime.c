#include "runtime/command/command_runtime.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "runtime/command/bisect.h"
#include "runtime/command/commands.h"
#include "runtime/command/fold_columns.h"
#include "runtime/command/line_app.h"
#include "runtime/command/mapper_titles.h"
#include "runtime/command/name.h"
#include "shuffle/grouping.h"

#include <stdlib.h>

/* A sample's mapper has this long from its first output, however long it takes to start. */
enum { MAX_SAMPLING_MS = 10000 };

/* What one attempt uses. A filter's command is NULL if the attempt has no use for it. */
typedef struct {
    mr_account *account;
    mr_reader *reader; /* NULL before the first range. */
    mr_command_log log;
    mr_column_sink *columns; /* NULL unless it folds by columns. */
    mr_mapper mapper;
    mr_filter combiner, reducer;
} attempt_state;

typedef struct {
    mr_runtime runtime;
    const mr_job *job;
    mr_commands commands;
    mr_runtime *app;
    mr_command cat; /* For mr_command_runtime_echo. */
    mr_line_syntax whole_lines;
    attempt_state attempt;
} command_runtime;

static command_runtime *self_of(mr_runtime *runtime) {
    return (command_runtime *)runtime;
}

/* NULL if the app maps. */
static mr_mapper *mapper_of(command_runtime *self) {
    return self->attempt.mapper.filter.command ? &self->attempt.mapper : NULL;
}

/* A sample need only be roughly right, so it shares a run unless a script may want its path. */
static bool shares_samples(const mr_job *job) {
    const mr_commands *commands = job->commands;
    return mr_commands_can_pack(job) &&
           (commands->shares_mapper || (!commands->mapper_has_files && !*commands->folder));
}

/* Returns where the app's own output goes. */
static mr_emit_target start_map(command_runtime *self, mr_emit_target to) {
    const mr_commands *commands = &self->commands;
    attempt_state *attempt = &self->attempt;
    const mr_account *account = attempt->account;
    if (commands->n_folds > 0 && to.memory.size > 0) {
        attempt->columns = mr_column_sink_new(attempt->account, to);
        to = mr_column_sink_target(attempt->columns);
    }
    mr_mapper *mapper = &attempt->mapper;
    mapper->filter = mr_filter_new(commands, mr_commands_mapper(commands, account->input),
                                   MR_MAPPER, &attempt->log, to);
    mapper->is_shared = mr_commands_pack(account->job);
    if (account->input < account->job->n_mapper_titles)
        mapper->filter.titles = mr_from_binary(account->job->mapper_titles[account->input]);
    if (account->is_sample) {
        mapper->is_shared = shares_samples(account->job);
        mapper->filter.trial_deadline_ms = INT64_MAX;
        mapper->filter.printing_ms_left = MAX_SAMPLING_MS;
    }
    attempt->combiner =
        mr_filter_new(commands, commands->combine, MR_COMBINER, &attempt->log, (mr_emit_target){0});
    return to;
}

/* Returns where the app's own output goes. */
static mr_emit_target start_reduce(command_runtime *self, mr_emit_target to) {
    attempt_state *attempt = &self->attempt;
    attempt->reducer =
        mr_filter_new(&self->commands, self->commands.reduce, MR_REDUCER, &attempt->log, to);
    if (!self->commands.reduce) return to;
    return (mr_emit_target){.sink = &attempt->reducer.sink, .memory = to.memory};
}

static mr_status start(mr_runtime *runtime, mr_account *account, mr_emit_target to) {
    command_runtime *self = self_of(runtime);
    self->attempt = (attempt_state){.account = account, .log = {.account = account}};
    to = account->assignment->phase == MR_MAP ? start_map(self, to) : start_reduce(self, to);
    return self->app->ops->start(self->app, account, to);
}

static mr_status finish(mr_runtime *runtime) {
    command_runtime *self = self_of(runtime);
    attempt_state *attempt = &self->attempt;
    mr_status status = self->app->ops->finish(self->app);
    if (status == MR_OK && attempt->columns) status = mr_column_sink_flush(attempt->columns);
    if (status == MR_OK) status = mr_filter_finish(&attempt->reducer, &attempt->account->error);
    mr_mapper_free(&attempt->mapper);
    mr_filter_free(&attempt->combiner);
    mr_filter_free(&attempt->reducer);
    mr_column_sink_free(attempt->columns);
    mr_file_close(&attempt->log.file);
    return status;
}

/* A sample goes on after a failure, and must then have a new run of the command. */
static mr_status after_mapping(mr_mapper *mapper, mr_status status) {
    if (status != MR_OK && mapper->filter.account->is_sample) mr_filter_free(&mapper->filter);
    return status;
}

static mr_status begin_range(mr_runtime *runtime, mr_reader *reader) {
    command_runtime *self = self_of(runtime);
    mr_mapper *mapper = mapper_of(self);
    self->attempt.reader = reader;
    if (!mapper) return self->app->ops->begin_range(self->app, reader);
    return after_mapping(mapper, mr_mapper_begin_range(mapper, reader));
}

/* Whether a command reads the input's records as they are. */
static bool pipes_input(const mr_commands *commands) {
    return commands->map || commands->combine || commands->reduce;
}

/* An earlier step's records may hold any bytes, but a command cuts its text at line ends,
 * unless that is in a format that it knows to span lines. */
static mr_status check_line_ends(attempt_state *attempt, mr_chunk chunk) {
    mr_reader *reader = attempt->reader;
    mr_chunk record;
    if (mr_format_quotes_fields(&reader->file_format) ||
        !mr_text_format_of(&reader->file_format)->is_lines)
        return MR_OK;
    if (!mr_chunk_find_line_end(&reader->file_format, chunk, &record)) return MR_OK;
    const bool is_newline = mr_bytes_equal(mr_record_ending(&reader->file_format), mr_str("\n"));
    const mr_quoted quoted = mr_quote(record.bytes);
    char *where = mr_reader_locate(reader, record.offset);
    mr_error_set(&attempt->account->error, MR_BAD_INPUT,
                 "%s: the record %s holds %s, so a command would read it as several records\n"
                 "  escape or remove that in the step before, or read the records with an app",
                 where, quoted.text, is_newline ? "a newline" : "its own line end");
    free(where);
    return MR_BAD_INPUT;
}

static mr_status map(mr_runtime *runtime, mr_chunk chunk) {
    command_runtime *self = self_of(runtime);
    mr_mapper *mapper = mapper_of(self);
    if (pipes_input(&self->commands)) MR_TRY(check_line_ends(&self->attempt, chunk));
    if (!mapper) return self->app->ops->map(self->app, chunk);
    return after_mapping(mapper, mr_mapper_map(mapper, chunk));
}

static mr_status end_range(mr_runtime *runtime) {
    command_runtime *self = self_of(runtime);
    mr_mapper *mapper = mapper_of(self);
    if (!mapper) return self->app->ops->end_range(self->app);
    return after_mapping(mapper, mr_mapper_end_range(mapper));
}

static mr_status end_input(mr_runtime *runtime) {
    command_runtime *self = self_of(runtime);
    mr_mapper *mapper = mapper_of(self);
    if (!mapper) return self->app->ops->end_input(self->app);
    return after_mapping(mapper, mr_mapper_finish(mapper));
}

static void find_bad_record(mr_runtime *runtime) {
    command_runtime *self = self_of(runtime);
    mr_account *account = self->attempt.account;
    mr_mapper *mapper = mapper_of(self);
    if (!mapper) {
        self->app->ops->find_bad_record(self->app);
        return;
    }
    if (mapper->filter.fate == 0) return;
    if (mapper->reader->kind->is_per_file) {
        account->progress->callback = MR_IN_MAP;
        account->progress->offset = 0;
        account->progress->blames_machine = mr_filter_blames_machine(
            &mapper->filter, mr_buffer_bytes(&mapper->filter.child.tail), mr_str(""));
    } else if (account->assignment->last_try || mr_skips_has_room(&account->skips)) {
        mr_bisect(mapper);
    }
}

static mr_status combine(mr_runtime *runtime, mr_groups *groups, mr_sink *out) {
    command_runtime *self = self_of(runtime);
    if (!self->commands.combine) return self->app->ops->combine(self->app, groups, out);
    mr_account *account = self->attempt.account;
    mr_filter *combiner = &self->attempt.combiner;
    const mr_callback caller = account->progress->callback;
    account->progress->callback = MR_IN_ENGINE;
    combiner->to.sink = out;
    MR_TRY(mr_groups_drain(groups, &combiner->sink));
    MR_TRY(mr_filter_finish(combiner, &account->error));
    account->progress->callback = caller;
    return MR_OK;
}

static mr_status partition(mr_runtime *runtime, mr_bytes key, uint32_t *out) {
    mr_runtime *app = self_of(runtime)->app;
    return app->ops->partition(app, key, out);
}

/* The app passes the groups on, to the reducer if there is one: see start_reduce. */
static mr_status reduce(mr_runtime *runtime, mr_groups *groups) {
    mr_runtime *app = self_of(runtime)->app;
    return app->ops->reduce(app, groups);
}

static mr_status preview(mr_runtime *runtime, mr_account *account, const mr_reader *reader,
                         mr_bytes records) {
    command_runtime *self = self_of(runtime);
    MR_TRY(self->app->ops->preview(self->app, account, reader, records));
    if (self->commands.map && reader)
        mr_find_mapper_titles(&self->commands, account, reader, records);
    return MR_OK;
}

static void say_why_reducers_are_needed(const mr_commands *commands, mr_app_info *info) {
    mr_buffer refusal = {0};
    if (commands->combine || commands->reduce || commands->n_folds > 0)
        mr_buffer_printf(&refusal,
                         "-r 0 is map-only, so it takes no --combine, --reduce or --fold");
    else if (*commands->sort_by || commands->group_fields)
        mr_buffer_printf(&refusal, MR_NEEDS_REDUCERS,
                         *commands->sort_by ? "--sort-by" : "--group-by");
    mr_message_set_text(&info->needs_reducers, refusal.size > 0 ? refusal.data : "");
    mr_buffer_free(&refusal);
}

/* A combiner sorts by the whole key, so that must decide a tie always and not only sometimes. */
static mr_status break_ties(const mr_commands *commands, mr_app_info *info, mr_error *err) {
    const mr_grouping grouping = {
        .group_fields = commands->group_fields, .sort_by = commands->sort_by, .breaks_ties = true};
    mr_message_free(info->order);
    info->order = NULL;
    return mr_grouping_order(grouping, &info->order, err);
}

static mr_status describe(mr_runtime *runtime, mr_app_info **out, mr_error *err) {
    command_runtime *self = self_of(runtime);
    const mr_commands *commands = &self->commands;
    MR_TRY(self->app->ops->describe(self->app, out, err));
    mr_app_info *info = *out;
    if (!*self->job->builtin && !*self->job->plugin) {
        char *name = mr_commands_name(commands);
        mr_message_set_text(&info->name, name);
        free(name);
    }
    say_why_reducers_are_needed(commands, info);
    info->has_combiner = commands->combine != NULL;
    info->group_fields = commands->group_fields;
    info->wants_preview = false;
    info->mapper_per_input = true;
    info->map_is_slow = info->map_prints_text = commands->map != NULL;
    info->map_needs_path = commands->map && commands->mapper_wants_path;
    info->map_keeps_format = commands->map && !commands->rejoins_output;
    info->reduce_prints_text = info->reduce_is_separate = commands->reduce != NULL;
    info->keeps_logs = true;
    const bool only_sorts = !commands->combine && !commands->reduce && commands->n_folds == 0;
    info->passes_rows = only_sorts && !commands->map;
    info->outputs_mapped_text = only_sorts && commands->map;
    info->prints_totals = commands->n_folds > 0 && !commands->reduce;
    if (!*commands->sort_by || !commands->combine || break_ties(commands, info, err) == MR_OK)
        return MR_OK;
    mr_message_free(info);
    *out = NULL;
    return err->code;
}

static bool close_runtime(mr_runtime *runtime) {
    mr_runtime *app = self_of(runtime)->app;
    free(runtime);
    return app->ops->close(app);
}

static const struct mr_runtime_ops OPS = {
    .describe = describe,
    .preview = preview,
    .start = start,
    .finish = finish,
    .begin_range = begin_range,
    .map = map,
    .end_range = end_range,
    .end_input = end_input,
    .find_bad_record = find_bad_record,
    .combine = combine,
    .partition = partition,
    .reduce = reduce,
    .close = close_runtime,
};

static mr_traits traits_of(const mr_job *job, const mr_commands *commands, mr_traits traits) {
    if (commands->combine) {
        traits.combines = true;
        traits.combines_by_partition = commands->combines_by_partition;
    }
    /* A fold, of one column or of several, is always of a whole key. */
    if (commands->n_folds > 0) traits.reduces_groups = false;
    traits.pipes_reduce = commands->reduce != NULL;
    traits.maps_pieces = commands->map != NULL;
    traits.restarts_for_ranges = commands->map && !shares_samples(job);
    return traits;
}

mr_runtime *mr_command_runtime_new(const mr_job *job, const mr_commands *commands,
                                   mr_runtime *app) {
    command_runtime *self = MR_NEW(command_runtime);
    self->runtime = (mr_runtime){.ops = &OPS, .traits = traits_of(job, commands, app->traits)};
    self->job = job;
    self->commands = *commands;
    self->app = app;
    return &self->runtime;
}

void mr_command_runtime_echo(mr_runtime *runtime, mr_phase phase) {
    assert(runtime->ops == &OPS);
    command_runtime *self = self_of(runtime);
    mr_commands *commands = &self->commands;
    mr_command **replaced = phase == MR_MAP ? &commands->map : &commands->reduce;
    mr__line_syntax__init(&self->whole_lines);
    mr__command__init(&self->cat);
    self->cat.text = "cat";
    self->cat.input_separator =
        *replaced ? (*replaced)->input_separator : mr_to_binary(mr_str("\t"));
    self->cat.output = &self->whole_lines;
    *replaced = &self->cat;
    commands->n_later_maps = 0;
    commands->rejoins_output = false;
    runtime->traits = traits_of(self->job, commands, self->app->traits);
}
