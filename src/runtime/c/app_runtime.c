#include "runtime/c/app_runtime.h"

#include "base/hash.h"
#include "base/memory.h"
#include "job/output_names.h"
#include "runtime/c/map.h"
#include "shuffle/grouping.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    mr_runtime runtime;
    const mr_job *job;
    mr_loaded_app loaded;
    mr_context context; /* Of the attempt that is under way. */
    bool is_set_up;     /* Its setup succeeded, so its teardown is due. */
    bool sets_titles;   /* A setup that preceded the job has done so. */
} app_runtime;

static mr_context *context_of(mr_runtime *runtime) {
    return &((app_runtime *)runtime)->context;
}

static mr_status call_hook(mr_context *context, mr_callback callback, int (*hook)(mr_task *)) {
    if (!hook) return context->err->code;
    bool failed_before = context->err->code != MR_OK;
    if (!failed_before) context->progress->callback = callback;
    MR_TRY(mr_context_check(context, hook(&context->task)));
    context->progress->callback = MR_IN_ENGINE;
    return MR_OK;
}

static mr_status set_up(app_runtime *self) {
    assert(!self->is_set_up);
    MR_TRY(call_hook(&self->context, MR_IN_SETUP, self->loaded.app.setup));
    self->is_set_up = true;
    return MR_OK;
}

static mr_status start(mr_runtime *runtime, mr_account *account, mr_emit_target to) {
    app_runtime *self = (app_runtime *)runtime;
    mr_context_start(&self->context, &self->loaded.app, account);
    mr_context_direct(&self->context, to);
    errno = 0;
    MR_TRY(set_up(self));
    mr_scout_start(&self->context.scout, account);
    if (!mr_scout_is_searching(&self->context.scout)) return MR_OK;
    mr_emit_target nowhere = {.sink = &mr_null_sink};
    if (account->assignment->phase == MR_REDUCE) nowhere.memory = to.memory;
    mr_context_direct(&self->context, nowhere);
    return MR_OK;
}

static mr_status finish(mr_runtime *runtime) {
    app_runtime *self = (app_runtime *)runtime;
    mr_context *context = &self->context;
    mr_scout_finish(&context->scout, context->account);
    mr_task_flush_aggregates(&context->task);
    if (self->is_set_up) call_hook(context, MR_IN_TEARDOWN, self->loaded.app.teardown);
    self->is_set_up = false;
    context->account->emitted += context->emitted;
    mr_context_free(context);
    return context->err->code;
}

static void show_file(mr_context *context, const mr_reader *reader) {
    mr_app_input *input = &context->input;
    const mr_bytes header = mr_buffer_bytes(&reader->header);
    input->format = reader->file_format;
    mr_field_finder_show(&input->fields, reader->input->name, header);
    mr_field_finder_show(&input->cutter.finder, reader->input->name, header);
}

static bool wants_only_fields(const mr_app *app) {
    return app->flags & MR_FIELDS_ONLY && app->map_rows;
}

static mr_status begin_range(mr_runtime *runtime, mr_reader *reader) {
    mr_context *context = context_of(runtime);
    context->input.reader = reader;
    show_file(context, reader);
    /* A record that is skipped is kept whole. */
    if (!wants_only_fields(context->app) || context->may_skip) return MR_OK;
    reader->only_fields = &context->input.cutter.names;
    reader->number_fields = mr_task_number_fields(&context->task);
    return MR_OK;
}

static mr_status map(mr_runtime *runtime, mr_chunk chunk) {
    mr_context *context = context_of(runtime);
    const mr_status status = mr_app_map(context, chunk);
    mr_scout_turn_back(&context->scout, context->account);
    return status;
}

/* A callback has emitted all that it will by the time it returns. */
static mr_status wait_for_nothing(mr_runtime *runtime) {
    return MR_OK;
}

/* The progress already names the record that map was given. */
static void find_bad_record(mr_runtime *runtime) {
}

/* Calls spread if there are partners, and otherwise combine. This usually happens inside map's call
 * of mr_emit, so what map was doing is put back after. */
static mr_status rework(mr_runtime *runtime, mr_groups *groups, const mr_partners *partners,
                        mr_sink *out) {
    mr_context *context = context_of(runtime);
    const mr_emit_target map_target = context->to;
    const uint64_t map_emitted = context->emitted;
    const mr_callback caller = context->progress->callback;
    mr_context_direct(context, (mr_emit_target){.sink = out});
    context->progress->callback = MR_IN_COMBINE;
    groups->values.calls = context->task.calls;
    while (mr_groups_next_key(groups)) {
        mr_progress_set_key(context->progress, groups->key);
        const int returned =
            partners ? context->app->spread(&context->task, groups->key, &groups->values, partners)
                     : context->app->combine(&context->task, groups->key, &groups->values);
        if (mr_context_check(context, returned) != MR_OK) break;
    }
    mr_context_direct(context, map_target);
    context->emitted = map_emitted;
    MR_TRY(context->err->code);
    context->progress->callback = caller;
    return MR_OK;
}

