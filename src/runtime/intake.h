/* Judges how much of an attempt's input its code has worked through.
 *
 * Code in this process is done with input when it returns. A command is not: the text may lie in
 * the pipe, or in the command's own buffer. So a command is done with what it has read only when it
 * comes back for more. One that reads everything and then works gives no sign of its progress.
 *
 * Start it zeroed. */
#pragma once

#include "base/base.h"

typedef struct {
    uint64_t input;      /* Bytes that have been handed to the code. */
    uint64_t input_text; /* The text that those made for the command. */

    /* Of that text, over all the command's runs: */
    uint64_t given, taken, done;
    uint64_t before_run;     /* What earlier runs were given. */
    uint64_t first_taken_ms; /* When this run first read; 0 until then. */
    uint64_t last_taken_ms;  /* When it began to take what it has in hand. */
} mr_intake;

/* Notes that `bytes` more of the input have been handed to the code. */
void mr_intake_hand_over(mr_intake *intake, uint64_t bytes);
/* Notes that the command's current run has read `taken` bytes so far. */
void mr_intake_observe(mr_intake *intake, uint64_t taken, uint64_t now_ms);
/* Notes that the run has ended. */
void mr_intake_end_run(mr_intake *intake);
/* In bytes of input. */
uint64_t mr_intake_done(const mr_intake *intake);
