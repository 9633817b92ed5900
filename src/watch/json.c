#include "watch/json.h"

#include "base/log.h"

enum { JSON_VERSION = 1 };

typedef struct {
    const char *name;
    uint64_t value;
} number_field;

static json_t *text_json(mr_bytes text, const char *kept) {
    mr_shown_text shown;
    return json_stringn(shown.text, mr_escape(text, kept, shown.text, sizeof shown.text));
}

static json_t *hot_keys_json(Mr__HotKey *const *keys, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_pack("{so sI}", "key",
                                               text_json(mr_from_binary(keys[i]->key), ""),
                                               "records", (json_int_t)keys[i]->records));
    return array;
}

static void set_text(json_t *object, const char *name, mr_bytes text, const char *kept) {
    if (text.size > 0) json_object_set_new(object, name, text_json(text, kept));
}

json_t *mr_attempt_json(const mr_attempt *attempt) {
    const number_field fields[] = {
        {"task", attempt->task},
        {"worker", attempt->worker},
        {"slot", attempt->slot},
        {"start", attempt->start_ms},
        {"end", attempt->end_ms},
        {"bytes_in", attempt->bytes_in},
        {"bytes_out", attempt->bytes_out},
        {"records_in", attempt->records_in},
        {"records_out", attempt->records_out},
        {"files", attempt->files},
    };
    json_t *object = json_pack("{ss ss ss}", "type", "attempt", "phase",
                               mr_phase_name(attempt->phase), "outcome", mr_outcome_name(attempt));
    for (const number_field *field = fields; field < fields + MR_COUNT(fields); field++)
        if (field->value)
            json_object_set_new(object, field->name, json_integer((json_int_t)field->value));
    if (attempt->is_retry) json_object_set_new(object, "retry", json_true());
    if (attempt->is_backup) json_object_set_new(object, "backup", json_true());
    set_text(object, "input", mr_str(attempt->input), "");
    set_text(object, "message", mr_str(attempt->message), "\n\t");
    set_text(object, "stderr", mr_from_binary(attempt->log_tail), "\n\t");
    if (attempt->n_hot_keys > 0)
        json_object_set_new(object, "hot_keys",
                            hot_keys_json(attempt->hot_keys, attempt->n_hot_keys));
    return object;
}

static json_t *skew_json(const mr_skew *skew) {
    return json_pack("{sI sf sI sI sf sI so ss}", "partition", (json_int_t)skew->partition,
                     "seconds", (double)skew->elapsed_ms / 1000, "records",
                     (json_int_t)skew->records, "bytes", (json_int_t)skew->bytes, "usual_seconds",
                     (double)skew->usual_ms / 1000, "usual_bytes", (json_int_t)skew->usual_bytes,
                     "hot_keys", hot_keys_json(skew->hot_keys, skew->n_hot_keys), "advice",
                     skew->advice);
}

static json_t *advice_json(const mr_advice *advice) {
    return json_pack("{sI so so}", "task", (json_int_t)advice->task, "finding",
                     text_json(mr_str(advice->finding), ""), "remedy",
                     text_json(mr_str(advice->remedy), ""));
}

static json_t *bad_files_json(const mr_phase_status *phase) {
    json_t *array = json_array();
    for (size_t i = 0; i < phase->n_bad_files; i++) {
        const mr_skipped *file = phase->bad_files[i];
        json_array_append_new(array,
                              json_pack("{so so}", "file", text_json(mr_str(file->where), ""),
                                        "reason", text_json(mr_str(file->reason), "\n")));
    }
    return array;
}

static json_t *phase_json(const mr_job_view *view, const mr_phase_status *phase) {
    const mr_task_result *total = phase->total;
    const number_field fields[] = {
        {"tasks", phase->tasks},
        {"done", phase->done},
        {"resumed", phase->resumed},
        {"running", view->alive ? phase->running : 0},
        {"attempts", phase->attempts},
        {"failed", phase->failed},
        {"backups", phase->backups},
        {"redone", phase->redone},
        {"skipped", phase->skipped},
        {"records_in", total->records_in},
        {"bytes_in", total->bytes_in},
        {"records_out", total->records_out},
        {"bytes_out", total->bytes_out},
        {"bytes_expected", phase->bytes_expected},
        {"bytes_done", phase->bytes_done},
        {"bytes_per_second", phase->bytes_per_second},
        {"skipped_files", phase->skipped_files},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < MR_COUNT(fields); i++)
        json_object_set_new(object, fields[i].name, json_integer((json_int_t)fields[i].value));
    if (phase->n_bad_files > 0) json_object_set_new(object, "bad_files", bad_files_json(phase));
    if (phase->advice) json_object_set_new(object, "advice", advice_json(phase->advice));
    if (phase->skew) json_object_set_new(object, "skew", skew_json(phase->skew));
    return object;
}

