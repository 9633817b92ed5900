#include "words.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const CAUSES[] = {
    [MR_CAUSE_FAILED] = "failed",           [MR_CAUSE_TIMEOUT] = "timeout",
    [MR_CAUSE_WORKER_LOST] = "worker lost", [MR_CAUSE_OUTPUT_LOST] = "output lost",
    [MR_CAUSE_HANDED_BACK] = "handed back",
};

static const char *const BLAMES[] = {
    [MR_BLAME_TASK] = "the task", [MR_BLAME_NOBODY] = "nobody", [MR_BLAME_JOB] = "the job"};

phrase say(const char *format, ...) {
    phrase said;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(said.text, sizeof said.text, format, arguments);
    va_end(arguments);
    return said;
}

phrase task_words(uint32_t task, uint32_t maps) {
    return task < maps ? say("m%u", task) : say("r%u", task - maps);
}

static phrase attempt_words(uint32_t task, uint64_t attempt, uint32_t maps) {
    uint32_t epoch = (uint32_t)(attempt >> 32), number = (uint32_t)attempt;
    phrase name = task_words(task, maps);
    return epoch > 1 ? say("%s #%u.%u", name.text, epoch, number)
                     : say("%s #%u", name.text, number);
}

static phrase slot_words(uint32_t worker, uint32_t slot) {
    return slot ? say("w%u.%u", worker, slot) : say("w%u", worker);
}

phrase event_words(const mr_event *event, uint32_t maps) {
    phrase who = slot_words(event->worker, event->slot);
    phrase what = attempt_words(event->task, event->attempt, maps);
    switch (event->kind) {
    case MR_EVENT_TIMER: return say("timer");
    case MR_EVENT_JOIN: return say("%s joins, slots: %u", who.text, event->slots);
    case MR_EVENT_LEAVE: return say("%s leaves", who.text);
    case MR_EVENT_LOST: return say("%s hangs up", who.text);
    case MR_EVENT_HEARTBEAT: return say("%s beats", who.text);
    case MR_EVENT_GET_TASK: return say("%s asks", who.text);
    case MR_EVENT_PROGRESS: return say("%s is at work on %s", who.text, what.text);
    case MR_EVENT_DONE:
        return say("%s did %s, checksum %04x", who.text, what.text, (uint16_t)event->checksum);
    case MR_EVENT_FAILED:
        return say("%s failed %s, blaming %s", who.text, what.text, BLAMES[event->blame]);
    case MR_EVENT_OUTPUT_LOST: return say("%s is unreadable", what.text);
    case MR_EVENT_UNREACHABLE: return say("%s is unreachable", who.text);
    case MR_EVENT_REVIEWED: return say("reviewed");
    case MR_EVENT_READY: return say("%s is ready", task_words(event->task, maps).text);
    case MR_EVENT_HOLD: return say("hold the reduces");
    }
    return say("?");
}

phrase action_words(const mr_action *action, uint32_t maps) {
    phrase who = slot_words(action->worker, action->slot);
    phrase what = attempt_words(action->task, action->attempt, maps);
    switch (action->kind) {
    case MR_ACTION_RUN:
        return say("%s %s on %s", action->is_backup ? "back up" : "run", what.text, who.text);
    case MR_ACTION_WAIT: return say("wait %s", who.text);
    case MR_ACTION_CANCEL: return say("cancel %s on %s", what.text, who.text);
    case MR_ACTION_ACCEPT: return say("accept %s", what.text);
    case MR_ACTION_DISCARD: return say("discard %s", what.text);
    case MR_ACTION_REOPEN: return say("reopen %s", what.text);
    case MR_ACTION_GIVE_UP: return say("give up %s (%s)", what.text, CAUSES[action->cause]);
    case MR_ACTION_DROP: return say("drop %s", who.text);
    case MR_ACTION_SET_ASIDE: return say("set aside %s", who.text);
    case MR_ACTION_FINISH: return say("finish");
    case MR_ACTION_FAIL:
        return say("fail %s (%s, %u)", task_words(action->task, maps).text, CAUSES[action->cause],
                   action->count);
    }
    return say("?");
}
