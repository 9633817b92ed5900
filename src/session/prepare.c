#include "session/job_run.h"

#include "base/folder.h"
#include "base/helper.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "coordinator/publish.h"
#include "format/framing.h"
#include "format/unpack.h"
#include "plan/estimate.h"
#include "plan/identity.h"
#include "plan/listing.h"
#include "plan/oddities.h"
#include "session/interrupt.h"
#include "store/s3.h"
#include "task/inspect.h"
#include "task/task.h"

#include <stdlib.h>
#include <unistd.h>

enum { COORDINATOR_MEMORY = 6 * MR_MIB, MEMORY_PER_TASK = 384 };

static mr_status open_folder(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    /* Each of the lab's programs has a folder of its own, so they can run side by side. */
    char *state_name = settings->lab_program ? mr_format(".%s", settings->lab_program)
                                             : mr_strdup(MR_STATE_FOLDER);
    sigset_t deferred = mr_interrupt_defer();
    bool shared = run->session->traits.needs_shared_folder;
    const char *path = !settings->output && run->place ? run->place->own_folder : settings->output;
    mr_status status = mr_job_folder_open(path, state_name, shared, &run->folder, err);
    if (!settings->output && path) run->folder.temporary = true;
    if (status == MR_OK) mr_interrupt_set_folder(&run->folder);
    mr_interrupt_resume(&deferred);
    free(state_name);
    return status;
}

/* A chain's earlier steps have journals of their own. */
static bool has_chain_work(const mr_job_folder *folder) {
    mr_job_status *status;
    mr_error ignored;
    bool has_work = mr_job_status_read(folder->state, &status, &ignored) == MR_OK &&
                    status->steps > 0 &&
                    (status->n_earlier_rounds > 0 || status->phases[MR_MAP]->done > 0);
    mr_message_free(status);
    return has_work;
}

static mr_status open_journal(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    bool may_replace = settings->overwrite || settings->resume;
    MR_TRY(mr_publish_check(&run->folder, &run->plan.inputs, may_replace, err));
    MR_TRY(mr_journal_open(run->folder.state, !settings->no_sync, settings->overwrite,
                           &run->journal, err));
    bool has_tasks =
        mr_journal_size(run->journal) > 1 || (!run->place && has_chain_work(&run->folder));
    if (has_tasks && !may_replace && !mr_job_folder_is_spent(&run->folder))
        return mr_error_set(err, MR_FAILED,
                            "%s holds the finished tasks of an earlier run; give --resume to go on "
                            "from there, or --overwrite to start afresh",
                            settings->output);
    void *pins;
    MR_TRY(mr_journal_get(run->journal, MR_PINS_IDENTITY, &mr__pins__descriptor, &pins, err));
    run->earlier = pins;
    if (run->folder.on_s3)
        mr_note("the journal of %s is kept in %s", run->folder.output, run->folder.state);
    return MR_OK;
}

/* A resumed job takes the earlier run's --scratch if it is given no other. */
static mr_status choose_scratch(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    const char *earlier = run->earlier ? run->earlier->scratch : "";
    /* Under network shuffle --scratch is for the workers, and is no place for what all must see. */
    bool is_ours = settings->scratch && !run->session->traits.shuffles_by_network;
    run->scratch = is_ours ? mr_path_from(run->working_folder, settings->scratch)
                           : mr_strdup(settings->resume ? earlier : "");
    return mr_job_folder_furnish(&run->folder, run->scratch, err);
}

mr_status mr_run_claim_folder(mr_job_run *run, mr_error *err) {
    if (!(run->working_folder = getcwd(NULL, 0)))
        return mr_error_errno(err, "find the current folder");
    MR_TRY(open_folder(run, err));
    return run->settings->output && !run->settings->lab_program ? open_journal(run, err) : MR_OK;
}

static mr_status inspect_app(void *plan, mr_buffer *out, mr_error *err) {
    return mr_inspect_app(&((mr_plan *)plan)->job, out, err);
}

static mr_status preview_inputs(void *plan, mr_buffer *out, mr_error *err) {
    return mr_preview_inputs(&((mr_plan *)plan)->job, &((mr_plan *)plan)->inputs, out, err);
}

