#include "tools/replay.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "coordinator/blame.h"
#include "coordinator/job_folder.h"
#include "coordinator/suspects.h"
#include "format/shape.h"
#include "format/snapshot.h"
#include "format/unpack.h"
#include "output/part_writer.h"
#include "plan/budget.h"
#include "plan/plan_file.h"
#include "runtime/code.h"
#include "session/interrupt.h"
#include "session/program.h"
#include "shuffle/sorter.h"
#include "task/task.h"
#include "tools/debugger.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const mr_replay *asked;
    mr_stored_plan *stored;
    mr_plan plan;
    mr_job_folder scratch;
    mr_code code;
    mr_runtime *runtime;
    mr_arena memory;
    mr_map_outputs outputs;
    mr_suspects *suspects; /* While a map runs for a reduce's sake, and so may skip records. */
    bool learned;          /* Whether its last failure was a step towards that. */
    mr_strings owned;
    mr_file standard_output;
} replayer;

static char *own(replayer *self, char *text) {
    MR_PUSH(self->owned.items, self->owned.count, text);
    return text;
}

static uint64_t attempt_at(uint32_t task) {
    return (uint64_t)task + 1;
}

/* A job that succeeds deletes its decoded copies. */
static mr_status restore_copy(replayer *self, mr_input_file *file, mr_error *err) {
    if (!*file->copy || mr_exists(file->copy)) return MR_OK;
    if (file->from_step)
        return mr_error_set(err, MR_FAILED,
                            "%s has been freed; run the job with --keep-steps to keep every "
                            "step's output",
                            file->name);
    if (!file->decoded)
        return mr_error_set(err, MR_FAILED, "%s was a pipe, and its copy went when the job ended",
                            file->name);
    bool is_regular;
    file->decoded = false;
    file->copy = "";
    MR_TRY(mr_input_take_snapshot(file, &is_regular, err));
    char *path = own(self, mr_sprintf("%s/unpacked-%zu", self->scratch.state, self->owned.count));
    return mr_input_decode(
        file, &(mr_unpack_rules){&self->plan.format, .decoder_memory = UINT64_MAX}, path, err);
}

/* Writes to `output`, or if that is NULL to the attempt's own file. */
static mr_status run_task(replayer *self, const mr_job *job, mr_phase phase, uint32_t index,
                          mr_file *output, mr_error *err) {
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    assignment.task = index;
    assignment.attempt = attempt_at(index);
    assignment.phase = phase;
    mr_split split = {0};
    if (phase == MR_MAP) {
        const mr_split_plan *plan = &self->plan.splits.items[index];
        for (uint32_t i = 0; i < plan->file_count; i++)
            MR_TRY(restore_copy(self, &self->plan.inputs.files[plan->first_file + i], err));
        split = mr_split_expand(&self->plan.inputs, plan);
        assignment.split = &split;
    }
    if (self->suspects) {
        mr_suspects_fill_assignment(self->suspects, self->stored->skip_bad_records, &assignment);
        assignment.skips_bad_files = self->stored->skip_bad_files;
    }
    mr_progress progress;
    mr_task_attempt attempt;
    mr_task_result result;
    mr_task_open(&attempt, self->runtime, job, &assignment, &progress);
    mr_source *source = mr_folder_source_open(job, &self->outputs);
    mr_status status = output ? mr_task_write(&attempt, source, self->memory, output, &result)
                              : mr_task_run(&attempt, source, self->memory, &result);
    if (status == MR_OK && !output) self->outputs.checksums[index] = result.checksum;
    *err = attempt.account.error;
    mr_place place = mr_progress_place(&progress);
    if (status != MR_OK && self->suspects) {
        mr_task_failure failure = mr_failure_at(&place, err);
        mr_skips_fill_failure(&attempt.account.skips, &failure);
        self->learned = mr_suspects_learn(self->suspects, &failure, assignment.may_skip);
    }
    if (status == MR_APP_FAILED && place.callback != MR_IN_COMMAND)
        mr_wrap(
            err, "%s",
            own(self, mr_describe_place(&self->plan, mr_plan_first_task(&self->plan, phase) + index,
                                        &place)));
    mr_source_close(source);
    mr_task_close(&attempt);
    free(split.files);
    return status;
}

