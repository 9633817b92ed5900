/* What a job tells its user on standard error when all goes well. */
#include "session/job_run.h"

#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_count(mr_buffer *text, const char *before, uint64_t count, const char *noun) {
    mr_buffer_printf(text, "%s%" PRIu64 " %s%s", before, count, noun, mr_plural(count));
}

static void log_text(mr_buffer *text) {
    mr_note("%s", text->data);
    mr_buffer_free(text);
}

void mr_run_print_plan(const mr_job_run *run) {
    const mr_plan *plan = &run->plan;
    mr_buffer text = {0};
    add_count(&text, "", plan->inputs.count, "file");
    mr_buffer_printf(&text, " of %s", mr_size_text(plan->input_size).text);
    add_count(&text, " in ", mr_plan_maps(plan), "map");
    add_count(&text, " and ", plan->job.partitions, "reduce");
    mr_detail("%s: %s; splits of up to %s; scratch in %s",
              run->place ? run->place->name : run->tally.status.name, text.data,
              mr_size_text(plan->split_size).text, run->folder.shuffle);
    mr_buffer_free(&text);
}

void mr_run_print_resumption(const mr_job_run *run) {
    const mr_plan *plan = &run->plan;
    const mr_phase_status *maps = &run->tally.phases[MR_MAP],
                          *reduces = &run->tally.phases[MR_REDUCE];
    mr_buffer text = {0};
    if (run->place)
        mr_buffer_printf(&text, "resuming step %u, %s: ", run->place->step + 1, run->place->name);
    else
        mr_buffer_printf(&text, "resuming %s: ", run->folder.output);
    if (run->dispatcher.over)
        mr_buffer_printf(&text, "every task is done");
    else
        mr_buffer_printf(&text, "%u of %u maps and %u of %u reduces are kept%s", maps->done,
                         maps->tasks, reduces->done, reduces->tasks,
                         reduces->done > 0 && !run->dispatcher.reviewed
                             ? ", the reduces only if their input stays the same"
                             : "");
    uint32_t away = 0;
    for (uint32_t map = 0; map < maps->tasks; map++)
        away += run->ledger.outputs[map] == MR_OUTPUT_AWAY;
    if (away > 0 && !run->dispatcher.over) {
        add_count(&text, "\n  on workers' disks: the output of ", away, "map");
        mr_buffer_printf(&text, "; what no worker brings back is made again");
    }
    add_count(&text, "\n  compared: ", plan->inputs.count, "input file");
    mr_buffer_printf(&text, mr_inputs_include_objects(&plan->inputs)
                                ? " (name, size and ETag; of a local one, times and inode too)"
                                : " (name, size, times, inode, first and last bytes)");
    mr_buffer_printf(&text, "; %s", plan->code.summary);
    for (size_t i = 0; i < plan->code.files.count; i++)
        mr_buffer_printf(&text, "; %s", plan->code.files.items[i]);
    for (size_t i = 0; i < plan->job.n_params; i++)
        mr_buffer_printf(&text, "; -p %s", plan->job.params[i]);
    if (!mr_plan_has_same_code(plan, run->earlier, MR_MAP))
        mr_buffer_printf(&text, "\n  the code or the parameters have changed");
    else if (!mr_plan_has_same_code(plan, run->earlier, MR_REDUCE))
        mr_buffer_printf(&text, "\n  the reducer has changed");
    mr_run_explain(run, &text);
    log_text(&text);
}

static void add_skipped_files(const mr_job_run *run, mr_buffer *text) {
    enum { MAX_LISTED = 20 };
    char *path = mr_run_skipped_path(run);
    add_count(text, "\n  skipped: ", run->tally.phases[MR_MAP].skipped_files, "bad file");
    mr_buffer_printf(text, ", listed in %s", path);
    for (uint32_t map = 0, listed = 0; map < mr_plan_maps(&run->plan); map++)
        for (size_t i = 0; i < run->ledger.results[map]->n_skipped_files && listed++ < MAX_LISTED;
             i++) {
            const char *reason = run->ledger.results[map]->skipped_files[i]->reason;
            mr_buffer_printf(text, "\n    %.*s", (int)strcspn(reason, "\n"), reason);
        }
    free(path);
}

static void add_skips(const mr_job_run *run, mr_buffer *text) {
    if (run->tally.phases[MR_MAP].skipped_files > 0) add_skipped_files(run, text);
    if (run->ledger.skipped == 0) return;
    char *path = mr_run_skipped_path(run);
    add_count(text, "\n  skipped: ", run->ledger.skipped, "bad record");
    mr_buffer_printf(text, ", saved in %s", path);
    free(path);
}

static void add_faults(const mr_job_run *run, mr_buffer *text) {
    const mr_phase_status *maps = &run->tally.phases[MR_MAP],
                          *reduces = &run->tally.phases[MR_REDUCE];
    if (maps->resumed + reduces->resumed > 0 && !run->place) {
        add_count(text, "\n  resumed: ", maps->resumed, "map");
        add_count(text, ", ", reduces->resumed, "reduce");
    }
    if (maps->failed + reduces->failed > 0)
        add_count(text, "\n  retried: ", maps->failed + reduces->failed, "attempt");
    if (maps->redone > 0) {
        add_count(text, "\n  redone: ", maps->redone, "map");
        mr_buffer_printf(text, " whose output was lost");
    }
    if (maps->backups + reduces->backups > 0)
        add_count(text, "\n  backups: ", maps->backups + reduces->backups, "attempt");
    add_skips(run, text);
}

