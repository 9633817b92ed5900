/* The part of the dispatcher that passes each late cut from the map that finds it to the map that
 * starts there: see format/late_cut.h.
 *
 * A cut is held in memory while its finder runs, and then lies in a file beside the map output. It
 * has some of the input's text, so the journal gets only its digest. */
#include "coordinator/dispatcher.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

static bool starts_late(const mr_plan *plan, uint32_t task) {
    if (plan->job.work != MR_MAP_AND_REDUCE || task >= mr_plan_maps(plan)) return false;
    const mr_split_plan *split = &plan->splits.items[task];
    return split->offset > 0 && plan->inputs.files[split->first_file].late_splits > 0;
}

static mr_status save(const mr_job *job, uint64_t attempt, const Mr__LateCut *cut, mr_error *err) {
    char *path = mr_unpacked_path(job, attempt);
    mr_buffer packed = {0};
    mr_message_pack(cut, &packed);
    mr_file file = {0};
    unlink(path); /* A report may come twice. */
    mr_status status = mr_file_create_private(&file, path, err);
    if (status == MR_OK) status = mr_file_write(&file, mr_buffer_bytes(&packed), err);
    if (status == MR_OK) status = mr_file_finish(&file, false, err);
    mr_file_close(&file);
    mr_buffer_free(&packed);
    free(path);
    return status;
}

/* Gives NULL if the map has no result, or its cut is gone or damaged. */
static Mr__LateCut *load(const mr_ledger *ledger, uint32_t map) {
    if (!ledger->results[map]) return NULL;
    char *path = mr_unpacked_path(&ledger->plan->job, ledger->attempts[map]);
    mr_buffer packed = {0};
    mr_error ignored;
    Mr__LateCut *cut = NULL;
    if (mr_read_file(path, &packed, &ignored) == MR_OK)
        cut = mr_message_unpack(&mr__late_cut__descriptor, mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    free(path);
    if (mr_hash_message(0, cut) == ledger->results[map]->cut_digest) return cut;
    mr_message_free(cut);
    return NULL;
}

Mr__LateCut *mr_late_cuts_start_of(const mr_dispatcher *dispatcher, uint32_t map) {
    if (!starts_late(dispatcher->ledger->plan, map)) return NULL;
    if (dispatcher->announced && dispatcher->announced[map])
        return mr_message_copy(dispatcher->announced[map]);
    return load(dispatcher->ledger, map - 1);
}

/* A map whose start is gone, and which no map will find again, has to find it for itself. */
static bool must_wait(const mr_ledger *ledger, uint32_t map) {
    if (!starts_late(ledger->plan, map) || ledger->outputs[map - 1] != MR_OUTPUT_GONE) return false;
    Mr__LateCut *start = load(ledger, map - 1);
    const bool is_known = start != NULL;
    mr_message_free(start);
    return !is_known;
}

void mr_late_cuts_withhold_maps(mr_dispatcher *dispatcher) {
    const uint32_t maps = mr_plan_maps(dispatcher->ledger->plan);
    for (uint32_t map = 0; map < maps; map++) {
        if (!must_wait(dispatcher->ledger, map)) continue;
        if (!dispatcher->announced) dispatcher->announced = mr_alloc(maps, sizeof(Mr__LateCut *));
        mr_sched_withhold(dispatcher->sched, map);
    }
}

void mr_late_cuts_pass_on(mr_dispatcher *dispatcher, uint32_t task, const Mr__LateCut *cut) {
    const uint32_t next = task + 1;
    if (!dispatcher->announced || !starts_late(dispatcher->ledger->plan, next)) return;
    Mr__LateCut **announced = &dispatcher->announced[next];
    if (dispatcher->ledger->outputs[task] != MR_OUTPUT_GONE) {
        mr_message_free(*announced);
        *announced = NULL;
    } else if (!*announced) {
        *announced = mr_message_copy(cut);
    }
    mr_dispatcher_step(dispatcher, (mr_event){MR_EVENT_READY, .task = next}, NULL);
}

static bool meet(const mr_task_result *before, const mr_task_result *after) {
    return !before || !after || before->end == after->start;
}

mr_status mr_late_cuts_keep(mr_dispatcher *dispatcher, const mr_event *done, mr_task_result *result,
                            mr_error *err) {
    const mr_ledger *ledger = dispatcher->ledger;
    const uint32_t task = done->task;
    const bool ends_late = starts_late(ledger->plan, task + 1);
    const Mr__LateCut *cut = result->cut;
    result->cut = NULL;
    if (ends_late && !cut)
        return mr_error_set(err, MR_FAILED, "the worker did not say where the split ends");
    if (ends_late) result->end = cut->offset;
    if ((starts_late(ledger->plan, task) && !meet(ledger->results[task - 1], result)) ||
        (ends_late && !meet(result, ledger->results[task + 1]))) {
        dispatcher->has_cuts_that_differ = true;
        return mr_error_set(err, MR_BAD_INPUT, "two attempts cut the file at different places");
    }
    if (!ends_late) return MR_OK;
    result->cut_digest = mr_hash_message(0, cut);
    return save(&ledger->plan->job, done->attempt, cut, err);
}

void mr_late_cuts_free(mr_dispatcher *dispatcher) {
    if (dispatcher->announced)
        mr_messages_free(dispatcher->announced, mr_plan_maps(dispatcher->ledger->plan));
}
