#include "plan/shapes.h"

#include "base/log.h"
#include "format/converter.h"
#include "format/parquet/schemas.h"
#include "plan/named_titles.h"
#include "plan/parquet_result.h"
#include "plan/round_inputs.h"
#include "plan/sharding.h"
#include "plan/step_graph.h"

#include <stdlib.h>

/* What is being planned. */
typedef struct {
    const mr_job_site *site;
    const mr_step *step;
    const mr_description *code;
    mr_round_id id;
    const mr_inputs *inputs;
    Mr__Framing output_format; /* MR__FRAMING__AS_APP unless the round's result is converted. */
    mr_job *found;             /* It owns all that is worked out. */
    bool sets_titles;          /* The app does, for rows of its own making. */
} planning;

static bool may_read_tables(const planning *self) {
    const mr_format_spec *format = &self->code->format;
    if (format->header || format->by_suffix || format->n_named_titles > 0) return true;
    for (size_t i = 0; i < self->inputs->count; i++)
        if (mr_shape_is_known(mr_input_shape(&self->inputs->files[i]))) return true;
    return mr_inputs_schema_format(self->inputs, format);
}

/* WARC is read as records even where other files are lines, and the two end differently. */
static bool passes_views(const planning *self) {
    for (size_t i = 0; mr_step_last_app(self->step)->passes_rows && i < self->inputs->count; i++) {
        const mr_format_spec own =
            mr_format_spec_of_file(&self->code->format, &self->inputs->files[i]);
        if (mr_format_view(&own)) return true;
    }
    return false;
}

static Mr__Alignment choose_alignment(const planning *self) {
    const mr_app_info *app = self->code->app;
    if (self->id.app_stage > 0) return MR__ALIGNMENT__UNALIGNED;
    if (!may_read_tables(self))
        return app->is_builtin && passes_views(self) ? MR__ALIGNMENT__ALIGNED
                                                     : MR__ALIGNMENT__UNALIGNED;
    if (app->map_prints_text)
        return app->map_needs_path ? MR__ALIGNMENT__UNALIGNED : MR__ALIGNMENT__ALIGNED_IF_ALIKE;
    const bool joins = app->inputs > 0 && !app->mapper_per_input;
    return joins || mr_step_last_app(self->step)->passes_rows ? MR__ALIGNMENT__ALIGNED
                                                              : MR__ALIGNMENT__UNALIGNED;
}

static bool needs_preview(const planning *self) {
    const mr_app_info *app = self->code->app;
    if (app->wants_preview) return true;
    if (self->id.app_stage > 0) return false;
    if (mr_inputs_schema_format(self->inputs, &self->code->format)) return true;
    return (app->map_prints_text || mr_step_last_app(self->step)->passes_rows) &&
           may_read_tables(self);
}

/* With no look at the files, there are only their format and any shape that they came with. */
static mr_job *assume_shapes(const planning *self) {
    const mr_input_file *first = self->inputs->count > 0 ? self->inputs->files : NULL;
    const mr_format_spec format =
        first ? mr_format_spec_of_file(&self->code->format, first) : self->code->format;
    mr_shape *shape = mr_shape_of_step_input(first, self->id.app_stage);
    if (!shape) shape = mr_shape_for_code(&self->code->job, &format, mr_str(""), (mr_chunk){0});
    mr_job job = MR__JOB__INIT;
    job.input_shapes = &shape;
    job.n_input_shapes = 1;
    mr_job *copy = mr_message_copy(&job);
    mr_message_free(shape);
    return copy;
}

static mr_bytes mapper_titles(const mr_job *job) {
    return job->n_mapper_titles > 0 ? mr_from_binary(job->mapper_titles[0]) : mr_str("");
}

static mr_shape *shape_of_titles(mr_bytes titles) {
    mr_shape shape = MR__SHAPE__INIT;
    shape.title_row = mr_to_binary((mr_bytes){titles.data, titles.size - 1});
    return mr_message_copy(&shape);
}

static bool ends_with_newline(const mr_shape *shape) {
    return mr_bytes_equal(mr_record_ending(mr_shape_format(shape)), mr_str("\n"));
}

static void choose_shape(const planning *self) {
    const mr_app_info *app = self->code->app;
    mr_job *found = self->found;
    const mr_shape *first = found->input_shapes[0];
    if (!found->shape && app->makes_typed_records) found->shape = mr_shape_of_typed(first);
    if (!found->shape && app->passes_rows && mr_shape_is_known(first) &&
        (app->flags & MR_KEEPS_FORMAT || ends_with_newline(first)))
        found->shape = mr_message_copy(first);
    /* A user's code may add fields. */
    if (found->shape && found->shape->schema && !app->is_builtin)
        found->shape->schema->is_open = true;
    if (app->outputs_mapped_text && mapper_titles(found).size > 0)
        found->shape = shape_of_titles(mapper_titles(found));
    if (!app->has_next || !(found->shape || mr_shape_is_known(first))) return;
    /* The titles that a stage sets are for the next, to which it passes lines. */
    mr_shape *origin = found->shape ? found->shape : mr_message_copy(first);
    found->shape = mr_message_copy(&mr_plain_shape);
    found->shape->origin = origin;
}

