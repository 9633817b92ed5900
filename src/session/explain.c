/* Compares a run with the last one in its folder, to say what will run and why. */
#include "session/job_run.h"

#include "base/log.h"
#include "base/units.h"
#include "format/pin.h"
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

static void add_gone_inputs(const mr_job_run *run, const mr_inputs *earlier, size_t limit,
                            mr_buffer *text) {
    file_index now = index_files(&run->plan.inputs);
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

static void add_reason(const mr_job_run *run, file_index earlier, uint32_t map, mr_buffer *text) {
    const mr_split_plan *split = &run->plan.splits.items[map];
    const char *reason = run->ledger.results[map] ? "was mapped, but that output is not kept"
                                                  : "has not been mapped as this split";
    mr_buffer_printf(text, "\n  map %u", map);
    if (split->file_count == 0) return;
    const mr_input_file *files = &run->plan.inputs.files[split->first_file], *named = files;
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

static void add_maps(const mr_job_run *run, const mr_inputs *earlier, bool output_is_needed,
                     mr_buffer *text) {
    const mr_plan *plan = &run->plan;
    const char *common =
        !run->settings->resume || !run->earlier ? "there is no earlier work to go on from"
        : !mr_plan_has_same_code(plan, run->earlier, MR_MAP)
            ? "the map code or the parameters have changed"
        : run->earlier->partitions != plan->job.partitions ? "the number of partitions has changed"
                                                           : NULL;
    file_index index = index_files(earlier);
    mr_buffer reasons = {0};
    uint64_t bytes = 0;
    uint32_t count = 0;
    for (uint32_t map = 0; output_is_needed && map < mr_plan_maps(plan); map++) {
        if (run->ledger.outputs[map] != MR_OUTPUT_GONE) continue;
        count++;
        bytes += plan->splits.items[map].length;
        if (!common) add_reason(run, index, map, &reasons);
    }
    mr_buffer_printf(text, "would run %u of %u maps, on %s of %s", count, mr_plan_maps(plan),
                     mr_size_text(bytes).text, mr_size_text(mr_inputs_size(&plan->inputs)).text);
    if (common && count > 0) mr_buffer_printf(text, "\n  %s", common);
    mr_buffer_append(text, mr_buffer_bytes(&reasons));
    mr_buffer_free(&reasons);
    free(index.files);
}

static void add_reduces(const mr_job_run *run, uint32_t count, mr_buffer *text) {
    const mr_plan *plan = &run->plan;
    bool some_may_stand = false;
    for (uint32_t task = mr_plan_maps(plan); task < mr_plan_task_count(plan); task++)
        some_may_stand |= run->ledger.outputs[task] != MR_OUTPUT_GONE;
    bool uncertain = some_may_stand && run->ledger.unknown_maps > 0;
    mr_buffer_printf(text, "\nwould run %s%u of %u reduces", uncertain ? "up to " : "", count,
                     plan->job.partitions);
    if (count == 0 || !run->settings->resume || !run->earlier) return;
    mr_buffer_printf(text, "\n  %s",
                     uncertain ? "those whose input those maps change"
                     : !mr_plan_has_same_code(plan, run->earlier, MR_REDUCE)
                         ? "the reduce code or the parameters have changed"
                         : "their input has changed, or they have no part");
}

void mr_run_explain(const mr_job_run *run, mr_buffer *text) {
    mr_plan earlier;
    mr_stored_plan *stored;
    mr_error ignored;
    mr_plan_load(run->folder.state, &earlier, &stored, &ignored);
    if (run->settings->dry_run) {
        uint32_t reduces = count_reduces_to_run(&run->ledger);
        add_maps(run, &earlier.inputs, reduces > 0 || run->plan.job.partitions == 0, text);
        if (run->plan.job.partitions > 0) add_reduces(run, reduces, text);
    }
    add_gone_inputs(run, &earlier.inputs, run->settings->dry_run ? SIZE_MAX : MAX_LOGGED_NAMES,
                    text);
    mr_plan_unload(&earlier, stored);
}
