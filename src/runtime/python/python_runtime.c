#include "runtime/python/python_runtime.h"

#include "runtime/python/fold_keys.h"
#include "runtime/python/input.h"
#include "shuffle/partition.h"

typedef struct {
    mr_runtime runtime;
    const mr_job *job;
    mr_code_variant variant;
    mr_python_step step;
    mr_interpreter python;

    /* Of the attempt that is under way. */
    mr_conversation talk;
    mr_python_input input;
} python_runtime;

/* After a failure, the progress must go on naming its place. */
static void watch(void *owner) {
    const python_runtime *self = owner;
    mr_account *account = self->talk.account;
    if (account->error.code == MR_OK)
        mr_note_python_place(&self->python.shared->place, account->progress);
}

static mr_status tell(python_runtime *self, mr_py_frame_kind kind, mr_groups *groups) {
    return mr_conversation_ask(&self->talk, (mr_py_frame){.kind = (uint16_t)kind}, mr_str(""),
                               groups);
}

static mr_status start(mr_runtime *runtime, mr_account *account, mr_emit_target to) {
    python_runtime *self = (python_runtime *)runtime;
    const mr_assignment *assignment = account->assignment;
    self->talk = (mr_conversation){.python = &self->python, .account = account, .to = to};
    self->input = (mr_python_input){0};
    MR_TRY(account->error.code);
    if (!self->python.pid)
        MR_TRY(
            mr_interpreter_start(&self->python, &self->step, self->job->plugin, &account->error));
    const mr_py_task task = {
        .slot = account->slot,
        .is_reduce = assignment->phase == MR_REDUCE,
        .feeds_shuffle = account->job->partitions > 0 || account->is_sample,
        .echoes = self->variant == MR_NO_REDUCER || self->variant == MR_ECHO_REDUCE,
        .may_skip = account->skips.allowed > 0,
        .is_singly = assignment->line_by_line,
        .writes_lines = to.lines != NULL,
        .wants_keys = account->job->keyed_parts,
    };
    return mr_conversation_ask(&self->talk, (mr_py_frame){.kind = MR_PY_START},
                               (mr_bytes){(const char *)&task, sizeof task}, NULL);
}

static mr_status finish(mr_runtime *runtime) {
    python_runtime *self = (python_runtime *)runtime;
    const mr_status status = tell(self, MR_PY_FINISH, NULL);
    mr_conversation_free(&self->talk);
    mr_python_input_free(&self->input);
    return status;
}

static mr_status begin_range(mr_runtime *runtime, mr_reader *reader) {
    python_runtime *self = (python_runtime *)runtime;
    self->talk.reader = reader;
    return mr_python_input_begin(&self->input, &self->talk,
                                 self->step.has_columns ? &self->step.columns : NULL);
}

static mr_status map(mr_runtime *runtime, mr_chunk chunk) {
    python_runtime *self = (python_runtime *)runtime;
    return mr_python_input_map(&self->input, &self->talk, chunk);
}

static mr_status end_range(mr_runtime *runtime) {
    return tell((python_runtime *)runtime, MR_PY_END_FILE, NULL);
}

/* Each range has given all its output by its end. */
static mr_status end_input(mr_runtime *runtime) {
    return MR_OK;
}

/* The interpreter has said which record it had in hand. */
static void find_bad_record(mr_runtime *runtime) {
}

/* This usually happens while map's output is being taken, so it has a conversation of its own. */
static mr_status combine(mr_runtime *runtime, mr_groups *groups, mr_sink *out) {
    python_runtime *self = (python_runtime *)runtime;
    mr_conversation talk = {.python = &self->python,
                            .account = self->talk.account,
                            .to = {.sink = out},
                            .is_combining = true};
    const mr_status status =
        mr_conversation_ask(&talk, (mr_py_frame){.kind = MR_PY_COMBINE}, mr_str(""), groups);
    mr_conversation_free(&talk);
    return status;
}

static mr_status partition(mr_runtime *runtime, mr_bytes key, uint32_t *out) {
    const mr_job *job = ((python_runtime *)runtime)->talk.account->job;
    *out = mr_hash_partition(mr_py_without_spelling(key), mr_job_buckets(job));
    return MR_OK;
}

static mr_status reduce(mr_runtime *runtime, mr_groups *groups) {
    return tell((python_runtime *)runtime, MR_PY_REDUCE, groups);
}

static mr_status preview(mr_runtime *runtime, mr_account *account, const mr_reader *reader,
                         mr_bytes records) {
    return MR_OK;
}

static mr_status describe(mr_runtime *runtime, mr_app_info **out, mr_error *err) {
    const python_runtime *self = (python_runtime *)runtime;
    const mr_python_step *step = &self->step;
    if (self->job->n_params > 0)
        return mr_error_set(err, MR_USAGE, "a Python step takes no parameters");
    const bool shuffles = mr_python_step_shuffles(step);
    mr_app_info info = MR__APP_INFO__INIT;
    info.name = step->name;
    info.input = runtime->traits.input;
    info.flags = MR_READS_TABLES;
    if (!shuffles) info.flags |= MR_MAP_ONLY;
    if (step->sorts) info.flags |= MR_SORTED;
    info.has_combiner = step->combines;
    info.outputs = step->named_outputs.items;
    info.n_outputs = step->named_outputs.count;
    info.makes_typed_records = true;
    info.max_slots = step->slots;
    info.variables = step->variables.items;
    info.n_variables = step->variables.count;
    info.code_parts = step->parts;
    info.n_code_parts = step->part_count;
    info.map_is_slow = !step->fold; /* A larger split folds to less. */
    info.map_sees_splits = step->has_batches;
    info.reduce_is_separate = shuffles;
    char *refusal = mr_sprintf(MR_NEEDS_REDUCERS, step->name);
    if (shuffles) info.needs_reducers = refusal;
    *out = mr_message_copy(&info);
    free(refusal);
    return MR_OK;
}

static bool close_runtime(mr_runtime *runtime) {
    python_runtime *self = (python_runtime *)runtime;
    mr_interpreter_stop(&self->python);
    mr_python_step_free(&self->step);
    free(self);
    return true;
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

mr_status mr_python_runtime_open(const mr_job *job, mr_code_variant variant, mr_runtime **out,
                                 mr_error *err) {
    python_runtime *self = MR_NEW(python_runtime);
    self->job = job;
    self->variant = variant;
    self->python = (mr_interpreter){.watch = watch, .owner = self};
    if (mr_python_step_read(job->plugin, &self->step, err) != MR_OK) {
        close_runtime(&self->runtime);
        return err->code;
    }
    if (*job->mirror_root) mr_python_step_redirect(&self->step, job->mirror_root);
    self->runtime.ops = &OPS;
    self->runtime.traits =
        (mr_traits){.input = MR_INPUT_LINES,
                    .fold = variant == MR_ECHO_REDUCE ? MR_FOLD_NONE : self->step.fold,
                    .combines = self->step.combines && variant != MR_NO_COMBINER,
                    .partitions = self->step.fold != MR_FOLD_NONE,
                    .encodes_pairs = true,
                    .reduces_groups = self->step.reduces};
    *out = &self->runtime;
    return MR_OK;
}
