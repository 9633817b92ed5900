#include "script.h"

#include <stdio.h>
#include <string.h>

/* Returns when the scheduler wants its timer. */
static uint64_t play_line(const script *row, mr_sched *sched, const script_line *line) {
    uint32_t maps = row->options.maps;
    mr_actions actions = mr_sched_step(sched, &line->event, line->at_ms);
    char said[1024] = "";
    for (size_t i = 0; i < actions.count; i++) {
        size_t used = strlen(said);
        snprintf(said + used, sizeof said - used, "%s%s", i ? "; " : "",
                 action_words(&actions.items[i], maps).text);
    }
    if (strcmp(said, line->actions) != 0)
        fail_msg("%s: at %ju ms, \"%s\" gave \"%s\", not \"%s\"", row->name, (uintmax_t)line->at_ms,
                 event_words(&line->event, maps).text, said, line->actions);
    return actions.wake_at_ms;
}

mr_sched *script_scheduler(const script *row) {
    mr_sched_options options = row->options;
    options.epoch = MR_MAX(options.epoch, 1);
    return mr_sched_new(&options);
}

void script_play_on(const script *row, mr_sched *sched) {
    uint64_t wake_at_ms = 0;
    for (uint32_t worker = 1; worker <= row->workers; worker++)
        wake_at_ms = play_line(row, sched, &(script_line){0, JOINS(worker), ""});
    for (size_t i = 0; i < MR_COUNT(row->lines) && row->lines[i].actions; i++) {
        const script_line *line = &row->lines[i];
        while (wake_at_ms < line->at_ms)
            wake_at_ms = play_line(row, sched, &(script_line){wake_at_ms, TIMER, ""});
        if (line->event.kind == MR_EVENT_TIMER && wake_at_ms != line->at_ms)
            fail_msg("%s: no timer was asked for at %ju ms", row->name, (uintmax_t)line->at_ms);
        wake_at_ms = play_line(row, sched, line);
    }
    mr_sched_free(sched);
}

void script_play(const script *rows, size_t count) {
    for (size_t i = 0; i < count; i++) script_play_on(&rows[i], script_scheduler(&rows[i]));
}