/* It finds and leaves out the bad records and files again, as the job did. */
static mr_status remake_map_output(replayer *self, uint32_t map, mr_error *err) {
    mr_suspects suspects = {0};
    mr_status status;
    self->suspects = &suspects;
    self->outputs.attempts[map] = attempt_at(map);
    do {
        self->learned = false;
        status = run_task(self, &self->plan.job, MR_MAP, map, NULL, err);
    } while (self->learned);
    self->suspects = NULL;
    mr_suspects_free(&suspects);
    return status;
}

/* The file may be there, and this reduce's share of it freed. */
static bool holds_share(replayer *self, uint64_t attempt, uint64_t checksum) {
    const mr_job *job = self->stored->job;
    const char *path = own(self, mr_job_output_path(job, attempt));
    mr_buffer buffer = {0};
    mr_error err;
    mr_status status = MR_OK;
    for (uint32_t i = 0; i < job->buckets_per_partition && status == MR_OK; i++)
        status = mr_map_output_read(path, checksum,
                                    (uint32_t)self->asked->task * job->buckets_per_partition + i,
                                    &buffer, &mr_null_block_sink, &err);
    mr_buffer_free(&buffer);
    return status == MR_OK;
}

static mr_status gather_map_outputs(replayer *self, mr_error *err) {
    const mr_map_outputs *kept = self->stored->map_outputs;
    const uint32_t maps = mr_plan_maps(&self->plan);
    bool all_kept = kept && kept->n_attempts == maps && kept->n_checksums == maps;
    for (uint32_t map = 0; map < maps && all_kept; map++) {
        all_kept = holds_share(self, kept->attempts[map], kept->checksums[map]);
        self->outputs.attempts[map] = kept->attempts[map];
        self->outputs.checksums[map] = kept->checksums[map];
    }
    if (all_kept) self->plan.job.shuffle_folder = self->stored->job->shuffle_folder;
    if (!all_kept) mr_log("the job's map output is gone, so its maps run again first");
    for (uint32_t map = 0; map < maps && !all_kept; map++)
        MR_TRY(remake_map_output(self, map, err));
    return MR_OK;
}

/* What a task reads or shuffles is not the result, and has neither its titles nor its format. */
static void print_bare_records(mr_job *job) {
    job->heads_parts = false;
    job->result_shape = NULL;
    job->result_schema = NULL;
}

/* Typed records lose their marks, as they do in a result. */
static void print_records_as_text(mr_job *job) {
    if (!job->has_typed_code) return;
    job->output_format = MR__FRAMING__AS_APP;
    job->converted_shape = job->shape;
    job->result_shape = (mr_shape *)&mr_plain_shape;
}

static mr_status write_input(replayer *self, mr_file *output, mr_error *err) {
    const mr_phase phase = self->asked->phase;
    mr_job job = self->plan.job;
    print_bare_records(&job);
    if (phase == MR_REDUCE) print_records_as_text(&job);
    job.n_mapper_titles = 0;
    mr_runtime_close(self->runtime);
    MR_TRY(mr_runtime_open_variant(&self->plan.job, phase == MR_MAP ? MR_ECHO_MAP : MR_ECHO_REDUCE,
                                   &self->runtime, err));
    if (phase == MR_MAP) {
        job.partitions = 0;
        job.line_end = mr_to_binary(mr_str(""));
    }
    return run_task(self, &job, phase, (uint32_t)self->asked->task, output, err);
}

typedef struct {
    mr_block_sink sink;
    mr_part_writer part;
} block_printer;

static mr_status print_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    return mr_block_drain(block, &((block_printer *)sink)->part.sink, err);
}

