#include "session/rounds.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>

mr_round *mr_blank_round(void) {
    mr_task_result nothing = MR__TASK_RESULT__INIT;
    mr_phase_status phase = MR__PHASE_STATUS__INIT, *phases[] = {&phase, &phase};
    phase.total = &nothing;
    mr_round blank = MR__ROUND__INIT;
    blank.phases = phases;
    blank.n_phases = MR_COUNT(phases);
    return mr_message_copy(&blank);
}

void mr_rounds_add(mr_rounds *rounds, mr_round_id id, mr_round_record *record) {
    const mr_round *round = record->round;
    assert(round && mr_phases_are_whole(round->phases, round->n_phases));
    rounds->records = mr_grow(rounds->records, rounds->count, sizeof(mr_round_record *));
    rounds->summaries = mr_grow(rounds->summaries, rounds->count, sizeof(mr_round *));
    rounds->ids = mr_grow(rounds->ids, rounds->count, sizeof *rounds->ids);
    rounds->records[rounds->count] = record;
    rounds->summaries[rounds->count] = record->round;
    rounds->ids[rounds->count] = id;
    rounds->count++;

    rounds->latest.of_step[id.step] = record;
    mr_counters_merge(&rounds->counters, round->counters, round->n_counters);
    mr_counters_sort(&rounds->counters);
    rounds->skipped_records += mr_round_skipped(round);
    rounds->skipped_files += round->phases[MR_MAP]->skipped_files;
}

mr_status mr_rounds_check_limits(const mr_rounds *rounds, const mr_settings *settings,
                                 mr_error *err) {
    if (rounds->count == 0) return MR_OK;
    if (rounds->skipped_records > settings->skip_bad_records)
        return mr_error_set(err, MR_BAD_INPUT,
                            "with those of the steps that were kept, the job has %" PRIu64
                            " bad records, which is more than --skip-bad-records %" PRIu64
                            " allows",
                            rounds->skipped_records, settings->skip_bad_records);
    const mr_round *last = mr_rounds_last(rounds)->round;
    MR_TRY(mr_counters_check(last->counters, last->n_counters, err));
    return mr_counters_check(rounds->counters.items, rounds->counters.count, err);
}

void mr_rounds_free(mr_rounds *rounds) {
    mr_messages_free(rounds->records, rounds->count);
    free(rounds->summaries);
    free(rounds->ids);
    mr_counters_free(&rounds->counters);
    *rounds = (mr_rounds){0};
}

/* A command's counter is called "GROUP NAME", and NAME will do for it. */
static const mr_counter *find_counter(const mr_round *round, const char *name) {
    const mr_counter *in_group = NULL;
    for (size_t i = round->n_counters; i-- > 0;) {
        const char *whole = round->counters[i]->name, *space = strchr(whole, ' ');
        if (strcmp(whole, name) == 0) return round->counters[i];
        if (space && strcmp(space + 1, name) == 0) in_group = round->counters[i];
    }
    return in_group;
}

/* Searches the last `count` rounds, from the last one back. */
static const mr_counter *find_latest_counter(const mr_rounds *self, size_t count,
                                             const char *name) {
    const mr_counter *counter = NULL;
    for (size_t i = 1; !counter && i <= count; i++)
        counter = find_counter(self->summaries[self->count - i], name);
    return counter;
}

static mr_round_id last_id(const mr_rounds *self) {
    return self->ids[self->count - 1];
}

static const mr_step *last_step(const mr_rounds *self, const mr_steps *steps) {
    return &steps->items[last_id(self).step];
}

static bool ended_turn(const mr_rounds *self, const mr_step *step) {
    return last_id(self).app_stage + 1 == step->app_stage_count;
}

static bool has_more_turns(const mr_rounds *self, const mr_step *step) {
    return last_id(self).turn + 1 < mr_step_most_turns(step->settings);
}

/* How many of the list's first `end` rounds belong to the same turn as `id`, which follows them. */
static size_t count_earlier_in_turn(const mr_rounds *self, size_t end, mr_round_id id) {
    size_t first = end;
    while (first > 0 && self->ids[first - 1].step == id.step &&
           self->ids[first - 1].turn == id.turn)
        first--;
    return end - first;
}

/* The --until counter of the turn that has just ended, or NULL. */
static const mr_counter *find_until(const mr_rounds *self, const mr_step *step) {
    const size_t count = count_earlier_in_turn(self, self->count - 1, last_id(self)) + 1;
    return find_latest_counter(self, count, step->settings->until);
}