static mr_status sample_keys(void *plan, mr_buffer *out, mr_error *err) {
    return mr_sample_boundaries(&((mr_plan *)plan)->job, &((mr_plan *)plan)->inputs, out, err);
}

/* Leaves *message NULL on failure. */
static mr_status ask_app(mr_job_run *run, mr_helper_fn *question,
                         const ProtobufCMessageDescriptor *type, void **message, mr_error *err) {
    mr_buffer answer = {0};
    bool runs_user_code = run->plan.code.runs_when_opened || question != inspect_app;
    mr_status status = run->session->traits.runs_in_process || !runs_user_code
                           ? question(&run->plan, &answer, err)
                           : mr_helper_run(question, &run->plan, &answer, err);
    *message = NULL;
    if (status == MR_OK) status = mr_frame_unpack(type, mr_buffer_bytes(&answer), message, err);
    mr_buffer_free(&answer);
    return status;
}

static mr_status learn_app(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    void *info = NULL;
    if ((settings->app || !settings->lab_program) &&
        ask_app(run, inspect_app, &mr__app_info__descriptor, &info, err) != MR_OK)
        return mr_wrap(err, err->code == MR_APP_FAILED ? "loading and setting up %s" : "%s",
                       settings->app ? settings->app : "the commands");
    if (settings->lab_program) { /* The lab plans alike for every app. */
        mr_app_info any = MR__APP_INFO__INIT;
        any.name = (char *)settings->lab_program;
        any.input = info ? ((mr_app_info *)info)->input : MR_INPUT_FILES;
        mr_message_free(info);
        info = mr_message_copy(&any);
    }
    run->plan.app = info;
    assert(info);
    if (run->plan.app->order) run->plan.job.order = run->plan.app->order;
    run->plan.format = mr_format_for(&run->format, (mr_input)run->plan.app->input);
    return MR_OK;
}

mr_status mr_run_meet_app(mr_job_run *run, mr_error *err) {
    MR_TRY(mr_run_describe(run, err));
    MR_TRY(learn_app(run, err));
    return mr_run_declare_outputs(run, err);
}

mr_status mr_run_check_fields(mr_job_run *run, mr_error *err) {
    const mr_app_info *app = run->plan.app;
    if (!app->wants_preview) return MR_OK;
    void *answer;
    MR_TRY(ask_app(run, preview_inputs, &mr__job__descriptor, &answer, err));
    run->preview = answer;
    run->plan.job.headers = run->preview->headers;
    run->plan.job.n_headers = run->preview->n_headers;
    return MR_OK;
}

/* Any boundaries give the right result, so a job goes on without them if the app crashes on the
 * sample. The task that meets the same record can say far more about it. */
static mr_status find_boundaries(mr_job_run *run, mr_error *err) {
    mr_job *job = &run->plan.job;
    if (job->partitioning != MR__PARTITIONING__BY_RANGE || mr_job_buckets(job) == 1 ||
        job->n_boundaries > 0)
        return MR_OK;
    void *answer;
    if (ask_app(run, sample_keys, &mr__job__descriptor, &answer, err) != MR_OK)
        return err->code == MR_APP_FAILED ? MR_OK : mr_wrap(err, "sample the input");
    run->sample = answer;
    job->boundaries = run->sample->boundaries;
    job->n_boundaries = run->sample->n_boundaries;
    return MR_OK;
}

/* Until tasks start, the whole listing is in memory, beside the helpers that unpack or sample. */
static mr_status check_room_to_plan(const mr_job_run *run, uint64_t for_coordinator,
                                    mr_error *err) {
    const mr_job *job = &run->plan.job;
    uint64_t for_sampling =
        job->partitioning == MR__PARTITIONING__BY_RANGE ? MR_MIN_TASK_MEMORY : 0;
    uint64_t least =
        for_coordinator + MR_MAX(for_sampling, run->budget.slots * job->decoder_window);
    if (least <= run->memory) return MR_OK;
    return mr_error_set(err, MR_USAGE, "listing %zu files needs a --memory of at least %s",
                        run->plan.inputs.count, mr_size_text(least + MR_MIB).text);
}

