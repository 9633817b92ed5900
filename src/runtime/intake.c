#include "runtime/intake.h"

enum {
    ONE_READ_MS = 250, /* Reads within this time count as one, since no work lay between them. */
    PATIENCE_MS = 500,
};

/* A command may take this share of its reading time to finish, as when it prints its totals. */
static const double USUAL_ENDING = 0.1;

void mr_intake_hand_over(mr_intake *intake, uint64_t bytes) {
    intake->input += bytes;
    intake->input_text = intake->given;
}

/* Whether it has had all its text for much longer than its pace so far explains. */
static bool works_after_reading(const mr_intake *intake, uint64_t now_ms) {
    if (intake->taken < intake->given || intake->done == intake->before_run) return false;
    const double reading_ms = (double)(intake->last_taken_ms - intake->first_taken_ms);
    const double in_hand =
        (double)(intake->taken - intake->done) / (double)(intake->done - intake->before_run);
    return (double)(now_ms - intake->last_taken_ms) >
           PATIENCE_MS + reading_ms * (2 * in_hand + USUAL_ENDING);
}

void mr_intake_observe(mr_intake *intake, uint64_t taken, uint64_t now_ms) {
    taken += intake->before_run;
    if (taken <= intake->taken) {
        if (works_after_reading(intake, now_ms)) intake->done = intake->before_run;
        return;
    }
    if (!intake->first_taken_ms) intake->first_taken_ms = intake->last_taken_ms = now_ms;
    if (now_ms >= intake->last_taken_ms + ONE_READ_MS) {
        intake->done = intake->taken;
        intake->last_taken_ms = now_ms;
    }
    intake->taken = taken;
}

void mr_intake_end_run(mr_intake *intake) {
    intake->before_run = intake->taken = intake->done = intake->given;
    intake->first_taken_ms = 0;
}

uint64_t mr_intake_done(const mr_intake *intake) {
    if (intake->given == 0) return intake->input;
    if (intake->input_text == 0) return intake->done;
    return (uint64_t)((double)intake->done * (double)intake->input / (double)intake->input_text);
}
