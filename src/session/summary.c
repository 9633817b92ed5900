#include "session/summary.h"

#include "base/log.h"
#include "base/units.h"
#include "session/explain.h"
#include "session/result.h"
#include "watch/view.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED_FILES = 20 };

static void add_count(mr_buffer *text, const char *before, uint64_t count, const char *noun) {
    mr_buffer_printf(text, "%s%" PRIu64 " %s%s", before, count, noun, mr_plural(count));
}

static void log_text(mr_buffer *text) {
    mr_note("%s", text->data);
    mr_buffer_free(text);
}

void mr_print_plan(const mr_plan *plan) {
    if (mr_log_verbosity < MR_VERBOSE) return;
    mr_buffer text = {0};
    mr_buffer_printf(&text, "%s: ", plan->app->name);
    add_count(&text, "", plan->inputs.count, "file");
    mr_buffer_printf(&text, " of %s", mr_size_text(mr_inputs_size(&plan->inputs)).text);
    add_count(&text, " in ", mr_plan_maps(plan), "map");
    const bool is_unsettled = plan->job.measures_shuffle && plan->job.partitions > 1;
    add_count(&text, is_unsettled ? " and up to " : " and ", plan->job.partitions, "reduce");
    mr_buffer_printf(&text, "; splits of up to %s; scratch in %s",
                     mr_size_text(plan->choices.split_size).text, plan->job.shuffle_folder);
    log_text(&text);
}

static void add_comparison(mr_buffer *text, size_t file_count, const mr_store *store,
                           const mr_code *code, const mr_job *job) {
    add_count(text, "\n  compared: ", file_count, "input file");
    mr_buffer_printf(text, " (%s); %s", store->snapshot_facts, code->summary);
    for (size_t i = 0; i < code->files.count; i++)
        mr_buffer_printf(text, "; %s", code->files.items[i]);
    for (size_t i = 0; i < job->n_params; i++) mr_buffer_printf(text, "; -p %s", job->params[i]);
}

void mr_print_resumed_rounds(const mr_session *session) {
    const mr_steps *steps = &session->steps;
    const size_t kept = session->rounds.count;
    const mr_round_id next = mr_rounds_next(&session->rounds, steps);
    if (kept == 0) return;
    mr_buffer text = {0};
    mr_buffer_printf(&text, "resuming %s", session->workspace.folder.output);
    if (next.step < steps->count)
        mr_buffer_printf(&text, " at step %u: %zu round%s kept", next.step + 1, kept,
                         kept == 1 ? " is" : "s are");
    else
        mr_buffer_printf(&text, ": every task is done");
    if (!mr_steps_are_a_chain(steps)) {
        const mr_step *step = &steps->items[0];
        add_comparison(&text, step->files.count, mr_inputs_store(&step->files),
                       &step->app_stages[0]->code, &step->app_stages[0]->job);
    }
    log_text(&text);
}

static void add_kept_tasks(const mr_stage *stage, mr_buffer *text) {
    const mr_phase_status *maps = &stage->tally.phases[MR_MAP];
    const mr_phase_status *reduces = &stage->tally.phases[MR_REDUCE];
    if (stage->dispatcher.over) {
        mr_buffer_printf(text, "every task is done");
        return;
    }
    mr_buffer_printf(text, "%u of %u maps and %u of %u reduces are kept", maps->done, maps->tasks,
                     reduces->done, reduces->tasks);
    if (reduces->done > 0 && !stage->dispatcher.reviewed)
        mr_buffer_printf(text, ", the reduces only if their input stays the same");
    uint32_t away = 0;
    for (uint32_t map = 0; map < maps->tasks; map++)
        away += stage->ledger.outputs[map] == MR_OUTPUT_AWAY;
    if (away == 0) return;
    add_count(text, "\n  on workers' disks: the output of ", away, "map");
    mr_buffer_printf(text, "; what no worker brings back is made again");
}

