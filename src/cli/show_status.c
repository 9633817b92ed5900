#include "cli/show_status.h"

#include "base/log.h"
#include "base/units.h"
#include "engine/control.h"
#include "engine/kept.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

enum { JSON_VERSION = 1 };

static const char *job_state(const mr_job_view *view) {
    if (!view->status) return "planning";
    switch (view->status->state) {
    case MR__JOB_STATE__DONE: return "done";
    case MR__JOB_STATE__FAILED: return "failed";
    case MR__JOB_STATE__STOPPED: return "stopped";
    default: return view->alive ? "running" : "interrupted";
    }
}

static const char *worker_state(const mr_job_view *view, const mr_worker_status *worker) {
    switch (worker->state) {
    case MR__WORKER_STATE__ACTIVE: return view->alive ? "active" : "lost";
    case MR__WORKER_STATE__SET_ASIDE: return "set aside";
    case MR__WORKER_STATE__LEFT: return "left";
    default: return "lost";
    }
}

static bool waits_for_workers(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    for (size_t i = 0; i < job->n_workers; i++)
        if (job->workers[i]->state == MR__WORKER_STATE__ACTIVE) return false;
    return view->alive && job->state == MR__JOB_STATE__RUNNING;
}

/* Valid UTF-8 with no control but those in `kept`, which suits JSON and terminals alike. */
typedef struct {
    char text[4 * sizeof((mr_error *)0)->message];
} shown_text;

static shown_text shown(const char *text, const char *kept) {
    shown_text out;
    mr_escape(mr_str(text), kept, out.text, sizeof out.text);
    return out;
}

static json_t *skew_json(const mr_skew *skew) {
    json_t *keys = json_array();
    for (size_t i = 0; i < skew->n_hot_keys; i++) {
        shown_text key;
        mr_escape(mr_from_binary(skew->hot_keys[i]->key), "", key.text, sizeof key.text);
        json_array_append_new(keys, json_pack("{ss sI}", "key", key.text, "records",
                                              (json_int_t)skew->hot_keys[i]->records));
    }
    return json_pack("{sI sf sI sI sf sI so ss}", "partition", (json_int_t)skew->partition,
                     "seconds", (double)skew->elapsed_ms / 1000, "records",
                     (json_int_t)skew->records, "bytes", (json_int_t)skew->bytes, "usual_seconds",
                     (double)skew->usual_ms / 1000, "usual_bytes", (json_int_t)skew->usual_bytes,
                     "hot_keys", keys, "advice", mr_skew_advice(skew));
}

static json_t *phase_json(const mr_job_view *view, const mr_phase_status *phase) {
    const mr_task_result *total = phase->total;
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"tasks", phase->tasks},         {"done", phase->done},
        {"resumed", phase->resumed},     {"running", view->alive ? phase->running : 0},
        {"attempts", phase->attempts},   {"failed", phase->failed},
        {"backups", phase->backups},     {"redone", phase->redone},
        {"skipped", phase->skipped},     {"records_in", total->records_in},
        {"bytes_in", total->bytes_in},   {"records_out", total->records_out},
        {"bytes_out", total->bytes_out},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < MR_COUNT(fields); i++)
        json_object_set_new(object, fields[i].name, json_integer((json_int_t)fields[i].value));
    if (phase->skew) json_object_set_new(object, "skew", skew_json(phase->skew));
    return object;
}

static json_t *worker_json(const mr_job_view *view, size_t index) {
    const mr_worker_status *worker = view->status->workers[index];
    return json_pack("{sI ss sI sI ss sI sI sI}", "id", (json_int_t)index + 1, "host",
                     shown(worker->host, "").text, "pid", (json_int_t)worker->pid, "slots",
                     (json_int_t)worker->slots, "state", worker_state(view, worker), "tasks",
                     (json_int_t)worker->tasks, "failures", (json_int_t)worker->failures, "calls",
                     (json_int_t)worker->calls);
}

static json_t *counters_json(mr_counter *const *counters, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, shown(counters[i]->name, "").text,
                            json_integer(counters[i]->total));
    return object;
}

static json_t *phases_json(const mr_job_view *view, mr_phase_status *const *phases) {
    return json_pack("{so so}", "map", phase_json(view, phases[MR_MAP]), "reduce",
                     phase_json(view, phases[MR_REDUCE]));
}

static json_t *chain_json(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (job->steps == 0) return json_null();
    json_t *rounds = json_array();
    for (size_t i = 0; i < job->n_earlier_rounds; i++) {
        const Mr__Round *round = job->earlier_rounds[i];
        json_array_append_new(rounds,
                              json_pack("{sI ss sf so so}", "step", (json_int_t)round->step + 1,
                                        "name", shown(round->name, "").text, "seconds",
                                        (double)round->elapsed_ms / 1000, "phases",
                                        phases_json(view, round->phases), "counters",
                                        counters_json(round->counters, round->n_counters)));
    }
    return json_pack("{sI sI ss so}", "step", (json_int_t)job->step + 1, "steps",
                     (json_int_t)job->steps, "name", shown(job->step_name, "").text,
                     "earlier_rounds", rounds);
}