static json_t *worker_json(const mr_job_view *view, size_t index) {
    const mr_worker_status *worker = view->status->workers[index];
    return json_pack("{sI ss sI sI ss sI sI sI}", "id", (json_int_t)worker->id, "host",
                     mr_shown(worker->host, "").text, "pid", (json_int_t)worker->pid, "slots",
                     (json_int_t)worker->slots, "state", mr_view_worker_state(view, worker),
                     "tasks", (json_int_t)worker->tasks, "failures", (json_int_t)worker->failures,
                     "calls", (json_int_t)worker->calls);
}

static json_t *counters_json(mr_counter *const *counters, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, mr_shown(counters[i]->name, "").text,
                            json_integer(counters[i]->total));
    return object;
}

static json_t *phases_json(const mr_job_view *view, mr_phase_status *const *phases) {
    return json_pack("{so so}", "map", phase_json(view, phases[MR_MAP]), "reduce",
                     phase_json(view, phases[MR_REDUCE]));
}

static json_t *preparation_json(const Mr__Preparation *preparation) {
    if (!preparation) return json_null();
    return json_pack("{ss sI sI}", "work", mr_preparation_name(preparation), "tasks",
                     (json_int_t)preparation->tasks, "done", (json_int_t)preparation->done);
}

static json_t *chain_json(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (job->steps == 0) return json_null();
    json_t *rounds = json_array();
    for (size_t i = 0; i < job->n_earlier_rounds; i++) {
        const Mr__Round *round = job->earlier_rounds[i];
        json_array_append_new(rounds,
                              json_pack("{sI ss sf so so}", "step", (json_int_t)round->step + 1,
                                        "name", mr_shown(round->name, "").text, "seconds",
                                        (double)round->elapsed_ms / 1000, "phases",
                                        phases_json(view, round->phases), "counters",
                                        counters_json(round->counters, round->n_counters)));
    }
    return json_pack("{sI sI ss sf so}", "step", (json_int_t)job->step + 1, "steps",
                     (json_int_t)job->steps, "name", mr_shown(job->step_name, "").text,
                     "share_done", mr_chain_share_done(job), "earlier_rounds", rounds);
}

json_t *mr_job_status_json(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (!job)
        return json_pack("{si ss}", "version", JSON_VERSION, "state", mr_view_state_name(view));
    json_t *workers = json_array();
    for (size_t i = 0; i < job->n_workers; i++)
        json_array_append_new(workers, worker_json(view, i));
    json_t *running = json_array();
    for (size_t i = 0; view->alive && i < job->n_running; i++)
        json_array_append_new(running, mr_attempt_json(job->running[i]));
    uint64_t left_ms =
        mr_view_is_running(view) ? mr_phase_ms_left(job->phases[mr_current_phase(job)]) : MR_NEVER;
    json_t *left = left_ms == MR_NEVER ? json_null() : json_real((double)left_ms / 1000);
    return json_pack(
        "{si ss ss ss? sb ss sI sf so so so so so so so sI}", "version", JSON_VERSION, "name",
        mr_shown(job->name, "").text, "state", mr_view_state_name(view), "error",
        *job->message ? mr_shown(job->message, "\n\t").text : NULL, "waiting_for_workers",
        mr_view_waits_for_workers(view), "host", mr_shown(job->host, "").text, "pid",
        (json_int_t)job->pid, "seconds", (double)job->elapsed_ms / 1000, "seconds_left", left,
        "running", running, "preparing", preparation_json(job->preparation), "phases",
        phases_json(view, job->phases), "counters", counters_json(job->counters, job->n_counters),
        "workers", workers, "chain", chain_json(view), "kept_bytes", (json_int_t)view->kept_bytes);
}

/* In JSON, a '<' can only be within a string. */
static int append_escaped(const char *text, size_t size, void *out) {
    for (const char *end = text + size, *bracket; text < end; text = bracket + 1) {
        bracket = memchr(text, '<', (size_t)(end - text));
        mr_buffer_append(out, mr_bytes_between(text, bracket ? bracket : end));
        if (!bracket) break;
        mr_buffer_append(out, mr_str("\\u003c"));
    }
    return 0;
}

void mr_json_append_item(mr_buffer *array, json_t *item) {
    mr_buffer_printf(array, "%s\n", array->data[array->size - 1] == '[' ? "" : ",");
    mr_json_append(array, item);
}

void mr_json_append(mr_buffer *out, json_t *json) {
    json_dump_callback(mr_allocated(json), append_escaped, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    json_decref(json);
}