void mr_print_resumption(const mr_stage *stage, const mr_choices *earlier) {
    const mr_plan *plan = stage->ledger.plan;
    mr_buffer text = {0};
    if (mr_steps_are_a_chain(&stage->session->steps))
        mr_buffer_printf(&text, "resuming step %u, %s", stage->round.step + 1, plan->app->name);
    else
        mr_buffer_printf(&text, "resuming %s", stage->session->workspace.folder.output);
    if (plan->job.turn > 0) mr_buffer_printf(&text, ", round %u", plan->job.turn);
    mr_buffer_printf(&text, ": ");
    add_kept_tasks(stage, &text);
    add_comparison(&text, plan->inputs.count, mr_inputs_store(&plan->inputs), &plan->code,
                   &plan->job);
    if (!mr_plan_has_same_code(plan, earlier, MR_MAP))
        mr_buffer_printf(&text, "\n  the code or the parameters have changed");
    else if (!mr_plan_has_same_code(plan, earlier, MR_REDUCE))
        mr_buffer_printf(&text, "\n  the reducer has changed");
    mr_list_changed_code(plan, earlier, &text);
    mr_dependencies_list_changes(stage->ledger.dependencies, &text);
    mr_list_gone_inputs(stage, &text);
    mr_inputs_release_pages(&plan->inputs);
    log_text(&text);
}

static void add_bad_files(const mr_rounds *rounds, mr_buffer *text) {
    size_t listed = 0;
    for (size_t round = 0; round < rounds->count; round++) {
        const mr_round_record *record = rounds->records[round];
        for (size_t i = 0; i < record->n_bad_files && listed < MAX_LISTED_FILES; i++, listed++) {
            const char *reason = record->bad_files[i];
            mr_buffer_printf(text, "\n    %.*s", (int)strcspn(reason, "\n"), reason);
        }
    }
}

static void add_skips(const mr_session *session, mr_buffer *text) {
    const mr_rounds *rounds = &session->rounds;
    char *path = mr_skipped_path(&session->workspace);
    if (rounds->skipped_files > 0) {
        add_count(text, "\n  skipped: ", rounds->skipped_files, "bad file");
        mr_buffer_printf(text, ", listed in %s", path);
        add_bad_files(rounds, text);
    }
    if (rounds->skipped_records > 0) {
        add_count(text, "\n  skipped: ", rounds->skipped_records, "bad record");
        mr_buffer_printf(text, ", saved in %s", path);
    }
    free(path);
}

static void add_left_out(const mr_left_out *left_out, mr_buffer *text) {
    if (left_out->count == 0) return;
    add_count(text, "\n  not read: ", left_out->count, "hidden name");
    mr_buffer_printf(text, ", starting with . or _; give any that holds data as an INPUT");
    for (size_t i = 0; i < left_out->first.count; i++)
        mr_buffer_printf(text, "\n    %s", mr_shown(left_out->first.items[i], "").text);
    if (left_out->count > left_out->first.count) mr_buffer_printf(text, "\n    ...");
}

/* Starting a shell and a program takes about as long as mapping 64 KiB does. */
static void suggest_packing(const mr_phase_status *maps, mr_buffer *text) {
    enum { START_COST_BYTES = 64 * MR_KIB, MIN_SAVED_STARTS = 50 };
    const uint64_t runs = maps->total->packable_runs, bytes = maps->total->bytes_in;
    if (maps->resumed == maps->tasks || runs < maps->tasks + MIN_SAVED_STARTS) return;
    if ((runs - maps->tasks) * START_COST_BYTES < bytes) return;
    mr_buffer_printf(text,
                     "\n  starts: the mapper started %" PRIu64
                     " times, for %s each; if it need not "
                     "tell files apart, give --pack-files",
                     runs, mr_size_text(bytes / runs).text);
}

