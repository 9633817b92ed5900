#include "plan/parquet_result.h"

#include "format/parquet/schemas.h"
#include "format/parquet/writer.h"
#include "format/shape.h"

Mr__Framing mr_result_framing(const mr_job_site *site, const mr_shape *shape) {
    const Mr__Framing asked = site->settings->output_format;
    if (!site->publishes || site->is_trial)
        return asked == MR__FRAMING__PARQUET ? MR__FRAMING__JSONL : asked;
    const bool is_from_parquet = shape && shape->schema && !shape->schema->is_among_text;
    return asked == MR__FRAMING__AS_APP && is_from_parquet ? MR__FRAMING__PARQUET : asked;
}

mr_status mr_check_parquet_result(const mr_settings *settings, mr_error *err) {
    MR_TRY(mr_companion_check(err));
    return mr_parquet_check_codec(settings->compress, err);
}

void mr_plan_result_schema(mr_job *job, size_t file_count) {
    mr_schema *draft = mr_schema_draft(job->converted_shape);
    mr_schema_give_hints(draft, mr_shape_format(job->converted_shape)->type_hints);
    if (file_count > 1) mr_schema_open_nulls(draft);
    if (mr_schema_is_settled(draft))
        job->result_schema = draft;
    else
        job->draft_schema = draft;
}

/* DuckDB reads no file that lacks columns, so an empty result gets those that it would likely have
 * had. */
static void expect_usual_columns(const mr_job *job, mr_surveyor *surveyor) {
    const mr_schema *hints = job->draft_schema->hints;
    for (uint32_t i = 0; hints && i < hints->n_children; i++)
        mr_surveyor_expect(surveyor, mr_str(hints->children[i]->name), i, MR_SAW_FIT);
    if (surveyor->root->n_members > 0) return;
    const bool has_pairs = !job->converted_shape && !job->passes_lines;
    if (has_pairs) mr_surveyor_expect(surveyor, mr_str("key"), 0, 0);
    mr_surveyor_expect(surveyor, mr_str(has_pairs || job->converted_shape ? "value" : "line"), 1,
                       job->prints_totals ? MR_SAW_INTEGER : 0);
}

static mr_status merge_surveys(const mr_job *job, mr_task_result *const *results, size_t count,
                               mr_schema **out, mr_error *err) {
    mr_surveyor surveyor;
    mr_surveyor_start_from(&surveyor, job->draft_schema);
    mr_status status = MR_OK;
    for (size_t i = 0; i < count && status == MR_OK; i++)
        status = mr_surveyor_merge(&surveyor, mr_from_binary(results[i]->survey), err);
    if (surveyor.root->n_members == 0 && !mr_job_surveys_titles(job))
        expect_usual_columns(job, &surveyor);
    if (status == MR_OK) *out = mr_schema_settle(job->draft_schema, &surveyor);
    mr_surveyor_free(&surveyor);
    return status;
}

/* Moves a column to the end, unless it is the only one that the files would have. */
static void leave_out(mr_schema *schema, const char *name) {
    mr_schema **columns = schema->children;
    const size_t count = schema->n_children;
    size_t at = 0;
    while (at < count && strcmp(columns[at]->name, name) != 0) at++;
    if (at == count || count == 1 || columns[1]->is_left_out) return;
    mr_schema *column = columns[at];
    memmove(columns + at, columns + at + 1, (count - 1 - at) * sizeof(mr_schema *));
    columns[count - 1] = column;
    column->is_left_out = true;
    schema->metadata.len = 0; /* What pandas notes there lists the columns. */
}

mr_status mr_settle_result_schema(const mr_job *job, mr_task_result *const *results, size_t count,
                                  mr_schema **out, mr_error *err) {
    if (job->result_schema)
        *out = mr_message_copy(job->result_schema);
    else
        MR_TRY(merge_surveys(job, results, count, out, err));
    /* pyarrow refuses a column that both the files and their folders have. */
    for (size_t i = 0; i < job->sharding->n_columns && !job->sharding->cuts_names; i++)
        leave_out(*out, job->sharding->columns[i]);
    return MR_OK;
}

mr_status mr_settle_result_titles(const mr_job *job, mr_task_result *const *results, size_t count,
                                  mr_shape **out, mr_error *err) {
    mr_schema *found;
    MR_TRY(merge_surveys(job, results, count, &found, err));
    mr_bytes *titles = mr_alloc(found->n_children, sizeof *titles);
    for (size_t i = 0; i < found->n_children; i++) titles[i] = mr_str(found->children[i]->name);
    const mr_row_style style = {job->result_shape->format, titles, found->n_children};
    const mr_status status = mr_shape_of_rows(&style, out, err);
    free(titles);
    mr_message_free(found);
    return status;
}
