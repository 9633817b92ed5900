#include "coordinator/skew.h"

#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    STANDS_OUT = 2,     /* Times the others' mean. */
    SHARE_OF_JOB = 20,  /* A delay counts from this fraction of the job's time, */
    LONG_MS = 1000,     /* if it is this long, */
    MANY_VALUES = 20000 /* or if a key this large explains it. */
};

static bool is_lopsided(const mr_skew *skew) {
    return skew->bytes >= STANDS_OUT * skew->usual_bytes;
}

static bool is_spread(const mr_job *job, const Mr__HotKey *hot) {
    for (size_t i = 0; i < job->n_spread_keys; i++) {
        const Mr__SpreadKey *spread = job->spread_keys[i];
        if (mr_bytes_equal(mr_from_binary(spread->key), mr_from_binary(hot->key)))
            return !spread->partners || !spread->partners->has_more;
    }
    return false;
}

/* A key is to blame if it alone is a good part of a partition that is too large. A spread key's
 * records are bundles, whose number would mislead. */
static size_t count_hot_keys(const mr_skew *skew, const Mr__Load *load, const mr_job *job) {
    size_t count = 0;
    while (is_lopsided(skew) && count < load->n_hot_keys &&
           load->hot_keys[count]->records >= skew->records / 5 &&
           !is_spread(job, load->hot_keys[count]))
        count++;
    return count;
}

static bool held_job_up(const mr_skew *skew, uint64_t elapsed_ms) {
    if (skew->elapsed_ms <= STANDS_OUT * skew->usual_ms) return false;
    uint64_t delay_ms = skew->elapsed_ms - skew->usual_ms;
    bool is_explained = skew->n_hot_keys > 0 && skew->hot_keys[0]->records >= MANY_VALUES;
    return delay_ms >= elapsed_ms / SHARE_OF_JOB && (delay_ms >= LONG_MS || is_explained);
}

mr_skew *mr_skew_find(const mr_ledger *ledger, uint32_t epoch, uint64_t elapsed_ms) {
    const mr_plan *plan = ledger->plan;
    const mr_task_result *slowest = NULL;
    mr_skew skew = MR__SKEW__INIT;
    uint64_t count = 0, total_ms = 0, total_bytes = 0;
    for (uint32_t task = mr_plan_maps(plan); task < mr_plan_task_count(plan); task++) {
        const mr_task_result *result = ledger->results[task];
        if (!result || !result->load) continue;
        count++;
        total_ms += result->load->elapsed_ms;
        total_bytes += result->bytes_in;
        skew.all_records += result->records_in;
        if (ledger->attempts[task] >> 32 != epoch) continue;
        if (slowest && slowest->load->elapsed_ms >= result->load->elapsed_ms) continue;
        slowest = result;
        skew.partition = mr_plan_index(plan, task);
    }
    if (!slowest || count < 2) return NULL;
    skew.elapsed_ms = slowest->load->elapsed_ms;
    skew.records = slowest->records_in;
    skew.bytes = slowest->bytes_in;
    skew.usual_ms = (total_ms - skew.elapsed_ms) / (count - 1);
    skew.usual_bytes = (total_bytes - skew.bytes) / (count - 1);
    skew.hot_keys = slowest->load->hot_keys;
    skew.n_hot_keys = count_hot_keys(&skew, slowest->load, &plan->job);
    skew.advice = (char *)mr_skew_advice(&skew, plan);
    return held_job_up(&skew, elapsed_ms) ? mr_message_copy(&skew) : NULL;
}

const char *mr_hot_key_advice(const mr_app_info *app) {
    if (app->spreads)
        return "one task writes all of a hot key's rows: leave the key out with select, or name it "
               "with "
               "--null if it stands for no value";
    if (app->flags & MR_AGGREGATES)
        return "a quantile or a distinct count needs all of a key's values in one task: leave the "
               "key out with select, or group by more fields";
    return "one task reduces all of a key: shrink it with a fold or a combiner, drop it in map, or "
           "add a suffix that spreads it and merge in a second step";
}

const char *mr_skew_advice(const mr_skew *skew, const mr_plan *plan) {
    if (skew->n_hot_keys > 0 || (is_lopsided(skew) && plan->job.n_spread_keys > 0))
        return mr_hot_key_advice(plan->app);
    if (is_lopsided(skew))
        return "no one key has most of its records: give a larger -r, and look for very large "
               "values or an uneven partitioner";
    return "its input is of the usual size: look for a slow machine, or a key that is costly to "
           "reduce";
}

void mr_skew_describe(const mr_skew *skew, const char *before, mr_buffer *text) {
    if (!skew) return;
    mr_buffer_printf(text,
                     "%sskew: partition %u was the slowest, with %.2f s for %s; the others "
                     "averaged %.2f s for %s",
                     before, skew->partition, (double)skew->elapsed_ms / 1000,
                     mr_size_text(skew->bytes).text, (double)skew->usual_ms / 1000,
                     mr_size_text(skew->usual_bytes).text);
    for (size_t i = 0; i < skew->n_hot_keys; i++) {
        const Mr__HotKey *hot = skew->hot_keys[i];
        mr_buffer_printf(text, "%s  hot key %s: %" PRIu64 " records, %.0f%% of those shuffled",
                         before, mr_quote(mr_from_binary(hot->key)).text, hot->records,
                         100 * (double)hot->records / (double)MR_MAX(skew->all_records, 1));
    }
    mr_buffer_printf(text, "%s  %s", before, skew->advice);
}
