#include "watch/trace.h"

#include "watch/json.h"

#include <stdlib.h>

typedef struct {
    mr_buffer *out;
    json_t *numbers;    /* Each worker's, by its name, which lasts from round to round. */
    json_t *this_round; /* The same, by id. */
} tracer;

/* A damaged history may hold any number. */
static json_int_t microseconds(uint64_t ms) {
    return (json_int_t)MR_MIN(ms, INT64_MAX / 1000) * 1000;
}

static void add_name(tracer *trace, const char *kind, json_t *process, uint32_t thread,
                     json_t *name) {
    mr_json_append_item(trace->out,
                        json_pack("{ss ss sO sI s{so}}", "ph", "M", "name", kind, "pid", process,
                                  "tid", (json_int_t)thread, "args", "name", name));
}

/* Thread ids are unique across processes, as Perfetto expects. */
static uint32_t thread_of(const json_t *process, uint32_t slot) {
    return (uint32_t)json_integer_value(process) * (MR_MAX_SLOTS + 1) + slot + 1;
}

static void add_worker(tracer *trace, const mr_worker_status *worker) {
    char *name = mr_sprintf("worker %u on %s", worker->pid, mr_shown(worker->host, "").text);
    json_t *process = json_object_get(trace->numbers, name);
    if (!process) {
        process = json_integer((json_int_t)json_object_size(trace->numbers) + 1);
        json_object_set_new(trace->numbers, name, process);
        add_name(trace, "process_name", process, 0, json_string(name));
        for (uint32_t slot = 0; slot < MR_MIN(worker->slots, (uint32_t)MR_MAX_SLOTS); slot++)
            add_name(trace, "thread_name", process, thread_of(process, slot),
                     json_sprintf("slot %u", slot));
    }
    json_object_setn_nocheck(trace->this_round, (const char *)&worker->id, sizeof worker->id,
                             process);
    free(name);
}

static void add_attempt(tracer *trace, const mr_attempt *attempt) {
    json_t *process =
        json_object_getn(trace->this_round, (const char *)&attempt->worker, sizeof attempt->worker);
    if (!process) return;
    const char *phase = mr_phase_name(attempt->phase);
    bool is_done = attempt->outcome == MR__ATTEMPT__OUTCOME__DONE;
    json_t *name = json_sprintf("%s %u%s%s%s", phase, attempt->task,
                                attempt->is_backup  ? ", backup"
                                : attempt->is_retry ? ", retry"
                                                    : "",
                                is_done ? "" : ": ", is_done ? "" : mr_outcome_name(attempt));
    mr_json_append_item(trace->out, json_pack("{ss so ss sO sI sI sI so}", "ph", "X", "name", name,
                                              "cat", phase, "pid", process, "tid",
                                              (json_int_t)thread_of(process, attempt->slot), "ts",
                                              microseconds(attempt->start_ms), "dur",
                                              microseconds(mr_attempt_ms(attempt)), "args",
                                              mr_attempt_json(attempt)));
}

static void add_round(tracer *trace, const Mr__RoundStart *round) {
    json_object_clear(trace->this_round);
    mr_json_append_item(
        trace->out,
        json_pack("{ss ss so sI si si}", "ph", "i", "s", "g", "name",
                  json_sprintf("step %u, %s", round->step + 1, mr_shown(round->name, "").text),
                  "ts", microseconds(round->start_ms), "pid", 0, "tid", 0));
}

static void add_event(void *trace, const mr_history_event *event) {
    if (event->what_case == MR__EVENT__WHAT_ROUND) add_round(trace, event->round);
    if (event->what_case == MR__EVENT__WHAT_WORKER) add_worker(trace, event->worker);
    if (event->what_case == MR__EVENT__WHAT_ATTEMPT) add_attempt(trace, event->attempt);
}

static const char OPENING[] = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[";

bool mr_is_trace(mr_bytes head) {
    return mr_bytes_start_with(head, mr_str(OPENING));
}

mr_status mr_trace_write(const char *state_folder, const mr_job_view *view, mr_buffer *out,
                         mr_error *err) {
    tracer trace = {out, json_object(), json_object()};
    mr_buffer_printf(out, "%s", OPENING);
    mr_status status = mr_view_visit_all(state_folder, view, add_event, &trace, err);
    mr_buffer_printf(out, "\n]}\n");
    json_decref(trace.numbers);
    json_decref(trace.this_round);
    return status;
}