static void add_totals(mr_buffer *text, const char *name, uint64_t elapsed_ms,
                       mr_phase_status *const *first, mr_phase_status *const *last) {
    const mr_task_result *in = first[MR_MAP]->total;
    const mr_task_result *out = last[last[MR_REDUCE]->tasks ? MR_REDUCE : MR_MAP]->total;
    mr_buffer_printf(text, "%s: done in %.2f s", name, (double)elapsed_ms / 1000);
    add_count(text, "\n  in:  ", in->records_in, "record");
    mr_buffer_printf(text, ", %s", mr_size_text(in->bytes_in).text);
    add_count(text, "\n  out: ", out->records_out, "record");
    mr_buffer_printf(text, ", %s", mr_size_text(out->bytes_out).text);
}

static void add_remarks(const mr_job_run *run, mr_buffer *text) {
    add_faults(run, text);
    mr_skew_describe(run->tally.phases[MR_REDUCE].skew, "\n  ", text);
    uint64_t logged = run->tally.totals[MR_MAP].logged + run->tally.totals[MR_REDUCE].logged;
    if (logged > 0 && !mr_run_is_temporary(run))
        mr_buffer_printf(text, "\n  logs: %s of standard error, kept in %s",
                         mr_size_text(logged).text, run->plan.job.log_folder);
}

static void add_counters(mr_buffer *text, const mr_counters *counters) {
    for (size_t i = 0; i < counters->count; i++)
        mr_buffer_printf(text, "\n  %s=%" PRId64, counters->items[i]->name,
                         counters->items[i]->total);
}

/* Returns the first round after the step. A closing copy has a name, and a line, of its own. */
static size_t add_step(mr_buffer *text, const mr_rounds *rounds, size_t first) {
    const mr_round *head = rounds->items[first];
    uint64_t maps = 0, reduces = 0, elapsed_ms = 0, turns = 0;
    size_t end = first;
    for (; end < rounds->count && rounds->items[end]->step == head->step; end++) {
        const mr_round *round = rounds->items[end];
        if (round->stage == 0 && strcmp(round->name, head->name) != 0) break;
        turns += round->stage == 0;
        maps += round->phases[MR_MAP]->tasks - round->phases[MR_MAP]->resumed;
        reduces += round->phases[MR_REDUCE]->tasks - round->phases[MR_REDUCE]->resumed;
        elapsed_ms += round->elapsed_ms;
    }
    mr_buffer_printf(text, "\n  step %u, %s: ", head->step + 1, head->name);
    if (turns > 1) mr_buffer_printf(text, "%" PRIu64 " rounds, ", turns);
    add_count(text, "ran ", maps, "map");
    add_count(text, ", ", reduces, "reduce");
    mr_buffer_printf(text, " in %.2f s", (double)elapsed_ms / 1000);
    return end;
}

void mr_print_chain_summary(const mr_job_run *whole, const mr_rounds *rounds) {
    mr_buffer text = {0};
    add_totals(&text, whole->session->name, mr_now_ms() - whole->session->started_ms,
               rounds->items[0]->phases, rounds->items[rounds->count - 1]->phases);
    for (size_t round = 0; round < rounds->count;) round = add_step(&text, rounds, round);
    mr_counters counters = mr_rounds_counters(rounds);
    add_counters(&text, &counters);
    mr_counters_free(&counters);
    log_text(&text);
}

/* Its figures wait for the summary of the whole chain. */
static void print_round(const mr_job_run *run) {
    mr_buffer text = {0};
    add_remarks(run, &text);
    if (text.size > 0) mr_note("step %u, %s:%s", run->place->step + 1, run->place->name, text.data);
    mr_buffer_free(&text);
}

/* Even --quiet tells of input that is missing from the result. */
static void warn_of_skips(const mr_job_run *run) {
    mr_buffer text = {0};
    add_skips(run, &text);
    if (text.size > 0) mr_log("warning: the result lacks some input%s", text.data);
    mr_buffer_free(&text);
}

void mr_run_print_summary(const mr_job_run *run) {
    if (mr_log_verbosity == MR_QUIET) warn_of_skips(run);
    if (run->place) {
        print_round(run);
        return;
    }
    const mr_job_status *status = &run->tally.status;
    mr_buffer text = {0};
    add_totals(&text, status->name, status->elapsed_ms, status->phases, status->phases);
    add_count(&text, "\n  ran: ", mr_plan_maps(&run->plan), "map");
    add_count(&text, ", ", run->plan.job.partitions, "reduce");
    if (run->session->traits.is_remote) {
        add_count(&text, ", ", status->n_workers, "worker");
    } else {
        add_count(&text, ", ", run->budget.slots, "slot");
        mr_buffer_printf(&text, ", %s of memory allowed", mr_size_text(run->memory).text);
    }
    add_remarks(run, &text);
    add_counters(&text, &run->tally.counters);
    log_text(&text);
}
