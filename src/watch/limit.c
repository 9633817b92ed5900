/* Retries and skew are judged by the time that they added, since their attempts are busy with user
 * code or the disk like any others. If neither added much, the limit is what attempts did most. */
#include "watch/limit.h"

#include "base/log.h"
#include "base/stopwatch.h"
#include "base/units.h"
#include "coordinator/history.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TELLING_SHARE = 4, /* Retries or skew are the limit if they took a quarter of the time. */
    MANY_RECORDS = 1000,
    STANDS_OUT = 2, /* Times the mean of the phase's other tasks. */
};

/* The stopwatch has one activity for every app, and only the round says whose app it is. */
enum { IN_BUILT_IN = MR_ACTIVITIES, USES_OF_TIME };

typedef struct {
    mr_phase phase;
    uint32_t task;
    uint64_t ms, usual_ms;
    bool is_one_key;                      /* It has many records, and one key has most of them. */
    char culprit[sizeof(mr_quoted) + 32]; /* Its hot key or its file, for the sentence. */
} slow_task;

/* One phase of one round. */
typedef struct {
    uint64_t first_ms, last_ms, useful_ms, wasted_ms, longest_wasted_ms;
    uint32_t at_once, done; /* Those that were cancelled count as done: they were at work too. */
    slow_task slowest;
} phase_account;

typedef struct {
    phase_account phases[2];
    uint64_t working_ms, retry_ms, skew_ms; /* Of the job's own time, not summed over slots. */
    uint64_t ended_ms, slots;
    uint64_t wasted_attempts, spent_us[USES_OF_TIME];
    bool is_built_in; /* The current round is. */
    slow_task straggler;
} account;

static void note_slowest(phase_account *phase, const mr_attempt *attempt) {
    phase->slowest = (slow_task){attempt->phase, attempt->task, mr_attempt_ms(attempt)};
    slow_task *slow = &phase->slowest;
    const Mr__HotKey *hot = attempt->n_hot_keys > 0 ? attempt->hot_keys[0] : NULL;
    slow->is_one_key = hot && hot->records >= MR_MAX(attempt->records_in / 2, MANY_RECORDS);
    if (hot && hot->records >= attempt->records_in / 5)
        snprintf(slow->culprit, sizeof slow->culprit, ", with the key %s,",
                 mr_quote(mr_from_binary(hot->key)).text);
    else if (attempt->files == 1)
        snprintf(slow->culprit, sizeof slow->culprit, ", on %s,",
                 mr_quote(mr_str(attempt->input)).text);
}

static void add_attempt(account *job, const mr_attempt *attempt) {
    phase_account *phase = &job->phases[attempt->phase == MR_REDUCE];
    const uint64_t ms = mr_attempt_ms(attempt);
    phase->first_ms =
        phase->at_once ? MR_MIN(phase->first_ms, attempt->start_ms) : attempt->start_ms;
    phase->last_ms = MR_MAX(phase->last_ms, attempt->end_ms);
    phase->at_once = MR_MAX(phase->at_once, MR_MAX(attempt->at_once, 1));
    if (mr_attempt_went_wrong(attempt) || attempt->is_redo) {
        job->wasted_attempts++;
        phase->wasted_ms += ms;
        phase->longest_wasted_ms = MR_MAX(phase->longest_wasted_ms, ms);
    } else {
        phase->done++;
        phase->useful_ms += ms;
        if (ms > phase->slowest.ms) note_slowest(phase, attempt);
        for (size_t i = 0; i < MR_MIN(attempt->n_spent_us, (size_t)MR_ACTIVITIES); i++)
            job->spent_us[i == MR_IN_APP && job->is_built_in ? IN_BUILT_IN : i] +=
                attempt->spent_us[i];
    }
}

static void close_phase(account *job, phase_account *phase) {
    if (!phase->at_once) return;
    uint64_t span_ms = phase->last_ms - phase->first_ms;
    uint64_t delay_ms = span_ms - MR_MIN(phase->useful_ms / phase->at_once, span_ms);
    uint64_t retry_ms = MR_MAX(phase->wasted_ms / phase->at_once, phase->longest_wasted_ms);
    job->retry_ms +=
        phase->done == 0 && phase->wasted_ms > 0 ? span_ms : MR_MIN(retry_ms, delay_ms);
    slow_task *slowest = &phase->slowest;
    if (phase->done > 1)
        slowest->usual_ms = (phase->useful_ms - slowest->ms) / (phase->done - 1);
    else if (slowest->is_one_key && job->slots > 1)
        delay_ms = span_ms - span_ms / job->slots; /* No -r would have shared it out. */
    else
        return;
    if (slowest->ms <= STANDS_OUT * slowest->usual_ms) return;
    job->skew_ms += MR_MIN(slowest->ms - slowest->usual_ms, delay_ms);
    if (slowest->ms > job->straggler.ms) job->straggler = *slowest;
}