/* Folding, combining and partitioning can fail too, so they are not left out. */
static mr_status print_shuffled(replayer *self, uint32_t map, mr_error *err) {
    mr_job job = self->plan.job;
    job.order = NULL;
    print_bare_records(&job);
    MR_TRY(run_task(self, &job, MR_MAP, map, NULL, err));
    const char *path = own(self, mr_job_output_path(&job, attempt_at(map)));
    block_printer printer = {{print_block}};
    mr_arena memory = self->memory;
    mr_buffer buffer = {0};
    mr_part_writer_open(&printer.part, &(mr_part_files){.text = &self->standard_output}, &job,
                        &memory);
    mr_status status = MR_OK;
    for (uint32_t bucket = 0; bucket < mr_job_buckets(&job) && status == MR_OK; bucket++)
        status = mr_map_output_read(path, self->outputs.checksums[map], bucket, &buffer,
                                    &printer.sink, err);
    mr_buffer_free(&buffer);
    return status == MR_OK ? mr_part_writer_finish(&printer.part, &(mr_task_result){0}, err)
                           : status;
}

static mr_status print_output(replayer *self, mr_error *err) {
    const mr_traits *traits = &self->runtime->traits;
    mr_job job = self->plan.job;
    uint32_t index = (uint32_t)self->asked->task;
    job.result_schema = NULL; /* Parquet is printed as JSON Lines. */
    if (self->asked->phase == MR_MAP) {
        if (job.partitions > 0 && !traits->encodes_pairs &&
            (traits->fold || traits->combines || traits->partitions))
            return print_shuffled(self, index, err);
        if (job.partitions > 0) {
            print_bare_records(&job);
            print_records_as_text(&job);
        }
        job.partitions = 0;
    }
    return run_task(self, &job, self->asked->phase, index, &self->standard_output, err);
}

static mr_status get_ready(replayer *self, mr_error *err) {
    mr_job *job = &self->plan.job;
    if (chdir(job->working_folder) != 0)
        return mr_error_errno(err, "cannot enter the job's working folder %s", job->working_folder);
    MR_TRY(mr_job_folder_open(NULL, MR_STATE_FOLDER, false, &self->scratch, err));
    mr_interrupt_set_folder(&self->scratch);
    job->shuffle_folder = job->staging_folder = job->output_folder = self->scratch.state;
    job->format = &self->plan.format;
    job->log_folder = "";
    job->part_codec = MR__CODEC__PLAIN;
    job->keyed_parts = job->sync = false;
    MR_TRY(mr_code_refresh(job, self->stored->source, self->scratch.code, &self->code, err));
    self->outputs.n_attempts = self->outputs.n_checksums = mr_plan_maps(&self->plan);
    self->outputs.attempts = mr_alloc(self->outputs.n_attempts, sizeof(uint64_t));
    self->outputs.checksums = mr_alloc(self->outputs.n_checksums, sizeof(uint64_t));
    mr_budget budget;
    MR_TRY(mr_budget_plan(1, 0, 0, mr_codec_memory(job), &budget, err));
    MR_TRY(mr_arena_map(budget.task_memory, &self->memory, err));
    MR_TRY(mr_runtime_open(job, &self->runtime, err));
    return self->asked->phase == MR_REDUCE ? gather_map_outputs(self, err) : MR_OK;
}

static bool find_program(const replayer *self, mr_task_program *out) {
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    mr_split split = {0};
    assignment.phase = self->asked->phase;
    assignment.task = (uint32_t)self->asked->task;
    if (assignment.phase == MR_MAP) {
        split = mr_split_expand(&self->plan.inputs, &self->plan.splits.items[assignment.task]);
        assignment.split = &split;
    }
    bool found = mr_task_program_find(&self->plan.job, &assignment, out);
    free(split.files);
    return found;
}

static mr_status save_input(replayer *self, char **path, mr_error *err) {
    *path = own(self, mr_path_from(self->plan.job.working_folder,
                                   own(self, mr_path_join(self->scratch.state, "input"))));
    mr_file input;
    MR_TRY(mr_file_open(&input, *path, MR_CREATE, err));
    mr_status status = write_input(self, &input, err);
    mr_file_close(&input);
    return status;
}

