#include "session/explain.h"

#include "base/log.h"
#include "base/units.h"
#include "format/snapshot.h"
#include "plan/plan_file.h"

#include <stdlib.h>

enum { MAX_LOGGED_NAMES = 20 };

/* Files in order of their names. */
typedef struct {
    const mr_input_file **files;
    size_t count;
} file_index;

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const mr_input_file *const *)a)->name,
                  (*(const mr_input_file *const *)b)->name);
}

static file_index index_files(const mr_inputs *inputs) {
    file_index index = {mr_alloc(inputs->count, sizeof(mr_input_file *)), inputs->count};
    for (size_t i = 0; i < index.count; i++) index.files[i] = &inputs->files[i];
    qsort(index.files, index.count, sizeof(mr_input_file *), compare_names);
    return index;
}

static const mr_input_file *find_namesake(file_index index, const mr_input_file *file) {
    const mr_input_file **found =
        bsearch(&file, index.files, index.count, sizeof(mr_input_file *), compare_names);
    return found ? *found : NULL;
}

static void add_name(mr_buffer *text, const char *before, const char *name) {
    char shown[4 * MR_KIB];
    mr_escape(mr_str(name), "", shown, sizeof shown);
    mr_buffer_printf(text, "%s%s", before, shown);
}

static void add_gone_inputs(const mr_plan *plan, const mr_inputs *earlier, size_t limit,
                            mr_buffer *text) {
    file_index now = index_files(&plan->inputs);
    size_t gone = 0;
    for (size_t i = 0; i < earlier->count; i++) {
        const mr_input_file *file = &earlier->files[i];
        if (!file->from_step && !find_namesake(now, file) && gone++ < limit)
            add_name(text, "\n  gone: ", file->name);
    }
    if (gone > limit)
        mr_buffer_printf(text, "\n  gone: %zu more, which --dry-run would list", gone - limit);
    free(now.files);
}

static const Mr__CodePart *find_code_part(const mr_choices *choices, const char *name) {
    for (size_t i = 0; i < choices->n_code_parts; i++)
        if (strcmp(choices->code_parts[i]->name, name) == 0) return choices->code_parts[i];
    return NULL;
}

void mr_list_changed_code(const mr_plan *plan, const mr_choices *earlier, mr_buffer *text) {
    if (earlier->n_code_parts == 0) return;
    size_t changed = 0;
    for (size_t i = 0; i < plan->app->n_code_parts; i++) {
        const Mr__CodePart *now = plan->app->code_parts[i];
        const Mr__CodePart *before = find_code_part(earlier, now->name);
        if ((before && before->digest == now->digest) || changed++ >= MAX_LOGGED_NAMES) continue;
        add_name(text, "\n  ", now->name);
        mr_buffer_printf(text, before ? " has changed" : " is new");
    }
    if (changed > MAX_LOGGED_NAMES)
        mr_buffer_printf(text, "\n  and %zu more changes", changed - MAX_LOGGED_NAMES);
}

static void add_reason(const mr_ledger *ledger, file_index earlier, uint32_t map, mr_buffer *text) {
    const mr_split_plan *split = &ledger->plan->splits.items[map];
    const char *reason = ledger->results[map] ? "was mapped, but that output is not kept"
                                              : "has not been mapped as this split";
    if (ledger->is_outdated[map]) reason = "was mapped by code that has changed";
    mr_buffer_printf(text, "\n  map %u", map);
    if (split->file_count == 0) return;
    const mr_input_file *files = &ledger->plan->inputs.files[split->first_file], *named = files;
    for (const mr_input_file *file = files; file < files + split->file_count; file++) {
        const mr_input_file *namesake = find_namesake(earlier, file);
        if (namesake && mr_input_identity(namesake) == mr_input_identity(file)) continue;
        reason = namesake ? "has changed" : "is new";
        named = file;
        break;
    }
    add_name(text, ": ", named->name);
    mr_buffer_printf(text, " %s", reason);
    if (split->file_count > 1)
        mr_buffer_printf(text, " (with %u more in its split)", split->file_count - 1);
}

/* Reduces whose input is not known yet are counted too. */
static uint32_t count_reduces_to_run(const mr_ledger *ledger) {
    const mr_plan *plan = ledger->plan;
    if (ledger->unknown_maps > 0) return plan->job.partitions;
    uint64_t digest = mr_ledger_digest(ledger);
    uint32_t count = 0;
    for (uint32_t task = mr_plan_maps(plan); task < mr_plan_task_count(plan); task++)
        count += !mr_ledger_reduce_stands(ledger, task, digest);
    return count;
}

/* Why every map would run, or NULL. */
static const char *find_common_reason(const mr_plan *plan, const mr_choices *choices) {
    if (!choices) return "there is no earlier work to go on from";
    if (!mr_plan_has_same_code(plan, choices, MR_MAP))
        return "the map code or the parameters have changed";
    if (choices->partitions != plan->choices.partitions)
        return "the number of partitions has changed";
    return NULL;
}

