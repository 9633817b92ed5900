/* Shows a job to onlookers: in the status file and the history, on the terminal and on the page.
 * All of those are only views, so nothing here fails a job once it has started.
 * Call order: open; start; show and hold, for each stage; conclude; close. */
#pragma once

#include "session/rounds.h"
#include "session/workspace.h"
#include "watch/display.h"
#include "watch/page_server.h"

typedef struct {
    const mr_settings *settings;
    const mr_workspace *workspace;
    const mr_steps *steps;
    const mr_rounds *rounds;
    const char *control_address;

    uint64_t started_ms;
    uint64_t due_ms; /* When the status should next be shown. */
    mr_history history;
    bool has_history;
    mr_display display;
    mr_page_server page;

    mr_job_status *held; /* Of the stage that ended last, or NULL. */
    size_t held_round;   /* How many rounds had finished before that. */
} mr_monitor;

/* Starts the clock, and serves the page if that was asked for. */
mr_status mr_monitor_open(mr_monitor *monitor, const mr_settings *settings, mr_error *err);
/* Borrows its arguments, of which the last may be NULL. */
void mr_monitor_start(mr_monitor *monitor, const mr_workspace *workspace, const mr_steps *steps,
                      const mr_rounds *rounds, const char *control_address);
/* What the job is called. */
const char *mr_monitor_job_name(const mr_monitor *monitor);
/* Replaces the earlier run's history, the first time. Call it before a task runs. */
void mr_monitor_begin_history(mr_monitor *monitor);

/* Shows the job as running, with this status of the stage that it is in. */
void mr_monitor_show(mr_monitor *monitor, const mr_job_status *stage);
/* Copies the last status of a stage, in case the job ends there. */
void mr_monitor_hold(mr_monitor *monitor, const mr_job_status *stage);
/* Shows how the job ended, and stops the page. */
void mr_monitor_conclude(mr_monitor *monitor, const mr_error *outcome);
/* Accepts a zeroed one. */
void mr_monitor_close(mr_monitor *monitor);