static mr_status combine(mr_runtime *runtime, mr_groups *groups, mr_sink *out) {
    return rework(runtime, groups, NULL, out);
}

/* It is MR_BAD_INPUT, so that no record is skipped for it. */
static mr_status refuse_emit(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return mr_error_set(
        err, MR_BAD_INPUT,
        "partition runs while a record is being emitted, so it cannot emit one itself");
}

static mr_status partition(mr_runtime *runtime, mr_bytes key, uint32_t *out) {
    static mr_sink refusal = {.put = refuse_emit};
    mr_context *context = context_of(runtime);
    const uint32_t partitions = context->account->job->partitions;
    const mr_emit_target callers_target = context->to;
    const mr_callback caller = context->progress->callback;
    mr_context_direct(context, (mr_emit_target){.sink = &refusal});
    context->progress->callback = MR_IN_PARTITION;
    *out = context->app->partition(&context->task, key, partitions);
    mr_context_direct(context, callers_target);
    MR_TRY(context->err->code);
    if (*out >= partitions)
        return mr_error_set(context->err, MR_APP_FAILED,
                            "the partitioner chose partition %u, but there are only %u", *out,
                            partitions);
    context->progress->callback = caller;
    return MR_OK;
}

static bool skips_key(mr_context *context, mr_bytes key) {
    mr_skips *skips = &context->account->skips;
    context->progress->offset = mr_hash(0, key);
    const char *reason = mr_skips_find(skips, context->progress);
    if (reason) mr_skips_add(skips, mr_strdup("reduce key"), reason, key);
    return reason || (mr_scout_is_searching(&context->scout) &&
                      !mr_scout_clears(&context->scout, context->account));
}

static mr_status reduce_keys(mr_context *context, mr_groups *groups) {
    groups->values.calls = context->task.calls;
    while (mr_groups_next_key(groups)) {
        mr_progress_set_key(context->progress, groups->key);
        context->progress->callback = MR_IN_REDUCE;
        if (!context->may_skip || !skips_key(context, groups->key)) {
            errno = 0;
            mr_context_check(context,
                             context->app->reduce(&context->task, groups->key, &groups->values));
        }
        MR_TRY(context->err->code);
        context->progress->callback = MR_IN_ENGINE;
    }
    return context->err->code;
}

static mr_status reduce(mr_runtime *runtime, mr_groups *groups) {
    mr_context *context = context_of(runtime);
    if (!context->app->reduce) return mr_groups_drain(groups, context->to.sink);
    const mr_status status = reduce_keys(context, groups);
    mr_scout_turn_back(&context->scout, context->account);
    return status;
}

static void note_fields(const mr_context *context) {
    const mr_strings *names = &context->input.cutter.names;
    mr_strings *noted = &context->account->only_fields;
    context->account->has_only_fields = wants_only_fields(context->app);
    for (size_t i = 0; i < names->count; i++)
        MR_PUSH(noted->items, noted->count, mr_strdup(names->items[i]));
}

/* Lets setup refuse its parameters. With no input to go on, teardown's failure means nothing. */
static mr_status try_setup(app_runtime *self) {
    mr_status status = set_up(self);
    if (status == MR_OK) status = mr_app_rows_declare(&self->context.task);
    note_fields(&self->context);
    finish(&self->runtime);
    return status;
}

static mr_status preview(mr_runtime *runtime, mr_account *account, const mr_reader *reader,
                         mr_bytes records) {
    app_runtime *self = (app_runtime *)runtime;
    mr_context_start(&self->context, &self->loaded.app, account);
    self->context.input.preview = records;
    if (reader) show_file(&self->context, reader);
    return try_setup(self);
}

static void list_named_fields(const mr_strings *named, uint32_t input, mr_app_info *info) {
    for (size_t i = 0; i < named->count; i++) {
        mr_named_title field = MR__NAMED_TITLE__INIT;
        field.input = input;
        field.name = named->items[i];
        MR_PUSH(info->named_fields, info->n_named_fields, mr_message_copy(&field));
    }
}

/* The caller frees info->named_fields, even on failure. */
static mr_status check_parameters(app_runtime *self, mr_app_info *info, mr_error *err) {
    for (uint32_t input = 0; input < MR_MAX(self->loaded.app.inputs, 1); input++) {
        mr_progress progress;
        mr_account account;
        mr_account_open(&account, self->job, NULL, &progress);
        account.input = input;
        mr_context_start(&self->context, &self->loaded.app, &account);
        mr_status status = set_up(self);
        self->sets_titles |= self->context.rows.is_declared;
        list_named_fields(&self->context.input.named, input, info);
        finish(&self->runtime);
        mr_account_close(&account);
        if (status != MR_OK) return mr_error_set(err, MR_USAGE, "%s", account.error.message);
    }
    return MR_OK;
}