/* Maps that run again overlap the reduces, so a round's time is not the sum of its phases'. */
static void close_round(account *job) {
    phase_account *maps = &job->phases[MR_MAP], *reduces = &job->phases[MR_REDUCE];
    job->working_ms += MR_MAX(maps->last_ms, reduces->last_ms) -
                       (maps->at_once ? maps->first_ms : reduces->first_ms);
    close_phase(job, maps);
    close_phase(job, reduces);
    job->ended_ms = MR_MAX(job->ended_ms, MR_MAX(maps->last_ms, reduces->last_ms));
    *maps = *reduces = (phase_account){0};
    job->slots = 0;
}

static void add_event(void *owner, const mr_history_event *event) {
    account *job = owner;
    if (event->what_case == MR__EVENT__WHAT_WORKER) job->slots += event->worker->slots;
    if (event->what_case == MR__EVENT__WHAT_ROUND) {
        close_round(job);
        job->is_built_in = event->round->is_built_in;
    }
    if (event->what_case == MR__EVENT__WHAT_ATTEMPT) add_attempt(job, event->attempt);
}

MR_PRINTF(3, 4) static void conclude(mr_limit *out, const char *cause, const char *format, ...) {
    out->cause = cause;
    int length =
        snprintf(out->sentence, sizeof out->sentence, "This %s%sjob was limited by %s: ", out->fate,
                 *out->fate ? " " : "", cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->sentence + length, sizeof out->sentence - (size_t)length, format, arguments);
    va_end(arguments);
}

static unsigned percent(uint64_t part, uint64_t whole) {
    return (unsigned)MR_MIN(100 * part / MR_MAX(whole, 1), 100);
}

static void blame_activity(const account *job, mr_limit *out) {
    static const struct {
        const char *cause, *doing, *remedy;
    } WORDS[USES_OF_TIME] = {
        [MR_IN_APP] = {"user code", "in the app's map, combine and reduce",
                       "make that code faster, or give it more slots"},
        [MR_SORTING] = {"sorting", "sorting and merging map output",
                        "shrink that with a fold or a combiner, or give more --memory"},
        [MR_ON_DISK] = {"disk", "reading and writing files", "put --scratch on a faster disk"},
        [MR_ON_NETWORK] = {"network", "waiting for data to cross it",
                           "shrink map output with a fold or a combiner, or give more slots"},
        [IN_BUILT_IN] = {"CPU", "decoding records and computing in built-in apps",
                         "give it more slots or more machines"},
    };
    size_t most = 0;
    uint64_t total_us = 0;
    for (size_t i = 0; i < USES_OF_TIME; i++) {
        total_us += job->spent_us[i];
        if (job->spent_us[i] > job->spent_us[most]) most = i;
    }
    out->remedy = WORDS[most].remedy;
    if (total_us == 0)
        *out = (mr_limit){"unknown", out->fate, "",
                          "No task of this job finished, so there is no telling what limited it."};
    else
        conclude(out, WORDS[most].cause, "its tasks spent %u%% of their time %s.",
                 percent(job->spent_us[most], total_us), WORDS[most].doing);
}

static const char *straggler_remedy(const slow_task *slow) {
    if (slow->phase == MR_MAP)
        return "spread that map's input with a smaller --split-size, or look for costly records";
    if (*slow->culprit) return "shrink that key's values before the reduce, drop it, or spread it";
    return "give a larger -r, or look for a costly key or a slow machine";
}

static void judge(const account *job, uint64_t elapsed_ms, mr_limit *out) {
    const slow_task *slow = &job->straggler;
    const uint64_t telling_ms = job->working_ms / TELLING_SHARE;
    if (job->working_ms <= elapsed_ms / TELLING_SHARE && job->retry_ms <= telling_ms) {
        out->remedy = "";
        conclude(out, "waiting",
                 "tasks ran for only %u%% of its time, and the rest went on planning, finding "
                 "workers and delivering the result.",
                 percent(job->working_ms, elapsed_ms));
    } else if (job->retry_ms > telling_ms && job->retry_ms >= job->skew_ms) {
        out->remedy = "see why with `millrace logs DIR --failed`";
        conclude(out, "retries",
                 "%" PRIu64
                 " attempt%s that failed or redid lost work cost about %u%% of its time.",
                 job->wasted_attempts, mr_plural(job->wasted_attempts),
                 percent(job->retry_ms, elapsed_ms));
    } else if (job->skew_ms > telling_ms) {
        out->remedy = straggler_remedy(slow);
        conclude(out, "skew", "%s %u%s took %s, while other slots stood idle%s%s.",
                 mr_phase_name(slow->phase), slow->task, slow->culprit,
                 mr_duration_text(slow->ms).text, slow->usual_ms ? " after tasks of about " : "",
                 slow->usual_ms ? mr_duration_text(slow->usual_ms).text : "");
    } else {
        blame_activity(job, out);
    }
}

mr_status mr_limit_find(const char *state_folder, const mr_job_view *view, mr_limit *out,
                        mr_error *err) {
    account job = {0};
    MR_TRY(mr_view_visit_all(state_folder, view, add_event, &job, err));
    close_round(&job);
    out->fate = view->status->state == MR__JOB_STATE__DONE ? "" : mr_view_state_name(view);
    judge(&job, MR_MAX(view->status->elapsed_ms, job.ended_ms), out);
    return MR_OK;
}