static json_t *job_json(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (!job) return json_pack("{si ss}", "version", JSON_VERSION, "state", job_state(view));
    json_t *workers = json_array();
    for (size_t i = 0; i < job->n_workers; i++)
        json_array_append_new(workers, worker_json(view, i));
    return json_pack("{si ss ss ss? sb ss sI sf so so so so sI}", "version", JSON_VERSION, "name",
                     shown(job->name, "").text, "state", job_state(view), "error",
                     *job->message ? shown(job->message, "\n\t").text : NULL, "waiting_for_workers",
                     waits_for_workers(view), "host", shown(job->host, "").text, "pid",
                     (json_int_t)job->pid, "seconds", (double)job->elapsed_ms / 1000, "phases",
                     phases_json(view, job->phases), "counters",
                     counters_json(job->counters, job->n_counters), "workers", workers, "chain",
                     chain_json(view), "kept_bytes", (json_int_t)view->kept_bytes);
}

static void print_json(const mr_job_view *view) {
    json_t *json = mr_allocated(job_json(view));
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(json);
}

static void print_phases(const mr_job_view *view) {
    printf("\n%-7s %13s %8s %9s %7s %8s %11s %11s\n", "phase", "done", "running", "attempts",
           "failed", "backups", "in", "out");
    for (mr_phase which = MR_MAP; which <= MR_REDUCE; which++) {
        const mr_phase_status *phase = view->status->phases[which];
        char done[32];
        snprintf(done, sizeof done, "%u/%u", phase->done, phase->tasks);
        printf("%-7s %13s %8u %9" PRIu64 " %7" PRIu64 " %8" PRIu64 " %11s %11s\n",
               mr_phase_name(which), done, view->alive ? phase->running : 0, phase->attempts,
               phase->failed, phase->backups, mr_size_text(phase->total->bytes_in).text,
               mr_size_text(phase->total->bytes_out).text);
    }
}

static void print_workers(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (job->n_workers > 0)
        printf("\n%-7s %-10s %5s %7s %9s %8s  %s\n", "worker", "state", "slots", "tasks",
               "failures", "calls", "process");
    for (size_t i = 0; i < job->n_workers; i++) {
        const mr_worker_status *worker = job->workers[i];
        printf("%-7zu %-10s %5u %7" PRIu64 " %9" PRIu64 " %8" PRIu64 "  %u on %s\n", i + 1,
               worker_state(view, worker), worker->slots, worker->tasks, worker->failures,
               worker->calls, worker->pid, shown(worker->host, "").text);
    }
}

/* The current round's, or else that of the latest round that had any. */
static void print_skew(const mr_job_status *job) {
    const mr_skew *skew = job->phases[MR_REDUCE]->skew;
    size_t round = job->n_earlier_rounds;
    while (!skew && round > 0) skew = job->earlier_rounds[--round]->phases[MR_REDUCE]->skew;
    if (!skew) return;
    if (round < job->n_earlier_rounds)
        printf("\nin step %u:", job->earlier_rounds[round]->step + 1);
    mr_buffer text = {0};
    mr_skew_describe(skew, "\n", &text);
    puts(text.data);
    mr_buffer_free(&text);
}

static void print_text(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (!job) {
        puts(job_state(view));
        return;
    }
    printf("%s: %s after %.1f s%s\n", shown(job->name, "").text, job_state(view),
           (double)job->elapsed_ms / 1000,
           waits_for_workers(view) ? ", waiting for a worker to join" : "");
    if (*job->message) printf("%s\n", shown(job->message, "\n\t").text);
    if (job->steps > 0)
        printf("step %u of %u, %s; round %zu in all\n", job->step + 1, job->steps,
               shown(job->step_name, "").text, job->n_earlier_rounds + 1);
    if (view->kept_bytes > 0)
        printf("%s is kept for the next run; `millrace clean` frees it\n",
               mr_size_text(view->kept_bytes).text);
    print_phases(view);
    print_workers(view);
    print_skew(job);
    uint64_t skipped = job->phases[MR_MAP]->skipped + job->phases[MR_REDUCE]->skipped;
    if (skipped > 0) printf("\nskipped %" PRIu64 " bad record%s\n", skipped, mr_plural(skipped));
    for (size_t i = 0; i < job->n_counters; i++)
        printf("%s%s=%" PRId64 "\n", i ? "" : "\n", shown(job->counters[i]->name, "").text,
               job->counters[i]->total);
}

mr_status mr_show_status(const char *output, bool as_json, mr_error *err) {
    mr_job_view view;
    mr_status status = mr_view_job(output, &view, err);
    if (status == MR_OK && !view.alive) view.kept_bytes = mr_kept_size(output);
    if (status == MR_OK) (as_json ? print_json : print_text)(&view);
    mr_message_free(view.status);
    return status;
}