/* What shrinks the shuffle sorts by the whole key, so that must not decide a tie only sometimes. */
static mr_status find_order(const app_runtime *self, mr_key_fields **out, mr_error *err) {
    const mr_app *app = &self->loaded.app;
    if (!app->group_fields && !app->sort_by) return MR_OK;
    const mr_grouping grouping = {.group_fields = app->group_fields,
                                  .sort_by = app->sort_by,
                                  .breaks_ties = app->fold || app->combine ||
                                                 app->flags & (MR_IGNORES_REPEATS | MR_AGGREGATES)};
    return mr_grouping_order(grouping, out, err) == MR_OK ? MR_OK : mr_wrap(err, ".sort_by");
}

static mr_status describe(mr_runtime *runtime, mr_app_info **out, mr_error *err) {
    app_runtime *self = (app_runtime *)runtime;
    const mr_app *app = &self->loaded.app;
    mr_app_info info = MR__APP_INFO__INIT;
    if (check_parameters(self, &info, err) != MR_OK ||
        find_order(self, &info.order, err) != MR_OK) {
        mr_messages_free(info.named_fields, info.n_named_fields);
        return err->code;
    }
    info.name = (char *)app->name;
    info.input = app->input;
    info.flags = app->flags;
    info.inputs = app->inputs;
    info.side_input = app->side_input;
    info.optional_sides = app->optional_sides;
    info.group_fields = app->group_fields;
    info.has_partitioner = app->partition != NULL;
    info.has_combiner = app->combine != NULL;
    info.spreads = app->spread != NULL;
    info.has_next = app->then != NULL;
    if (app->until) info.until = (char *)app->until;
    info.is_builtin = *self->job->builtin != '\0';
    /* The fields that a built-in takes by default are no choice of the user's to check. */
    const bool has_defaults = info.is_builtin && self->job->n_params == 0;
    info.wants_preview = (info.n_named_fields > 0 && !has_defaults) || app->inputs > 0;
    /* An older plugin prints any titles itself. */
    info.passes_rows = app->flags & MR_KEEPS_FORMAT && app->abi > MR_FIRST_RELEASE_ABI;
    info.wants_preview |= self->sets_titles;
    info.prints_totals = !info.passes_rows && !self->sets_titles && app->inputs == 0 &&
                         (info.is_builtin || (app->fold && !app->reduce));
    mr_strings outputs = mr_output_names_split(app->outputs);
    info.outputs = outputs.items;
    info.n_outputs = outputs.count;
    char *refusal = mr_sprintf(MR_NEEDS_REDUCERS, app->name);
    if (info.order || app->inputs || app->then || app->flags & (MR_ONE_PARTITION | MR_AGGREGATES))
        info.needs_reducers = refusal;
    *out = mr_message_copy(&info);
    free(refusal);
    mr_strings_free(outputs.items, outputs.count);
    mr_message_free(info.order);
    mr_messages_free(info.named_fields, info.n_named_fields);
    return MR_OK;
}

static bool close_runtime(mr_runtime *runtime) {
    app_runtime *self = (app_runtime *)runtime;
    bool is_gone = mr_app_unload(&self->loaded);
    free(self);
    return is_gone;
}

static const struct mr_runtime_ops OPS = {
    .describe = describe,
    .preview = preview,
    .start = start,
    .finish = finish,
    .begin_range = begin_range,
    .map = map,
    .end_range = wait_for_nothing,
    .end_input = wait_for_nothing,
    .find_bad_record = find_bad_record,
    .combine = combine,
    .spread = rework,
    .partition = partition,
    .reduce = reduce,
    .close = close_runtime,
};

mr_runtime *mr_app_runtime_new(const mr_job *job, mr_loaded_app loaded) {
    const mr_app *app = &loaded.app;
    app_runtime *self = MR_NEW(app_runtime);
    self->runtime.ops = &OPS;
    self->runtime.traits = (mr_traits){.input = app->input,
                                       .inputs = app->inputs,
                                       .fold = app->fold,
                                       .aggregates = app->flags & MR_AGGREGATES,
                                       .ignores_repeats = app->flags & MR_IGNORES_REPEATS,
                                       .first_value_only = app->flags & MR_FIRST_VALUE_ONLY,
                                       .combines = app->combine != NULL,
                                       .partitions = app->partition != NULL,
                                       .reduces_groups = app->reduce != NULL};
    self->job = job;
    self->loaded = loaded;
    return &self->runtime;
}