static mr_status debug(replayer *self, mr_error *err) {
    mr_task_program program;
    char *input;
    if (!find_program(self, &program))
        return mr_debug_app(self->asked, &self->standard_output, err);
    mr_task_program_free(&program);
    MR_TRY(get_ready(self, err));
    MR_TRY(save_input(self, &input, err));
    find_program(self, &program); /* Again, since the input may have a new copy by now. */
    mr_status status = mr_debug_program(self->asked, &program, input, &self->standard_output, err);
    mr_task_program_free(&program);
    return status;
}

static mr_status print(replayer *self, mr_error *err) {
    return self->asked->prints_input ? write_input(self, &self->standard_output, err)
                                     : print_output(self, err);
}

static mr_status copy_escaped(const char *path, mr_file *to, mr_error *err) {
    FILE *lines = fopen(path, "re");
    if (!lines) return mr_error_errno(err, "open %s", path);
    mr_status status = MR_OK;
    mr_buffer shown = {0};
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; status == MR_OK && (size = getline(&line, &capacity, lines)) > 0;) {
        shown.size = 0;
        mr_append_escaped(&shown, (mr_bytes){line, (size_t)size});
        status = mr_file_write(to, mr_buffer_bytes(&shown), err);
    }
    free(line);
    mr_buffer_free(&shown);
    fclose(lines);
    return status;
}

/* An app's keys are often binary, which a terminal would take for commands. */
static mr_status print_to_terminal(replayer *self, mr_error *err) {
    mr_file terminal = self->standard_output;
    self->standard_output = (mr_file){0};
    const char *path = own(self, mr_path_join(self->scratch.state, "output"));
    mr_status status = mr_file_open(&self->standard_output, path, MR_CREATE, err);
    if (status == MR_OK) {
        status = print(self, err);
        if (status == MR_OK)
            status = copy_escaped(path, &terminal, err);
        else
            copy_escaped(path, &terminal, &(mr_error){0});
    }
    mr_file_close(&terminal);
    return status;
}

static mr_status replay(replayer *self, mr_error *err) {
    const mr_replay *asked = self->asked;
    const char *state = own(self, mr_state_folder(asked->folder));
    if (!mr_exists(state))
        return mr_error_set(err, MR_FAILED, "no job has run in %s", asked->folder);
    if (asked->step == 0)
        MR_TRY(mr_plan_load(state, &self->plan, &self->stored, err));
    else if (mr_plan_load_of_step(state, asked->step - 1, &self->plan, &self->stored, err) != MR_OK)
        return mr_wrap(err, "no step %u of a chain has started in %s", asked->step, asked->folder);
    if (asked->upgrade) asked->upgrade(&self->plan.job);
    const mr_job *job = &self->plan.job;
    uint32_t count = asked->phase == MR_MAP ? mr_plan_maps(&self->plan) : job->partitions;
    if (asked->task >= count)
        return mr_error_set(err, MR_USAGE, "the job in %s has %u %s task%s, numbered from 0",
                            asked->folder, count, mr_phase_name(asked->phase), mr_plural(count));
    MR_TRY(mr_reserve_standard_output(&self->standard_output, err));
    if (asked->debugger) return debug(self, err);
    MR_TRY(get_ready(self, err));
    return isatty(self->standard_output.fd) ? print_to_terminal(self, err) : print(self, err);
}

mr_status mr_replay_task(const mr_replay *asked, mr_error *err) {
    replayer self = {asked};
    mr_interrupt_install();
    mr_status status = replay(&self, err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    mr_runtime_close(self.runtime);
    mr_code_free(&self.code);
    mr_interrupt_set_folder(NULL);
    mr_job_folder_abandon(&self.scratch);
    mr_job_folder_close(&self.scratch);
    mr_file_close(&self.standard_output);
    mr_arena_unmap(self.memory);
    mr_strings_free(self.owned.items, self.owned.count);
    free(self.outputs.attempts);
    free(self.outputs.checksums);
    mr_plan_unload(&self.plan, self.stored);
    return status;
}
