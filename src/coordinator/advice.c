#include "coordinator/advice.h"

#include "base/log.h"
#include "base/units.h"
#include "coordinator/skew.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    HOT_KEY_MS = 2000, /* How long a task must have run to be named for each of these. */
    STRAGGLER_MS = 3000,
    SLOW_CODE_MS = 10000,
    SHARE_OF_ROUND = 20, /* It must also have taken this fraction of the round's time. */
    STANDS_OUT = 2,      /* Times the others' mean. */
    SLOW_BYTES_PER_SECOND = MR_MIB,
};

/* Frees the finding. */
static mr_advice *new_advice(const mr_attempt *attempt, char *finding, const char *remedy) {
    mr_advice advice = MR__ADVICE__INIT;
    advice.task = attempt->task;
    advice.finding = finding;
    advice.remedy = (char *)remedy;
    mr_advice *copy = mr_message_copy(&advice);
    free(finding);
    return copy;
}

/* The phase's size includes the maps' indexes, so it is somewhat more than its reduces read. */
static bool is_mostly_one_key(const mr_attempt *reduce, const Mr__PhaseStatus *phase) {
    if (reduce->n_hot_keys == 0) return false;
    const uint64_t records = reduce->hot_keys[0]->records;
    const uint64_t bytes = mr_live_attempt_of(reduce)->bytes_read;
    const uint64_t rest = phase->bytes_expected - MR_MIN(bytes, phase->bytes_expected);
    if (phase->tasks == 1) return records >= reduce->records_in / 2 && bytes >= rest;
    return records >= reduce->records_in / 5 && bytes >= STANDS_OUT * rest / (phase->tasks - 1);
}

static mr_advice *advise_reduce(const mr_attempt *reduce, const mr_phase_facts *facts) {
    if (mr_attempt_ms(reduce) < HOT_KEY_MS || !is_mostly_one_key(reduce, facts->phase)) return NULL;
    const Mr__HotKey *hot = reduce->hot_keys[0];
    char *finding =
        mr_sprintf("hot key %s has about %.0f%% of the %" PRIu64 " records of reduce %u",
                   mr_quote(mr_from_binary(hot->key)).text,
                   100 * (double)hot->records / (double)MR_MAX(reduce->records_in, 1),
                   reduce->records_in, reduce->task);
    return new_advice(reduce, finding, mr_hot_key_advice(facts->plan->app));
}

static const char *straggler_remedy(const mr_attempt *map, const mr_phase_facts *facts) {
    const uint64_t size = facts->plan->splits.items[map->task].length;
    const uint64_t usual_size =
        (facts->phase->bytes_expected - size) / MR_MAX(facts->phase->tasks - 1, 1);
    if (size >= STANDS_OUT * usual_size)
        return "give a smaller --split-size, so that more slots share its input; a file that is "
               "read whole must be divided into several";
    return "its input is of the usual size: look for costly records in it or a slow machine, or "
           "spread it with a smaller --split-size";
}

static mr_advice *advise_map(const mr_attempt *map, const mr_phase_facts *facts) {
    const uint64_t ms = mr_attempt_ms(map), size = facts->plan->splits.items[map->task].length;
    const bool straggles = ms >= STRAGGLER_MS && facts->idle_slots > 0 &&
                           ms > STANDS_OUT * facts->usual_ms &&
                           (facts->usual_ms > 0 || facts->idle_slots >= facts->phase->tasks);
    const bool is_slow = ms >= SLOW_CODE_MS && 1000 * size / ms < SLOW_BYTES_PER_SECOND;
    if (!straggles && !is_slow) return NULL;

    mr_buffer text = {0};
    mr_buffer_printf(&text, "map %u is slow: over %s for %s of ", map->task,
                     mr_duration_text(ms).text, mr_size_text(size).text);
    if (map->files > 1) mr_buffer_printf(&text, "%u files that start with ", map->files);
    mr_buffer_printf(&text, "%s", mr_quote(mr_str(map->input)).text);
    if (!straggles)
        return new_advice(map, text.data,
                          "make the map code faster, or give it more slots with -j or more "
                          "workers; `millrace check` times it on a sample");
    if (facts->usual_ms > 0)
        mr_buffer_printf(&text, ", where others took %s", mr_duration_text(facts->usual_ms).text);
    mr_buffer_printf(&text, ", with %u slot%s idle", facts->idle_slots,
                     mr_plural(facts->idle_slots));
    return new_advice(map, text.data, straggler_remedy(map, facts));
}

mr_advice *mr_advise(const mr_attempt *running, const mr_phase_facts *facts) {
    if (mr_attempt_ms(running) < facts->elapsed_ms / SHARE_OF_ROUND) return NULL;
    return running->phase == MR_MAP ? advise_map(running, facts) : advise_reduce(running, facts);
}

void mr_advice_describe(const mr_advice *advice, const char *before, const char *indent,
                        mr_buffer *text) {
    if (advice)
        mr_buffer_printf(text, "%s%s%s  %s", before, advice->finding, indent, advice->remedy);
}