/* A mapper's titles say how its text is cut; one title alone leaves that to its input's. */
static mr_shape *guess_table(mr_bytes printed, mr_bytes given) {
    static const char SEPARATORS[] = "\t,;|";
    const char *last_line = memrchr(printed.data, '\n', printed.size);
    if (last_line) printed = mr_bytes_between(last_line + 1, printed.data + printed.size);
    const char *separator = SEPARATORS;
    while (*separator && !memchr(printed.data, *separator, printed.size)) separator++;
    if (!*separator) separator = SEPARATORS + (memchr(given.data, ',', given.size) != NULL);
    mr_format_spec format = MR__FORMAT__INIT;
    format.framing = *separator == '\t' ? MR__FRAMING__TSV : MR__FRAMING__CSV;
    format.separator = mr_to_binary((mr_bytes){separator, 1});
    format.header = true;
    return mr_shape_new(&format, printed, (mr_chunk){0});
}

static mr_status check_titles_differ(const mr_row_style *style, mr_error *err) {
    for (size_t i = 0; i < style->title_count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (mr_bytes_equal(style->titles[i], style->titles[earlier]))
                return mr_error_set(err, MR_BAD_INPUT,
                                    "two columns are called %s, and a JSON object would keep only "
                                    "one; rename them, as with select -p fields=a=%zu,b=%zu",
                                    mr_quote(style->titles[i]).text, earlier + 1, i + 1);
    return MR_OK;
}

static bool passes_totals(const planning *self) {
    const mr_inputs *inputs = self->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_shape *shape = mr_input_shape(&inputs->files[i]);
        if (inputs->files[i].input == 0 && !(shape && shape->has_totals)) return false;
    }
    return inputs->count > 0 && mr_step_last_app(self->step)->passes_rows;
}

/* How the round's records are cut into cells; NULL for lines and pairs. The caller frees it. */
static mr_shape *shape_of_cells(const planning *self) {
    const mr_job *found = self->found;
    const mr_shape *shape = passes_totals(self) ? NULL : found->shape;
    if (!mr_shape_is_known(shape)) return NULL;
    if (shape->format) return mr_message_copy(shape);
    return guess_table(mr_shape_title_row(shape), mr_shape_title_row(found->input_shapes[0]));
}

/* JSON that is passed on may have names that its first objects lack. */
static bool names_all_json(const planning *self, const mr_shape *cells) {
    return self->sets_titles && self->code->app->is_builtin && self->code->app->inputs == 0 &&
           cells && cells->n_titles > 0 && mr_format_holds_json(cells->format) &&
           !mr_format_view(cells->format);
}

static bool makes_table(Mr__Framing output_format) {
    return output_format == MR__FRAMING__CSV || output_format == MR__FRAMING__TSV;
}

/* For typed records that become text, and for any that become typed. */
static void choose_typed_result(const planning *self, bool has_totals) {
    mr_job *found = self->found;
    const bool stays_typed = self->output_format == MR__FRAMING__TYPED;
    found->converted_shape = shape_of_cells(self);
    if (!found->converted_shape) found->converted_shape = mr_message_copy(&mr_plain_shape);
    found->converted_shape->has_totals = has_totals;
    found->result_shape =
        stays_typed ? mr_shape_of_typed(&mr_plain_shape) : mr_message_copy(&mr_plain_shape);
}

/* Any typed record may have a field that no other has, so a survey finds the titles. */
static mr_status survey_titles(const planning *self, mr_error *err) {
    const mr_job_site *site = self->site;
    if (!site->publishes)
        return mr_error_set(err, MR_USAGE, "--output-format: a table of Python's records needs -o");
    if (!site->is_trial) self->found->draft_schema = mr_schema_new();
    return MR_OK;
}

static mr_status choose_result_shape(const planning *self, mr_error *err) {
    mr_job *found = self->found;
    found->converted_shape = shape_of_cells(self);
    const mr_shape *from = found->converted_shape ? found->converted_shape : &mr_plain_shape;
    mr_format_spec format = MR__FORMAT__INIT;
    const bool makes_parquet = self->output_format == MR__FRAMING__PARQUET;
    format.framing = makes_parquet ? MR__FRAMING__JSONL : self->output_format;
    if (!mr_format_holds_json(&format)) {
        format.number_columns = mr_shape_format(from)->number_columns;
        format.n_number_columns = mr_shape_format(from)->n_number_columns;
    }
    mr_bytes *titles = mr_shape_titles(from);
    const mr_row_style style = {&format, titles, from->n_titles};
    mr_status status = mr_format_holds_json(&format) ? check_titles_differ(&style, err) : MR_OK;
    if (status == MR_OK) status = mr_shape_of_rows(&style, &found->result_shape, err);
    free(titles);
    if (status != MR_OK) return mr_wrap(err, "--output-format");
    if (makes_parquet) mr_plan_result_schema(found, self->inputs->count);
    if (mr_shape_is_typed(from) && makes_table(self->output_format) && !names_all_json(self, from))
        return survey_titles(self, err);
    /* Rows that an app makes are checked as they are written, whatever the format. */
    if (!makes_parquet && from->format && mr_shapes_agree(from, found->result_shape)) {
        mr_message_free(found->result_shape);
        found->result_shape = NULL;
    }
    return MR_OK;
}

