#include "plan/side_inputs.h"

enum {
    MAX_SIDE_FILES = 16384, /* Their names travel with the job. */
    USUAL_RATIO = 4,        /* Of a compressed file, before it has been looked at. */
    TRIFLING_SIZE = MR_MIB,
    /* Up to this size a table serves even on disk, so --memory has no say in what --resume keeps.
     */
    MODEST_SIZE = 256 * MR_MIB,
    ARENA_PER_BYTE = 4, /* A table has half of the arena, and is about twice its input. */
    OPTIONAL_SHARE = 8, /* The rest must be so many times larger, to repay each slot's reading. */
};

void mr_weigh_files(mr_step *step) {
    size_t next = 0;
    for (uint32_t i = 0, argument = 0; i < step->inputs.count; i++) {
        mr_step_input *input = &step->inputs.items[i];
        if (!input->argument) continue;
        input->size = input->file_count = 0;
        for (; next < step->files.count && step->files.files[next].input == argument; next++) {
            const mr_input_file *file = &step->files.files[next];
            const bool is_compressed =
                file->codec || file->seeming_codec || file->content == MR__CONTENT__PARQUET_FILE;
            input->size += is_compressed ? USUAL_RATIO * file->size : file->size;
            input->file_count++;
        }
        argument++;
    }
}

static mr_step_input weighed(mr_step_input input, const mr_latest_rounds *latest) {
    const mr_round_record *record = input.argument ? NULL : latest->of_step[input.step];
    for (size_t i = 0; record && i < record->n_step_parts; i++) {
        const mr_step_part *part = record->step_parts[i];
        input.size += MR_MAX(part->text_size, part->file->size);
        input.file_count++;
    }
    return input;
}

static uint64_t most_in_memory(const mr_settings *settings) {
    mr_budget budget = {0};
    mr_error ignored; /* The planner will say so. */
    mr_budget_plan(settings->slots, settings->memory, 0, 0, &budget, &ignored);
    return budget.task_memory / ARENA_PER_BYTE;
}

bool mr_side_is_large(const mr_steps *steps, const mr_step *step, uint32_t input,
                      const mr_latest_rounds *latest) {
    const mr_step_input side = weighed(step->inputs.items[input], latest);
    uint64_t others = 0;
    for (size_t i = 0; i < step->inputs.count; i++)
        if (i != input) others += weighed(step->inputs.items[i], latest).size;
    if (side.file_count > MAX_SIDE_FILES || side.size > MR_MAX(others, (uint64_t)TRIFLING_SIZE))
        return true;
    return side.size > MODEST_SIZE && side.size > most_in_memory(steps->site->settings);
}

static bool repays_reading(const mr_inputs *side, uint64_t all) {
    const uint64_t size = mr_inputs_size(side), rest = all - size;
    if (side->count > MAX_SIDE_FILES || size > MODEST_SIZE) return false;
    return size <= TRIFLING_SIZE ? size < rest : OPTIONAL_SHARE * size <= rest;
}

/* Whether it fits is for each slot to find. */
static bool find_optional_side(const mr_plan *plan, uint32_t *out) {
    const uint64_t all = mr_inputs_size(&plan->inputs);
    for (uint32_t input = 0, bits = plan->app->optional_sides; bits; input++, bits >>= 1) {
        const mr_inputs files = mr_inputs_numbered(&plan->inputs, input);
        *out = input;
        if (bits & 1 && repays_reading(&files, all)) return true;
    }
    return false;
}

mr_status mr_plan_side_input(mr_plan *plan, const mr_settings *settings, mr_split *room,
                             mr_error *err) {
    uint32_t input = plan->app->side_input;
    /* Every map depends on a side, so a change to it would void all that --incremental keeps. */
    if (input == 0 && (settings->incremental || !find_optional_side(plan, &input))) return MR_OK;
    const mr_inputs files = mr_inputs_numbered(&plan->inputs, input);
    if (files.count > MAX_SIDE_FILES)
        return mr_error_set(err, MR_USAGE, "a side input has at most %d files, and this has %zu",
                            MAX_SIDE_FILES, files.count);
    *room = mr_split_expand(&files, &(mr_split_plan){.file_count = (uint32_t)files.count});
    /* Each file is read from its start, and a wrong guess at its members must not fail that. */
    for (size_t i = 0; i < room->n_files; i++) room->files[i]->content_index = NULL;
    plan->job.side = room;
    plan->job.side_input = input;
    plan->job.side_is_optional = plan->app->side_input == 0;
    return MR_OK;
}