static void add_remarks(const mr_session *session, const mr_round *round, mr_buffer *text) {
    const mr_phase_status *maps = round->phases[MR_MAP], *reduces = round->phases[MR_REDUCE];
    if (maps->failed + reduces->failed > 0)
        add_count(text, "\n  retried: ", maps->failed + reduces->failed, "attempt");
    if (maps->redone > 0) {
        add_count(text, "\n  redone: ", maps->redone, "map");
        mr_buffer_printf(text, " whose output was lost");
    }
    if (maps->backups + reduces->backups > 0)
        add_count(text, "\n  backups: ", maps->backups + reduces->backups, "attempt");
    mr_advice_describe(maps->advice, "\n  ", "\n  ", text);
    if (!reduces->skew) mr_advice_describe(reduces->advice, "\n  ", "\n  ", text);
    mr_skew_describe(reduces->skew, "\n  ", text);
    suggest_packing(maps, text);
    uint64_t logged = maps->total->logged + reduces->total->logged;
    if (logged > 0 && session->workspace.site.publishes)
        mr_buffer_printf(text, "\n  logs: %s of standard error, kept in %s",
                         mr_size_text(logged).text, session->workspace.folder.logs);
}

/* Adds "step 2, wc", or with --as "step 2 (words), wc". */
static void add_step_title(const mr_session *session, const mr_round *round, mr_buffer *text) {
    const char *given = session->settings->steps[round->step].name;
    mr_buffer_printf(text, "step %u", round->step + 1);
    if (given) mr_buffer_printf(text, " (%s)", mr_shown(given, "").text);
    mr_buffer_printf(text, ", %s:", round->name);
}

void mr_print_round(const mr_session *session, const mr_round *round) {
    mr_buffer text = {0};
    add_step_title(session, round, &text);
    const size_t title_size = text.size;
    add_remarks(session, round, &text);
    if (text.size > title_size) mr_note("%s", text.data);
    mr_buffer_free(&text);
}

typedef struct {
    uint64_t records, bytes;
} amount;

static const mr_task_result *output_of(const mr_round *round) {
    return round->phases[round->phases[MR_REDUCE]->tasks > 0 ? MR_REDUCE : MR_MAP]->total;
}

/* The size of a round's output as its readers count it, which is as text. */
static uint64_t handed_size(const mr_round_record *record) {
    uint64_t size = 0;
    for (size_t i = 0; i < record->n_step_parts; i++) {
        const mr_step_part *part = record->step_parts[i];
        size += part->shape ? part->text_size : part->file->size;
    }
    return size;
}

/* What the first round of a step read, less what earlier steps gave it. */
static amount read_from_files(const mr_session *session, const mr_round *first) {
    const mr_step_inputs inputs = session->steps.items[first->step].inputs;
    if (!mr_step_inputs_name_files(inputs)) return (amount){0};
    const mr_task_result *all = first->phases[MR_MAP]->total;
    amount read = {all->records_in, all->bytes_in};
    for (size_t i = 0; i < inputs.count; i++) {
        if (inputs.items[i].argument) continue;
        const mr_round_record *given = session->rounds.latest.of_step[inputs.items[i].step];
        const amount handed = {output_of(given->round)->records_out, handed_size(given)};
        read.records -= MR_MIN(read.records, handed.records);
        read.bytes -= MR_MIN(read.bytes, handed.bytes);
    }
    return read;
}

static amount job_input(const mr_session *session) {
    const mr_rounds *rounds = &session->rounds;
    amount total = {0};
    for (size_t i = 0; i < rounds->count; i++) {
        if (rounds->ids[i].turn > 0 || rounds->ids[i].app_stage > 0) continue;
        const amount read = read_from_files(session, rounds->summaries[i]);
        total.records += read.records;
        total.bytes += read.bytes;
    }
    return total;
}

