#include "session/stage.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/units.h"
#include "coordinator/recall.h"
#include "session/sections.h"

#include <time.h>

enum {
    WORKER_WAIT_MS = 250,
    STATUS_SHARE = 20, /* However many counters it has, the status takes one part in so many. */
};

mr_status mr_stage_open(mr_stage *stage, mr_session *session, mr_round_id round,
                        const mr_plan *plan, mr_error *err) {
    const mr_workspace *workspace = &session->workspace;
    *stage = (mr_stage){.session = session, .round = round};
    stage->ledger = mr_ledger_new(plan, workspace->journal, mr_section_of(round, plan->job.work),
                                  session->rounds.skipped_records);
    stage->ledger.state = workspace->folder.state;
    stage->ledger.dependencies = session->dependencies;
    if (!workspace->finder) return MR_OK;
    return mr_recall_tasks(&stage->ledger, workspace->finder, session->settings, err);
}

static const char *round_name(const mr_stage *self) {
    return self->ledger.plan->app->name;
}

static bool prepares(const mr_stage *self) {
    return self->ledger.plan->job.work != MR_MAP_AND_REDUCE;
}

/* The first is random, so that it is new even if the journal was lost while an old executor lived
 * on. The rest count up from there, so that none repeats. */
static uint32_t next_epoch(mr_session *session) {
    if (session->epoch == 0) session->epoch = (uint32_t)(mr_random() % INT32_MAX);
    return ++session->epoch;
}

static void settle_reduces(void *owner) {
    mr_stage *self = owner;
    mr_planner_take_maps(self->planner, self->ledger.results);
}

mr_status mr_stage_start(mr_stage *stage, unsigned muted_warnings, mr_error *err) {
    static mr_history no_history; /* Only maps and reduces go in the job's. */
    mr_session *session = stage->session;
    mr_monitor *monitor = &session->monitor;
    MR_TRY(mr_workspace_take_over(&session->workspace, session->steps.piped_size, err));
    MR_TRY(mr_forget_other_tasks(&stage->ledger, err));
    if (!stage->ledger.plan->can_spare_publishers) session->workspace.site.destination.children = 0;

    mr_tally_start(&stage->tally, stage->ledger.plan, mr_monitor_job_name(monitor),
                   prepares(stage) ? &no_history : &monitor->history, monitor->started_ms);
    stage->tally.status.step = stage->round.step;
    stage->tally.status.step_name = (char *)round_name(stage);
    stage->dispatcher = (mr_dispatcher){.ledger = &stage->ledger,
                                        .tally = &stage->tally,
                                        .settings = session->settings,
                                        .muted_warnings = muted_warnings,
                                        .settle_reduces = stage->planner ? settle_reduces : NULL,
                                        .owner = stage};
    mr_sched_options scheduling = mr_pool_scheduling(session->pool);
    scheduling.epoch = next_epoch(session);
    const mr_plan *plan = stage->ledger.plan;
    if (plan->job.work == MR_MAP_AND_REDUCE || plan->job.work == MR_SAMPLE)
        scheduling.max_slots = plan->app->max_slots;
    mr_dispatcher_start(&stage->dispatcher, scheduling);
    /* A run that finds nothing to do leaves the history of the one that did it. */
    if (!stage->dispatcher.over) mr_monitor_begin_history(monitor);
    const bool is_chain = mr_steps_are_a_chain(&session->steps);
    mr_timeline_start(&stage->tally.timeline,
                      is_chain ? round_name(stage) : mr_monitor_job_name(monitor),
                      stage->round.step);
    mr_tally_sum_up(&stage->tally, &stage->ledger, session->epoch);
    return MR_OK;
}

/* Lends the monitor the stage's status. One that prepares for the maps shows as a round that has no
 * tasks yet. */
