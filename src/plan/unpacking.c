#include "plan/unpacking.h"

#include "format/content.h"
#include "format/indexer.h"
#include "format/late_cut.h"
#include "format/snapshot.h"
#include "plan/partitions.h"

#include <stdlib.h>

enum { MIN_LATE_SPLIT_SIZE = 256 * MR_KIB }; /* A late cut is placed no finer than a read. */

static bool needs_unpacking(const mr_unpacking *self, const mr_input_file *file) {
    const mr_plan *plan = self->main;
    const mr_dialect *dialect = &self->site->settings->dialect;
    if (!dialect->lines_per_split && mr_input_weight(file) <= plan->choices.unpack_size)
        return false;
    if (self->site->hides_shuffle_folder && !file->shape &&
        !mr_input_is_plain(file, &plan->format) &&
        (!mr_input_is_only_compressed(file, &plan->format) || dialect->lines_per_split))
        return false;
    const mr_format_spec own = mr_format_spec_of_file(&plan->format, file);
    if (mr_format_of(&own)->has_schema) return false; /* Its records have no places to cut at. */
    if (dialect->lines_per_split) return true;
    return !dialect->whole_files && mr_input_division(file, &plan->format) == MR_DIVIDE_BY_SCAN;
}

/* A file that may be left out must be known to be sound before it is cut, and no range can check
 * the CRC of a whole bzip2 stream. */
static bool is_unpacked_by_ranges(const mr_unpacking *self, mr_input_file *file) {
    const mr_settings *settings = self->site->settings;
    if (settings->dialect.lines_per_split) return false;
    return mr_input_is_cut_by_ranges(file, &self->main->format) ||
           (!settings->skip_bad_files &&
            mr_input_prepare_ranges(file, &self->main->format, !self->main->choices.never_guesses));
}

/* A sample needs the whole file first, and so does the choice of whether to leave it out. */
static bool may_cut_late(const mr_unpacking *self) {
    const mr_job_site *site = self->site;
    const mr_choices *choices = &self->main->choices;
    return choices->cuts_late && !choices->never_guesses &&
           choices->split_size >= MIN_LATE_SPLIT_SIZE && !site->reports_only_ends &&
           !site->settings->skip_bad_files && !site->settings->dialect.lines_per_split &&
           !mr_partitions_are_ranges(self->main->app, self->step);
}

/* The splits get one length, so that a split's offset gives its number. */
static void leave_cuts_to_maps(mr_input_file *file, uint64_t split_size) {
    const uint64_t size = mr_input_weight(file);
    const uint64_t splits = MR_MIN(mr_divide_up(size, split_size), MR_MAX_SPLITS + 1);
    file->late_splits = (uint32_t)splits;
    file->decoded_size = mr_divide_up(size, splits) * splits;
}

/* Gives 1 if the file is not to be unpacked by ranges. They do not follow the slots, since its cuts
 * follow them. */
static uint64_t count_ranges(const mr_unpacking *self, mr_input_file *file) {
    const uint64_t ranges = mr_divide_up(mr_input_weight(file), self->main->choices.split_size);
    if (ranges + self->splits.count > MR_MAX_SPLITS || !is_unpacked_by_ranges(self, file)) return 1;
    return ranges;
}

static void add_unpack_tasks(mr_unpacking *self, uint32_t index, uint64_t ranges) {
    const uint64_t size = mr_input_weight(&self->main->inputs.files[index]);
    mr_split_plan range = {.first_file = index, .file_count = 1};
    for (; ranges > 0; ranges--, range.offset += range.length) {
        range.length = (size - range.offset) / ranges;
        MR_PUSH(self->splits.items, self->splits.count, range);
    }
}