static void add_totals(const mr_session *session, mr_buffer *text) {
    const amount in = job_input(session);
    const mr_task_result *out = output_of(mr_rounds_last(&session->rounds)->round);
    mr_buffer_printf(text, "%s: done in %.2f s", mr_monitor_job_name(&session->monitor),
                     (double)(mr_now_ms() - session->monitor.started_ms) / 1000);
    add_count(text, "\n  in:  ", in.records, "record");
    mr_buffer_printf(text, ", %s", mr_size_text(in.bytes).text);
    add_count(text, "\n  out: ", out->records_out, "record");
    mr_buffer_printf(text, ", %s", mr_size_text(out->bytes_out).text);
}

static void add_only_round(const mr_session *session, const mr_round *round, mr_buffer *text) {
    const mr_phase_status *maps = round->phases[MR_MAP], *reduces = round->phases[MR_REDUCE];
    add_count(text, "\n  ran: ", maps->tasks, "map");
    add_count(text, ", ", reduces->tasks, "reduce");
    if (session->workspace.site.has_remote_workers) {
        add_count(text, ", ", round->workers, "worker");
    } else if (round->slots > 0) {
        add_count(text, ", ", round->slots, "slot");
        mr_buffer_printf(text, ", %s of memory allowed", mr_size_text(round->memory).text);
    }
    if (maps->resumed + reduces->resumed > 0) {
        add_count(text, "\n  resumed: ", maps->resumed, "map");
        add_count(text, ", ", reduces->resumed, "reduce");
    }
    add_remarks(session, round, text);
}

/* Returns the first round after the step. */
static size_t add_step(const mr_session *session, size_t first, mr_buffer *text) {
    const mr_rounds *rounds = &session->rounds;
    const mr_round *head = rounds->summaries[first];
    uint64_t maps = 0, reduces = 0, elapsed_ms = 0;
    size_t end = first;
    for (; end < rounds->count && rounds->ids[end].step == head->step; end++) {
        const mr_round *round = rounds->summaries[end];
        maps += round->phases[MR_MAP]->tasks - round->phases[MR_MAP]->resumed;
        reduces += round->phases[MR_REDUCE]->tasks - round->phases[MR_REDUCE]->resumed;
        elapsed_ms += round->elapsed_ms;
    }
    const uint32_t turns = rounds->ids[end - 1].turn + 1;
    mr_buffer_printf(text, "\n  ");
    add_step_title(session, head, text);
    if (turns > 1) mr_buffer_printf(text, " %u rounds,", turns);
    add_count(text, " ran ", maps, "map");
    add_count(text, ", ", reduces, "reduce");
    mr_buffer_printf(text, " in %.2f s", (double)elapsed_ms / 1000);
    return end;
}

/* Even --quiet tells of input that is missing from the result. */
static void warn_of_skips(const mr_session *session) {
    mr_buffer text = {0};
    add_skips(session, &text);
    if (text.size > 0) mr_log("warning: the result lacks some input%s", text.data);
    mr_buffer_free(&text);
}

void mr_print_summary(const mr_session *session) {
    const mr_rounds *rounds = &session->rounds;
    if (mr_log_verbosity == MR_QUIET) warn_of_skips(session);
    mr_buffer text = {0};
    add_totals(session, &text);
    if (mr_steps_are_a_chain(&session->steps))
        for (size_t round = 0; round < rounds->count;) round = add_step(session, round, &text);
    else
        add_only_round(session, rounds->summaries[0], &text);
    const mr_bytes remarks = mr_buffer_bytes(&session->remarks);
    mr_buffer_printf(&text, "%.*s", (int)remarks.size, remarks.data);
    for (uint32_t i = 0; i < session->steps.count; i++)
        add_left_out(&session->steps.items[i].left_out, &text);
    add_skips(session, &text);
    for (size_t i = 0; i < rounds->counters.count; i++)
        mr_buffer_printf(&text, "\n  %s=%" PRId64, rounds->counters.items[i]->name,
                         rounds->counters.items[i]->total);
    log_text(&text);
}
