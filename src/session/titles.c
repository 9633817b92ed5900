#include "session/titles.h"

#include "base/log.h"
#include "base/text.h"
#include "format/shape.h"

#include <inttypes.h>

static mr_status check_mapper(const mr_ledger *ledger, uint32_t input, mr_error *err) {
    const mr_plan *plan = ledger->plan;
    uint64_t titled = 0, untitled = 0;
    for (uint32_t map = 0; map < mr_plan_maps(plan); map++) {
        const mr_split_plan *split = &plan->splits.items[map];
        if (split->file_count == 0 || plan->inputs.files[split->first_file].input != input)
            continue;
        titled += ledger->results[map]->titled_runs;
        untitled += ledger->results[map]->untitled_runs;
    }
    if (titled == 0 || untitled == 0) return MR_OK;
    mr_bytes titles = mr_from_binary(plan->job.mapper_titles[input]);
    return mr_error_set(err, MR_BAD_INPUT,
                        "for the titles alone the map command prints %s, but only %" PRIu64
                        " of its %" PRIu64 " runs began so\n  give --mapper-titles yes if that is "
                        "its output's titles, or --mapper-titles no if it is a record",
                        mr_quote(mr_take_line(&titles)).text, titled, titled + untitled);
}

mr_status mr_check_mapper_titles(const mr_ledger *ledger, mr_error *err) {
    const mr_job *job = &ledger->plan->job;
    for (uint32_t input = 0; job->titles_are_tentative && input < job->n_mapper_titles; input++)
        MR_TRY(check_mapper(ledger, input, err));
    return MR_OK;
}

static void note_quotes(const mr_ledger *ledger, mr_shape *shape) {
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        const mr_task_result *result = ledger->results[task];
        if (result && result->has_quotes) shape->quotes_breaks = true;
        if (result && result->spans_lines) shape->spans_lines = true;
    }
}

/* Typed records that are all dicts make JSON Lines. */
static bool is_json_lines(const mr_ledger *ledger) {
    const mr_job *job = &ledger->plan->job;
    if (!mr_shape_is_typed(job->shape) || job->output_format) return false;
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++)
        if (ledger->results[task] && ledger->results[task]->has_wrapped) return false;
    return true;
}

mr_shape *mr_result_shape(const mr_ledger *ledger) {
    const mr_job *job = &ledger->plan->job;
    if (job->result_schema || job->draft_schema) return NULL; /* The files say what they hold. */
    const mr_shape *planned = job->result_shape ? job->result_shape : job->shape;
    const bool lost_titles = job->titles_are_tentative && !mr_ledger_has_titles(ledger);
    if (!job->result_shape && !job->prints_records && (!planned || lost_titles)) return NULL;
    mr_shape shape = planned ? *planned : (mr_shape)MR__SHAPE__INIT;
    mr_format_spec format = *mr_shape_format(planned);
    shape.line_end = job->result_shape ? mr_to_binary(mr_str("\n")) : job->line_end;
    shape.schema = NULL;
    shape.has_totals = job->prints_totals && !job->result_shape;
    if (!job->result_shape) note_quotes(ledger, &shape);
    if (is_json_lines(ledger)) {
        format.framing = MR__FRAMING__JSONL;
        shape.format = &format;
    }
    if (lost_titles) {
        shape.title_row.len = shape.n_titles = 0;
        format.header = false;
        shape.format = &format;
    }
    return mr_message_copy(&shape);
}