static void add_maps(const mr_ledger *ledger, const mr_choices *choices, const mr_inputs *earlier,
                     bool output_is_needed, mr_buffer *text) {
    const mr_plan *plan = ledger->plan;
    const char *common = find_common_reason(plan, choices);
    file_index index = index_files(earlier);
    mr_buffer reasons = {0};
    uint64_t bytes = 0;
    uint32_t count = 0;
    for (uint32_t map = 0; output_is_needed && map < mr_plan_maps(plan); map++) {
        if (ledger->outputs[map] != MR_OUTPUT_GONE) continue;
        count++;
        bytes += plan->splits.items[map].length;
        if (!common) add_reason(ledger, index, map, &reasons);
    }
    mr_buffer_printf(text, "would run %u of %u maps, on %s of %s", count, mr_plan_maps(plan),
                     mr_size_text(bytes).text, mr_size_text(mr_inputs_size(&plan->inputs)).text);
    if (common && count > 0) mr_buffer_printf(text, "\n  %s", common);
    if (choices) mr_list_changed_code(plan, choices, text);
    mr_dependencies_list_changes(ledger->dependencies, text);
    mr_buffer_append(text, mr_buffer_bytes(&reasons));
    mr_buffer_free(&reasons);
    free(index.files);
}

static void add_reduces(const mr_ledger *ledger, const mr_choices *choices, uint32_t count,
                        mr_buffer *text) {
    const mr_plan *plan = ledger->plan;
    bool some_may_stand = false;
    for (uint32_t task = mr_plan_maps(plan); task < mr_plan_task_count(plan); task++)
        some_may_stand |= ledger->outputs[task] != MR_OUTPUT_GONE;
    bool uncertain = some_may_stand && ledger->unknown_maps > 0;
    const bool is_unsettled = plan->job.measures_shuffle && ledger->unknown_maps > 0;
    mr_buffer_printf(text, "\nwould run %s%u of %u reduces",
                     uncertain || (is_unsettled && count > 1) ? "up to " : "", count,
                     plan->job.partitions);
    if (count == 0 || !choices) return;
    if (uncertain)
        mr_buffer_printf(text, "\n  those whose input those maps change");
    else if (!mr_plan_has_same_code(plan, choices, MR_REDUCE))
        mr_buffer_printf(text, "\n  the reduce code or the parameters have changed");
    else
        mr_buffer_printf(text, "\n  their input has changed, or they have no part");
}

/* A plan that cannot be loaded has no inputs. Unload it in any case. */
static void load_earlier_plan(const mr_stage *stage, mr_plan *plan, mr_stored_plan **stored) {
    const char *state = stage->session->workspace.folder.state;
    mr_error ignored;
    if (mr_steps_are_a_chain(&stage->session->steps))
        mr_plan_load_of_step(state, stage->round.step, plan, stored, &ignored);
    else
        mr_plan_load(state, plan, stored, &ignored);
}

/* Only a step's first round is sure to read the files that its kept plan lists. */
static bool reads_listed_files(const mr_stage *stage) {
    return stage->round.turn == 0 && stage->round.app_stage == 0;
}

void mr_list_gone_inputs(const mr_stage *stage, mr_buffer *text) {
    if (!reads_listed_files(stage)) return;
    mr_plan earlier;
    mr_stored_plan *stored;
    load_earlier_plan(stage, &earlier, &stored);
    add_gone_inputs(stage->ledger.plan, &earlier.inputs, MAX_LOGGED_NAMES, text);
    mr_plan_unload(&earlier, stored);
}

void mr_explain_stage(const mr_stage *stage, const mr_choices *choices, mr_buffer *text) {
    const mr_ledger *ledger = &stage->ledger;
    const bool has_reduces = ledger->plan->job.partitions > 0;
    mr_plan earlier;
    mr_stored_plan *stored;
    load_earlier_plan(stage, &earlier, &stored);
    uint32_t reduces = count_reduces_to_run(ledger);
    add_maps(ledger, choices, &earlier.inputs, reduces > 0 || !has_reduces, text);
    if (has_reduces) add_reduces(ledger, choices, reduces, text);
    if (reads_listed_files(stage)) add_gone_inputs(ledger->plan, &earlier.inputs, SIZE_MAX, text);
    mr_buffer_printf(text, "\n");
    mr_plan_unload(&earlier, stored);
}

static void add_heading(const mr_steps *steps, uint32_t step, mr_buffer *text) {
    mr_buffer_printf(text, "step %u of %u, %s:\n", step + 1, steps->count,
                     mr_step_name(&steps->items[step]));
}

static void add_finished_job(const mr_round *round, mr_buffer *text) {
    const mr_phase_status *maps = round->phases[MR_MAP], *reduces = round->phases[MR_REDUCE];
    mr_buffer_printf(text, "would run 0 of %u maps, on 0 B of %s\n", maps->tasks,
                     mr_size_text(maps->bytes_expected).text);
    if (reduces->tasks > 0) mr_buffer_printf(text, "would run 0 of %u reduces\n", reduces->tasks);
}

void mr_explain_finished_rounds(const mr_session *session, mr_buffer *text) {
    const mr_steps *steps = &session->steps;
    const mr_rounds *rounds = &session->rounds;
    const mr_round_id next = mr_rounds_next(rounds, steps);
    if (!mr_steps_are_a_chain(steps)) {
        if (rounds->count > 0) add_finished_job(rounds->summaries[0], text);
    } else if (next.step == steps->count) {
        mr_buffer_printf(text, "would run nothing: every step is done\n");
    } else {
        if (rounds->count > 0) mr_buffer_printf(text, "earlier steps are done\n");
        add_heading(steps, next.step, text);
    }
}

void mr_explain_later_steps(const mr_session *session, uint32_t step, mr_buffer *text) {
    for (uint32_t later = step + 1; later < session->steps.count; later++) {
        add_heading(&session->steps, later, text);
        mr_buffer_printf(text, "would run %s\n",
                         session->settings->resume ? "where its input or code has changed"
                                                   : "in full");
    }
}