static void tell_monitor(mr_stage *self, void (*tell)(mr_monitor *, const mr_job_status *)) {
    mr_tally_sum_up(&self->tally, &self->ledger, self->session->epoch);
    mr_job_status status = self->tally.status;
    mr_task_result nothing = MR__TASK_RESULT__INIT;
    mr_phase_status empty = MR__PHASE_STATUS__INIT, *phases[] = {&empty, &empty};
    Mr__Preparation preparation = MR__PREPARATION__INIT;
    if (prepares(self)) {
        empty.total = &nothing;
        preparation.work = self->ledger.plan->job.work;
        preparation.tasks = status.phases[MR_MAP]->tasks;
        preparation.done = status.phases[MR_MAP]->done;
        status.preparation = &preparation;
        status.phases = phases;
        status.n_running = 0;
    }
    tell(&self->session->monitor, &status);
}

/* Workers take a moment to turn to a new stage, and should not seem to be missing meanwhile. */
static bool awaits_workers(const mr_stage *self) {
    return self->session->monitor.due_ms > 0 && self->dispatcher.live_workers == 0 &&
           mr_now_ms() < self->tally.round_started_ms + WORKER_WAIT_MS;
}

static uint64_t cpu_time_ms(void) {
    return (uint64_t)clock() / (CLOCKS_PER_SEC / 1000);
}

/* In this order, so that the status never claims more than a resume would keep. */
static mr_status checkpoint(void *owner, uint64_t *wake_at_ms, mr_error *err) {
    mr_stage *self = owner;
    mr_monitor *monitor = &self->session->monitor;
    if (self->ledger.journal) MR_TRY(mr_journal_commit(self->ledger.journal, err));
    const bool waits = awaits_workers(self);
    const uint64_t now_ms = mr_now_ms();
    if (now_ms >= monitor->due_ms && !waits) {
        const uint64_t cpu_ms = cpu_time_ms();
        tell_monitor(self, mr_monitor_show);
        monitor->due_ms = MR_MAX(monitor->due_ms, now_ms + STATUS_SHARE * (cpu_time_ms() - cpu_ms));
    }
    mr_reclaim(&self->reclaimer, &self->dispatcher, self->ledger.journal != NULL);
    *wake_at_ms = MR_MIN(*wake_at_ms,
                         waits ? self->tally.round_started_ms + WORKER_WAIT_MS : monitor->due_ms);
    return MR_OK;
}

mr_status mr_stage_run(mr_stage *stage, mr_error *err) {
    mr_session *session = stage->session;
    const mr_pool_work work = {.dispatcher = &stage->dispatcher,
                               .folder = &session->workspace.folder,
                               .name = mr_monitor_job_name(&session->monitor),
                               .uses_parquet = mr_steps_use_parquet(&session->steps),
                               .budget = stage->ledger.plan->budget,
                               .checkpoint = checkpoint,
                               .owner = stage};
    mr_status status = mr_pool_serve(session->pool, &work, err);
    session->accepted += stage->dispatcher.accepted;
    session->has_attempted |= stage->dispatcher.first_attempt != 0;
    mr_reclaimer_stop(&stage->reclaimer);
    mr_timeline_end(&stage->tally.timeline);
    if (stage->dispatcher.over && stage->dispatcher.verdict.kind == MR_ACTION_FINISH)
        stage->tally.status.state = MR__JOB_STATE__DONE;
    mr_stage_hold(stage);
    return status;
}

void mr_stage_hold(mr_stage *stage) {
    tell_monitor(stage, mr_monitor_hold);
}

mr_status mr_stage_outcome(const mr_stage *stage, mr_error *err) {
    return mr_dispatcher_outcome(&stage->dispatcher, stage->session->workspace.folder.output, err);
}

void mr_stage_close(mr_stage *stage) {
    mr_dispatcher_free(&stage->dispatcher);
    mr_tally_free(&stage->tally);
    mr_ledger_free(&stage->ledger);
    mr_trim_heap();
}
