#include "task/late_split.h"

/* For a task that is replayed, or whose start has been lost. */
static mr_status find_start(mr_late_split *self, const mr_input_file *file,
                            const mr_unpack_rules *rules, uint32_t number, mr_error *err) {
    for (uint32_t before = 0; before < number; before++) {
        mr_late_cut *next;
        MR_TRY(mr_find_late_cut(file, rules, before, self->found_start, &next, err));
        mr_message_free(self->found_start);
        self->found_start = next;
    }
    return MR_OK;
}

mr_status mr_late_split_settle(mr_late_split *self, mr_account *account,
                               const mr_unpack_rules *rules, mr_task_result *result) {
    const mr_split *share = account->assignment->split;
    if (share->n_files != 1 || share->files[0]->late_splits == 0) return MR_OK;
    const mr_input_file *file = share->files[0];
    const uint32_t number = (uint32_t)(share->offset / share->length);
    const mr_late_cut *start = account->assignment->start;
    if (!start) {
        MR_TRY(find_start(self, file, rules, number, &account->error));
        start = self->found_start;
    }
    if (number + 1 < file->late_splits) {
        MR_TRY(mr_find_late_cut(file, rules, number, start, &self->end, &account->error));
        if (self->announce) self->announce(self->owner, self->end);
    }
    mr_late_range_init(&self->range, file, number, start, self->end);
    self->file = &self->range.input;
    self->split = *share;
    self->split.files = &self->file;
    self->split.offset = self->range.offset;
    self->split.length = self->range.length;
    self->assignment = *account->assignment;
    self->assignment.split = &self->split;
    account->assignment = &self->assignment;
    result->start = self->range.offset;
    result->cut = self->end;
    return MR_OK;
}

void mr_late_split_free(mr_late_split *self) {
    mr_message_free(self->found_start);
    mr_message_free(self->end);
}