static mr_status plan_budget(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    uint64_t reserved = COORDINATOR_MEMORY + mr_inputs_footprint(&run->plan.inputs) +
                        (uint64_t)mr_plan_task_count(&run->plan) * MEMORY_PER_TASK;
    if (run->plan.job.digests_shares)
        reserved += run->plan.splits.count * run->plan.job.partitions * sizeof(uint64_t);
    if (run->plan.job.uses_s3) reserved += MR_S3_LIBRARY_MEMORY + MR_S3_CLIENT_MEMORY;
    run->memory = settings->memory ? settings->memory : mr_default_memory();
    uint64_t for_codecs = mr_codec_memory(&run->plan.job);
    uint64_t parked = mr_inputs_parkable(&run->plan.inputs);
    if (mr_budget_plan(run->session->traits.runs_in_process ? 1 : settings->slots, run->memory,
                       reserved - parked, for_codecs, &run->budget, err) == MR_OK)
        return check_room_to_plan(run, reserved, err);
    for_codecs -= run->plan.job.uses_s3 ? MR_S3_CLIENT_MEMORY : 0;
    return for_codecs ? mr_error_append(err, ", of which %s is for its compression's window",
                                        mr_size_text(for_codecs).text)
                      : err->code;
}

static uint32_t slots_to_plan_for(const mr_job_run *run) {
    return run->session->traits.slots ? run->session->traits.slots : run->budget.slots;
}

mr_status mr_run_begin(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    mr_plan *plan = &run->plan;
    run->begun_ms = mr_now_ms();
    if (!run->place) MR_TRY(mr_code_check_app(settings->app, err));

    const mr_strings *inputs = &settings->inputs;
    MR_TRY(settings->dialect.inputs_are_files
               ? mr_inputs_list_paths(inputs->items, inputs->count, &plan->inputs, err)
               : mr_inputs_list(inputs->items, inputs->count,
                                (run->place ? run->place->settings : settings)->output,
                                &plan->inputs, err));
    for (size_t i = 0; run->place && run->place->rounds->count > 0 && i < plan->inputs.count; i++)
        plan->inputs.files[i].from_step =
            mr_path_is_under(plan->inputs.files[i].name, inputs->items[0]);
    if (plan->inputs.count == 0 && !settings->dialect.inputs_are_files)
        mr_log("warning: the inputs hold no file");
    MR_TRY(mr_run_claim_folder(run, err));
    return mr_run_meet_app(run, err);
}

mr_status mr_run_examine_inputs(mr_job_run *run, mr_error *err) {
    mr_plan *plan = &run->plan;
    MR_TRY(mr_run_number_files(run, err));
    MR_TRY(mr_inputs_spool(&plan->inputs, run->folder.shuffle, err));
    plan->job.decoder_window = mr_inputs_estimate(&plan->inputs, &plan->format);
    if (!run->settings->dialect.keeps_any_bytes)
        MR_TRY(mr_inputs_check(&plan->inputs, &run->format, &plan->format, &run->warned_of_encoding,
                               err));
    return mr_run_check_fields(run, err);
}

mr_status mr_run_plan(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    mr_plan *plan = &run->plan;
    MR_TRY(choose_scratch(run, err));
    plan->job.shuffle_folder = run->folder.shuffle;
    MR_TRY(mr_run_examine_inputs(run, err));
    /* The splits follow the slots, and what is left for the slots follows the number of tasks. */
    MR_TRY(plan_budget(run, err));
    static const mr_pins none = MR__PINS__INIT;
    const mr_pins *pins = settings->resume && run->earlier ? run->earlier : &none;
    mr_plan_sizes(plan, settings, pins, slots_to_plan_for(run));
    MR_TRY(mr_run_unpack(run, err));
    MR_TRY(mr_plan_tasks(plan, settings, pins, err));
    if (plan->job.stage > 0 && plan->app->flags & MR_KEEPS_FORMAT)
        plan->job.line_end = mr_to_binary(run->place->line_end);
    plan->job.network_shuffle =
        run->session->traits.shuffles_by_network && plan->job.partitions > 0;
    MR_TRY(plan_budget(run, err));
    return find_boundaries(run, err);
}