static int64_t left_to_do(const mr_rounds *self, const mr_step *step) {
    const mr_counter *counter = find_until(self, step);
    return counter ? counter->total : 0;
}

static bool stage_runs_again(const mr_app_info *app, const mr_round *summary) {
    const mr_counter *left = *app->until ? find_counter(summary, app->until) : NULL;
    return left && left->total != 0;
}

/* `before` rounds of the list came before the one with this id and summary. */
static mr_round_id round_after(const mr_rounds *self, size_t before, const mr_step *step,
                               mr_round_id id, const mr_round *summary) {
    const char *until = step->settings->until;
    if (id.app_stage + 1 < step->app_stage_count) {
        if (stage_runs_again(step->app_stages[id.app_stage]->app, summary))
            id.reruns++;
        else
            id.app_stage++;
        return id;
    }
    bool repeats = id.turn + 1 < mr_step_most_turns(step->settings);
    if (repeats && until) {
        const mr_counter *left = find_counter(summary, until);
        const size_t earlier = count_earlier_in_turn(self, before, id);
        for (size_t i = 1; !left && i <= earlier; i++)
            left = find_counter(self->summaries[before - i], until);
        repeats = left && left->total != 0;
    }
    if (repeats) return (mr_round_id){.step = id.step, .turn = id.turn + 1, .reruns = id.reruns};
    return (mr_round_id){.step = id.step + 1};
}

mr_round_id mr_round_after(const mr_rounds *rounds, const mr_steps *steps, mr_round_id id,
                           const mr_round *summary) {
    return round_after(rounds, rounds->count, &steps->items[id.step], id, summary);
}

mr_round_id mr_rounds_next(const mr_rounds *rounds, const mr_steps *steps) {
    if (rounds->count == 0) return (mr_round_id){0};
    return round_after(rounds, rounds->count - 1, last_step(rounds, steps), last_id(rounds),
                       mr_rounds_last(rounds)->round);
}

static bool stopped_short(const mr_rounds *self, const mr_step *step) {
    return step->settings->until && ended_turn(self, step) && !has_more_turns(self, step) &&
           left_to_do(self, step) != 0;
}

bool mr_rounds_ran_out(const mr_rounds *rounds, const mr_steps *steps) {
    const mr_step *step = last_step(rounds, steps);
    return stopped_short(rounds, step) && !step->settings->repeat;
}

static mr_status list_counters(const mr_round *round, mr_error *err) {
    mr_error_append(err, "; %s counted", round->name);
    for (size_t i = 0; i < round->n_counters; i++)
        mr_error_append(err, "%s %s", i > 0 ? "," : "",
                        mr_quote(mr_str(round->counters[i]->name)).text);
    if (round->n_counters == 0) mr_error_append(err, " nothing");
    return err->code;
}

mr_status mr_rounds_check_until(const mr_rounds *rounds, const mr_steps *steps, mr_error *err) {
    const mr_step *step = last_step(rounds, steps);
    const char *until = step->settings->until;
    if (until && ended_turn(rounds, step) && last_id(rounds).turn == 0 &&
        !find_until(rounds, step)) {
        mr_error_set(err, MR_FAILED, "there is no counter %s, so the step ran only once",
                     mr_quote(mr_str(until)).text);
        list_counters(mr_rounds_last(rounds)->round, err);
        mr_log("warning: --until: %s", err->message);
    }
    if (!stopped_short(rounds, step)) return MR_OK;
    mr_error_set(err, MR_FAILED, "%s is still %" PRId64 " after %u rounds", until,
                 left_to_do(rounds, step), last_id(rounds).turn + 1);
    if (mr_rounds_ran_out(rounds, steps))
        return mr_error_append(err, "; give --repeat N to stop after N rounds whatever it is");
    mr_log("warning: %s", err->message);
    return MR_OK;
}

mr_status mr_rounds_pass_counters(const mr_rounds *rounds, const mr_step_settings *step,
                                  int64_t **out, mr_error *err) {
    *out = mr_alloc(step->passed.count, sizeof **out);
    for (size_t i = 0; i < step->passed.count; i++) {
        const char *name = step->passed.items[i];
        const mr_counter *counter = find_latest_counter(rounds, rounds->count, name);
        const mr_round *last = mr_rounds_last(rounds)->round;
        if (counter) (*out)[i] = counter->total;
        /* Code that got no input has had no chance to name its counters. */
        if (counter || last->phases[MR_MAP]->total->records_in == 0) continue;
        mr_error_set(err, MR_FAILED, "--pass: no earlier step has the counter %s",
                     mr_quote(mr_str(name)).text);
        return list_counters(last, err);
    }
    return MR_OK;
}
