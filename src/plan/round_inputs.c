#include "plan/round_inputs.h"

#include "base/hash.h"
#include "format/snapshot.h"
#include "format/spool.h"
#include "plan/identity.h"
#include "plan/parts.h"
#include "plan/sharding.h"

#include <stdlib.h>

static bool reads_files(const mr_steps *steps, mr_round_id id) {
    mr_step_inputs inputs = mr_round_inputs(&steps->items[id.step], id);
    bool reads = mr_step_inputs_name_files(inputs);
    free(inputs.items);
    return reads;
}

mr_status mr_round_take_files(mr_steps *steps, mr_round_id id, mr_inputs *out, mr_error *err) {
    mr_step *step = &steps->items[id.step];
    *out = (mr_inputs){0};
    if (!reads_files(steps, id)) return MR_OK;
    if (step->keeps_files) {
        *out = step->files;
        step->files = (mr_inputs){0};
        step->keeps_files = false;
        return MR_OK;
    }
    MR_TRY(mr_step_list_files(step, steps->site->settings, out, err));
    return mr_spool_streams(&out, id.step, 1, steps->site->shuffle_folder, err);
}

uint32_t mr_input_of_argument(const mr_step_settings *step, const mr_app_info *app,
                              uint32_t argument) {
    if (!app->mapper_per_input) return app->inputs > 0 ? argument : 0;
    uint32_t input = 0;
    while (input + 1 < step->mappers.count &&
           argument >= step->reads_previous + step->mappers.items[input + 1].inputs_before)
        input++;
    return input;
}

static uint64_t add_settings(uint64_t digest, const mr_settings *settings,
                             const mr_step_settings *step) {
    const mr_dialect *dialect = &settings->dialect;
    const uint64_t numbers[] = {step->reducers.given,
                                step->reducers.value,
                                step->split_size,
                                step->sorted,
                                mr_step_most_turns(step) > 1,
                                dialect->partitioning,
                                dialect->lines_per_split,
                                dialect->omits_empty_parts};
    return mr_hash(digest, (mr_bytes){(const char *)numbers, sizeof numbers});
}

static uint64_t add_sharding(uint64_t digest, const mr_settings *settings) {
    digest = mr_hash_text(digest, settings->partition_by ? settings->partition_by : "");
    return mr_hash_number(mr_hash_number(digest, settings->part_records), settings->part_size);
}

uint64_t mr_round_identity(const mr_steps *steps, mr_round_id id, uint64_t files_digest,
                           const mr_latest_rounds *latest) {
    const mr_step *step = &steps->items[id.step];
    const mr_description *code = mr_round_description(steps, id);
    mr_job job = code->job;
    mr_describe_parts(steps, id, 0, &job);
    uint64_t digest = mr_hash_number(mr_code_identity(&job, &code->code), id.app_stage);
    digest = add_settings(digest, steps->site->settings, step->settings);
    if (step->settings->packs_files) digest = mr_hash_text(digest, "--pack-files");
    if (job.writes_result && mr_result_is_sharded(steps->site))
        digest = add_sharding(digest, steps->site->settings);
    /* An app's first stage finds the names in JSON that its last will need as titles. */
    const Mr__Framing output_format = steps->site->settings->output_format;
    if (code->app->has_next && output_format) digest = mr_hash_number(digest, output_format);
    mr_step_inputs inputs = mr_round_inputs(step, id);
    for (size_t i = 0; i < inputs.count; i++) {
        const mr_step_input *input = &inputs.items[i];
        digest =
            mr_hash_number(digest, mr_input_of_argument(step->settings, code->app, (uint32_t)i));
        digest = mr_hash_number(digest, input->argument ? files_digest
                                                        : latest->of_step[input->step]->digest);
    }
    free(inputs.items);
    return digest;
}

uint64_t mr_step_parts_digest(mr_step_part *const *parts, size_t count) {
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest =
            mr_hash_number(mr_hash_number(digest, parts[i]->file->stamp), parts[i]->file->size);
    return digest;
}

static mr_status add_parts(const mr_job_site *site, const mr_round_record *record,
                           uint32_t argument, mr_inputs *out, mr_error *err) {
    for (size_t i = 0; i < record->n_step_parts; i++) {
        const mr_step_part *part = record->step_parts[i];
        MR_PUSH(out->files, out->count, (mr_input_file)MR__INPUT_FILE__INIT);
        mr_input_file *file = &out->files[out->count - 1];
        file->name = mr_strdup(part->name);
        file->copy = mr_path_join(site->destination.staging, part->file->file);
        file->from_step = true;
        file->step = record->round->step + 1;
        file->input = argument;
        if (part->text_shape) file->text_shape = mr_message_copy(part->text_shape);
        if (part->shape) {
            file->shape = mr_message_copy(part->shape);
            file->decoded_size = part->text_size;
        }
        MR_TRY(mr_input_take_snapshot_of_copy(file, err));
    }
    return MR_OK;
}

/* Every file moves to `out`, even on failure. */
static mr_status interleave(const mr_job_site *site, mr_step_inputs inputs,
                            const mr_latest_rounds *latest, mr_inputs *files, mr_inputs *out,
                            mr_error *err) {
    mr_status status = MR_OK;
    size_t next = 0;
    for (uint32_t i = 0, file_argument = 0; i < inputs.count; i++) {
        if (!inputs.items[i].argument) {
            if (status == MR_OK)
                status = add_parts(site, latest->of_step[inputs.items[i].step], i, out, err);
            continue;
        }
        /* Literal paths are not told apart. */
        for (; next < files->count && files->files[next].input <= file_argument; next++) {
            MR_PUSH(out->files, out->count, files->files[next]);
            out->files[out->count - 1].input = i;
        }
        file_argument++;
    }
    assert(next == files->count);
    files->count = 0;
    return status;
}

/* The parts of a step count as one file, so that a position does not depend on their number. */
static void give_positions(mr_inputs *inputs) {
    for (size_t i = 1; i < inputs->count; i++) {
        mr_input_file *file = &inputs->files[i];
        const mr_input_file *before = file - 1;
        bool continues = file->from_step && before->input == file->input;
        file->index = continues ? before->index : before->index + 1;
        if (continues) file->base_offset = before->base_offset + mr_input_weight(before);
    }
}

mr_status mr_round_list_inputs(const mr_steps *steps, mr_round_id id,
                               const mr_latest_rounds *latest, mr_inputs *files, mr_error *err) {
    const mr_step *step = &steps->items[id.step];
    mr_step_inputs inputs = mr_round_inputs(step, id);
    mr_status status = MR_OK;
    if (mr_step_inputs_follow(inputs)) {
        mr_inputs all = {0};
        status = interleave(steps->site, inputs, latest, files, &all, err);
        mr_inputs_free(files);
        *files = all;
    }
    free(inputs.items);
    const mr_app_info *app = step->app_stages[id.app_stage]->app;
    if (app->flags & MR_USES_POSITION) give_positions(files);
    for (size_t i = 0; i < files->count; i++)
        files->files[i].input = mr_input_of_argument(step->settings, app, files->files[i].input);
    return status;
}
