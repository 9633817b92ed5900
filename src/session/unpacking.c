/* Unpacks the input files that are too large to be one task each, a slot's worth at a time. */
#include "session/job_run.h"

#include "base/helper.h"
#include "base/orphans.h"
#include "format/content.h"
#include "format/framing.h"
#include "format/unpack.h"

#include <stdlib.h>

typedef struct {
    const mr_job_run *run;
    size_t index;
    mr_helper helper;
} unpacker;

static mr_status unpack(void *argument, mr_buffer *out, mr_error *err) {
    const unpacker *self = argument;
    const mr_job_run *run = self->run;
    const mr_plan *plan = &run->plan;
    mr_unpack_rules rules = {&plan->format, plan->split_size,
                             run->settings->dialect.lines_per_split, run->budget.task_memory,
                             run->folder.shuffle};
    char *path = mr_format("%s/unpacked-%zu", run->folder.shuffle, self->index);
    mr_status status = mr_input_unpack(&plan->inputs.files[self->index], &rules, path, out, err);
    free(path);
    return status;
}

static bool needs_unpacking(const mr_job_run *run, const mr_input_file *file) {
    const mr_plan *plan = &run->plan;
    /* With DIR on S3, there may be no folder in which other machines would find a copy. */
    if (run->folder.on_s3 && run->session->traits.uses_tcp &&
        !mr_input_is_plain(file, &plan->format))
        return false;
    return run->settings->dialect.lines_per_split ||
           (mr_input_weight(file) > plan->unpack_size && !mr_format_is_per_file(&plan->format) &&
            !mr_input_is_divisible(file, &plan->format) && !run->settings->lab_program);
}

/* A bad file stays as it is, for its task to skip. */
static mr_status collect(mr_job_run *run, unpacker *self, mr_error *err) {
    mr_buffer answer = {0};
    void *unpacked;
    mr_status status = mr_helper_finish(&self->helper, &answer, err);
    if (status == MR_OK)
        status =
            mr_frame_unpack(&mr__input_file__descriptor, mr_buffer_bytes(&answer), &unpacked, err);
    if (status == MR_OK) mr_inputs_replace(&run->plan.inputs, self->index, unpacked);
    mr_buffer_free(&answer);
    if (status != MR_BAD_FILE) return status;
    return run->settings->skip_bad_files
               ? MR_OK
               : mr_error_append(err, "\n  to leave out such files, give --skip-bad-files");
}

mr_status mr_run_unpack(mr_job_run *run, mr_error *err) {
    const size_t slots = run->budget.slots;
    assert(slots > 0);
    unpacker *ring = mr_alloc(slots, sizeof *ring);
    size_t started = 0, collected = 0;
    mr_status status = MR_OK;
    for (size_t i = 0; i < run->plan.inputs.count && status == MR_OK; i++) {
        if (!needs_unpacking(run, &run->plan.inputs.files[i])) continue;
        if (started - collected == slots) status = collect(run, &ring[collected++ % slots], err);
        if (status != MR_OK) break;
        unpacker *next = &ring[started % slots];
        *next = (unpacker){run, i};
        status = mr_helper_start(&next->helper, unpack, next, err);
        started += status == MR_OK;
    }
    while (status == MR_OK && collected < started)
        status = collect(run, &ring[collected++ % slots], err);
    mr_end_orphans(mr_pool_has_child, run->session->pool);
    while (collected < started) mr_file_close(&ring[collected++ % slots].helper.answer);
    free(ring);
    return status;
}
