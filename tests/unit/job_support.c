#include "job_support.h"

#include "base/folder.h"
#include "output/attempt_files.h"

static uint64_t last_attempt;

test_job *job_new(mr_code_options options, const char *param) {
    test_job *made = temp_memory(sizeof *made);
    *made = (test_job){.job = MR__JOB__INIT, .format = MR__FORMAT__INIT};
    mr_job *job = &made->job;
    job->working_folder = job->shuffle_folder = job->staging_folder = (char *)temp_folder();
    job->output_folder = job->staging_folder;
    job->writes_result = true;
    job->log_folder = temp_path("logs");
    job->format = &made->format;
    job->partitions = job->buckets_per_partition = 1;
    job->separator = "\t";
    job->line_end = mr_to_binary(mr_str("\n"));
    if (param) {
        job->params = temp_memory(sizeof *job->params);
        job->params[job->n_params++] = (char *)param;
    }
    options.folder = temp_path("code");
    assert_ok(mr_code_prepare(&options, job, &made->code, &test_error));
    return made;
}

void job_free(test_job *job) {
    mr_code_free(&job->code);
}

mr_code_options job_of_commands(const char *map, const char *reduce) {
    const char **mappers = temp_memory(sizeof *mappers);
    mappers[0] = map;
    return (mr_code_options){
        .commands = {.mappers = mappers, .mapper_count = map ? 1 : 0, .reduce = reduce}};
}

mr_code_options job_in_c(const char *source) {
    const char *text = temp_text("#include <millrace.h>\n%s", source);
    return (mr_code_options){.app = temp_file("job.c", mr_str(text))};
}

mr_assignment *job_map_assignment(const mr_input_file *file) {
    struct {
        mr_assignment assignment;
        mr_split split;
        mr_input_file file, *files[1];
    } *made = temp_memory(sizeof *made);
    mr__assignment__init(&made->assignment);
    mr__split__init(&made->split);
    made->file = *file;
    made->files[0] = &made->file;
    made->split.files = made->files;
    made->split.n_files = 1;
    made->split.length = MR_MAX(file->size, file->decoded_size);
    made->assignment.split = &made->split;
    made->assignment.attempt = ++last_attempt;
    made->assignment.last_try = true;
    return &made->assignment;
}

const char *job_part(const test_job *job, const mr_assignment *assignment) {
    char *name = mr_attempt_file(assignment->phase, assignment->attempt, "");
    char *path = mr_path_join(job->job.staging_folder, name);
    free(name);
    mr_buffer content = {0};
    assert_ok(mr_read_file(path, &content, &test_error));
    const char *text = temp_text("%.*s", (int)content.size, mr_buffer_bytes(&content).data);
    mr_buffer_free(&content);
    free(path);
    return text;
}

static bool run_task(const test_job *job, mr_runtime *runtime, const mr_assignment *assignment,
                     const mr_map_outputs *outputs, job_outcome *outcome) {
    mr_progress *progress = temp_memory(sizeof *progress);
    mr_arena memory;
    assert_ok(mr_arena_map(MR_MIN_TASK_MEMORY, &memory, &test_error));
    mr_task_attempt attempt;
    mr_task_result result;
    mr_task_open(&attempt, runtime, &job->job, assignment, progress);
    mr_source *source = mr_folder_source_open(&job->job, outputs);
    outcome->status = mr_task_run(&attempt, source, memory, &result);
    outcome->place = mr_progress_place(progress);
    if (assignment->phase == MR_MAP) outcome->map = result;
    test_error = attempt.account.error;
    assert_int_equal(outcome->status, test_error.code);
    mr_source_close(source);
    mr_task_close(&attempt);
    mr_arena_unmap(memory);
    if (outcome->status == MR_OK && mr_job_writes_parts(&job->job, assignment->phase))
        outcome->text = job_part(job, assignment);
    return outcome->status == MR_OK;
}

job_outcome job_run(const test_job *job, mr_runtime *runtime, const mr_assignment *map) {
    job_outcome outcome = {.text = ""};
    mr_map_outputs outputs = MR__MAP_OUTPUTS__INIT;
    if (!run_task(job, runtime, map, &outputs, &outcome) || job->job.partitions == 0)
        return outcome;
    uint64_t attempt = map->attempt, checksum = outcome.map.checksum;
    outputs.attempts = &attempt;
    outputs.checksums = &checksum;
    outputs.n_attempts = outputs.n_checksums = 1;
    mr_assignment reduce = MR__ASSIGNMENT__INIT;
    reduce.phase = MR_REDUCE;
    reduce.attempt = ++last_attempt;
    run_task(job, runtime, &reduce, &outputs, &outcome);
    return outcome;
}

job_outcome job_run_on(const test_job *job, mr_input_file file) {
    mr_runtime *runtime;
    assert_ok(mr_runtime_open(&job->job, &runtime, &test_error));
    job_outcome outcome = job_run(job, runtime, job_map_assignment(&file));
    assert_true(mr_runtime_close(runtime));
    return outcome;
}
