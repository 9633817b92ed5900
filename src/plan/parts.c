#include "plan/parts.h"

#include "format/parquet/schemas.h"
#include "format/parquet/writer.h"
#include "format/shape.h"
#include "plan/step_graph.h"

mr_bytes mr_part_line_end(const mr_job *job, const mr_app_info *app, const mr_format_spec *format) {
    bool keeps_format =
        app->flags & MR_KEEPS_FORMAT || (job->partitions == 0 && app->map_keeps_format);
    return keeps_format && !mr_code_gets_views(job, format) ? mr_record_ending(format)
                                                            : mr_str("\n");
}

/* Only a map that writes its own part reads and writes at once. A later stage's need is counted
 * too, so that too little memory is refused before any work. */
static void allow_for_parquet(mr_job *job) {
    const uint64_t for_writing =
        mr_parquet_writer_memory(job->result_schema ? job->result_schema : job->draft_schema);
    if (job->partitions == 0 && !job->sharding)
        job->companion_memory += for_writing;
    else
        job->companion_memory = MR_MAX(job->companion_memory, for_writing);
}

void mr_describe_parts(const mr_steps *steps, mr_round_id id, uint32_t maps, mr_job *job) {
    const mr_job_site *site = steps->site;
    const mr_step *step = &steps->items[id.step];
    const mr_app_info *app = step->app_stages[id.app_stage]->app;
    job->writes_result = mr_round_may_be_last(steps, id);
    job->handover = mr_round_handover(steps, id);
    job->turn = mr_step_most_turns(step->settings) > 1 ? id.turn + 1 : 0;
    job->last_map = MR_MAX(maps, 1) - 1;
    job->last_part = job->partitions > 0 ? job->partitions - 1 : job->last_map;

    const char *separator = site->settings->dialect.separator;
    job->separator = separator ? (char *)separator : "\t";
    /* A later stage of an app keeps the format that the step was given. */
    const mr_format_spec *format = &step->app_stages[0]->format;
    if (job->shape && job->shape->format) format = job->shape->format;
    job->line_end = mr_to_binary(mr_part_line_end(job, app, format));
    job->prints_result = !site->publishes && !site->is_trial;
    job->heads_parts = site->publishes;
    if (job->writes_result && !job->output_format)
        job->output_format = site->settings->output_format;
    if (job->output_format == MR__FRAMING__PARQUET && (job->result_schema || job->draft_schema))
        allow_for_parquet(job);
    job->keyed_parts = job->writes_result && !site->publishes && job->partitions > 1 &&
                       job->partitioning != MR__PARTITIONING__BY_RANGE && !app->reduce_prints_text;
    bool has_files_to_compress =
        (job->writes_result && !job->keyed_parts) || job->n_named_outputs > 0;
    job->part_codec = has_files_to_compress ? site->settings->compress : MR__CODEC__PLAIN;
}