void mr_unpacking_plan(mr_unpacking *self, const mr_job_site *site, const mr_step_settings *step,
                       mr_plan *main) {
    *self = (mr_unpacking){.site = site, .step = step, .main = main};
    const mr_inputs *inputs = &main->inputs;
    for (uint32_t i = 0; i < inputs->count; i++) {
        mr_input_file *file = &inputs->files[i];
        if (!needs_unpacking(self, file)) continue;
        const uint64_t ranges = count_ranges(self, file);
        if (ranges == 1 && may_cut_late(self) &&
            mr_input_suits_late_cuts(file, &self->main->format))
            leave_cuts_to_maps(file, self->main->choices.split_size);
        else
            add_unpack_tasks(self, i, ranges);
    }
}

static mr_input_file *unpacked_file(const mr_unpacking *self, uint32_t task) {
    assert(task < self->splits.count);
    return &self->main->inputs.files[self->splits.items[task].first_file];
}

static void take_cuts(mr_input_file *file, const mr_unpacked *unpacked) {
    for (size_t i = 0; i < unpacked->n_cuts; i++)
        MR_PUSH(file->cuts, file->n_cuts, unpacked->cuts[i]);
}

static void take_index(mr_input_file *file, const mr_unpacked *unpacked, const char *states) {
    if (!unpacked->content_index) return;
    mr_content_index index = *unpacked->content_index;
    index.states = (char *)states;
    file->content_index = mr_message_copy(&index);
    file->decoded_size = index.size;
}

/* Returns false if the task is for a whole file. */
static bool take_range(mr_unpacking *self, uint32_t task, const mr_task_result *result) {
    const mr_split_plan *range = &self->splits.items[task];
    mr_input_file *file = unpacked_file(self, task);
    if (range->length == mr_input_weight(file)) return false;
    if (range->offset == 0) self->edge = MR_AT_ROW;
    if (result && file->codec) {
        mr_index_walk_add(&self->walk, file, range->offset == 0,
                          result->unpacked ? result->unpacked->content_index : NULL);
    } else if (result) {
        mr_input_take_range(file, result->unpacked, &self->edge);
        /* A malformed file stays whole, so that --skip-bad-files leaves out all of it. */
        const bool is_last = range->offset + range->length == file->size;
        if (is_last && self->edge != MR_AT_ROW) file->n_cuts = 0;
    } else if (range->offset > (file->n_cuts > 0 ? file->cuts[file->n_cuts - 1] : 0)) {
        MR_PUSH(file->cuts, file->n_cuts, range->offset); /* A dry run supposes so. */
    }
    if (file->codec && range->offset + range->length == mr_input_weight(file) &&
        !mr_index_walk_finish(&self->walk, file, self->main->choices.split_size))
        self->has_failed_guess = true;
    return true;
}

mr_status mr_unpacking_take(mr_unpacking *self, uint32_t task, const char *path,
                            const mr_task_result *result, mr_error *err) {
    if (take_range(self, task, result) || !result->unpacked) return MR_OK;
    mr_input_file *file = unpacked_file(self, task);
    take_cuts(file, result->unpacked);
    if (!result->unpacked->is_copied) {
        take_index(file, result->unpacked, path);
        return MR_OK;
    }
    mr_input_set_decoded(file, mr_strdup(path), result->size);
    return mr_input_take_snapshot_of_copy(file, err);
}

void mr_unpacking_assume(mr_unpacking *self, uint32_t task, const mr_task_result *result) {
    if (take_range(self, task, result)) return;
    mr_input_file *file = unpacked_file(self, task);
    if (result && result->unpacked) {
        take_cuts(file, result->unpacked);
        take_index(file, result->unpacked, "");
        if (result->unpacked->is_copied)
            mr_input_set_decoded(file, mr_strdup(file->name), result->size);
    } else if (!result) {
        const uint64_t size = self->main->choices.split_size;
        for (uint64_t cut = size; cut < mr_input_weight(file) && file->n_cuts < MR_MAX_SPLITS;
             cut += size)
            MR_PUSH(file->cuts, file->n_cuts, cut);
    }
}

void mr_unpacking_free(mr_unpacking *self) {
    free(self->splits.items);
    mr_message_free(self->walk.index);
}