/* The names in JSON follow the data, and would make every task depend on the first file. */
static void forget_json_names(mr_shape *shape) {
    if (!shape || !shape->format || shape->schema || !mr_format_holds_json(shape->format)) return;
    while (shape->n_titles > 0) free(shape->titles[--shape->n_titles].data);
}

static void describe_totals(const planning *self, mr_job *job) {
    const mr_app_info *app = self->code->app;
    const bool makes_totals = app->prints_totals && !mr_step_last_app(self->step)->passes_rows;
    job->prints_totals = makes_totals || passes_totals(self);
    job->passes_lines = app->passes_rows && !job->prints_totals;
    job->quotes_keys =
        job->reads_quoted_keys || (makes_totals && app->is_builtin && app->flags & MR_READS_TABLES);
}

static void lend(const planning *self, mr_job *job) {
    const mr_app_info *app = self->code->app;
    const mr_job *found = self->found;
    job->headers = found->headers;
    job->n_headers = found->n_headers;
    job->input_shapes = found->input_shapes;
    job->n_input_shapes = found->n_input_shapes;
    job->shape = found->shape;
    job->converted_shape = found->converted_shape;
    job->result_shape = found->result_shape;
    job->output_format = self->output_format;
    job->result_schema = found->result_schema;
    job->draft_schema = found->draft_schema;
    job->mapper_titles = found->mapper_titles;
    job->n_mapper_titles = found->n_mapper_titles;
    job->titles_are_tentative =
        found->n_mapper_titles > 0 && job->mapper_rule == MR__MAPPER_RULE__TITLES_IF_ALL_PRINT_THEM;
    job->alignment = choose_alignment(self);
    job->prints_records = app->is_builtin || app->passes_rows || mr_shape_is_known(found->shape);
    if (app->map_prints_text || app->reduce_prints_text) job->prints_records = false;
}

mr_status mr_plan_shapes(const mr_steps *steps, mr_round_id id, const mr_inputs *inputs,
                         mr_job *job, mr_job **kept, mr_error *err) {
    const Mr__Framing output_format = steps->site->settings->output_format;
    planning self = {.site = steps->site,
                     .step = &steps->items[id.step],
                     .code = mr_round_description(steps, id),
                     .id = id,
                     .inputs = inputs};
    *kept = NULL;
    job->reads_quoted_keys = mr_inputs_have_quoted_keys(inputs);
    if (needs_preview(&self))
        MR_TRY(mr_preview(steps->site, self.code, inputs, kept, err));
    else
        *kept = assume_shapes(&self);
    self.found = *kept;
    self.sets_titles = self.found->shape != NULL;
    if (!makes_table(output_format) && self.code->app->inputs == 0)
        forget_json_names(self.found->input_shapes[0]);
    choose_shape(&self);
    MR_TRY(mr_check_later_titles(steps, id, self.found->shape, err));
    if (mr_round_may_be_last(steps, id))
        self.output_format = mr_result_framing(steps->site, self.found->shape);
    if (self.output_format == MR__FRAMING__PARQUET)
        MR_TRY(mr_check_parquet_result(steps->site->settings, err));
    describe_totals(&self, job);
    const bool becomes_text = !self.output_format && mr_shape_is_typed(self.found->shape) &&
                              mr_round_may_be_last(steps, id);
    if (becomes_text || self.output_format == MR__FRAMING__TYPED)
        choose_typed_result(&self, job->prints_totals && !self.sets_titles);
    else if (self.output_format != MR__FRAMING__AS_APP)
        MR_TRY(choose_result_shape(&self, err));
    lend(&self, job);
    if (!mr_round_may_be_last(steps, id)) return MR_OK;
    if (!mr_result_is_sharded(steps->site) && !job->draft_schema) return MR_OK;
    mr_shape *cells = shape_of_cells(&self);
    mr_status status =
        mr_plan_sharding(steps->site->settings, job, cells, &self.found->sharding, err);
    job->sharding = self.found->sharding;
    if (status == MR_OK && names_all_json(&self, cells))
        status = mr_check_json_names(job->sharding, cells, err);
    mr_message_free(cells);
    return status;
}
