#include "output/named_outputs.h"

#include "base/folder.h"
#include "codec/codec.h"
#include "format/shape.h"
#include "format/typed/output.h"
#include "output/attempt_files.h"

#include <stdlib.h>
#include <unistd.h>

enum { ALL_BUFFERS_SIZE = 256 * MR_KIB, BLOCK_SIZE = 64 * MR_KIB };

/* An output's lines go from the first of these files to the last. */
static const char FROM_COMMAND[] = ".new", TO_COMPRESS[] = ".plain", FINISHED[] = "";

static char *path_of(const mr_named_outputs *named, size_t output, const char *suffix) {
    return mr_sprintf("%s/%s%s", named->folder, named->job->named_outputs[output], suffix);
}

static mr_status open_file(const mr_named_outputs *named, size_t output, const char *suffix,
                           int flags, mr_file *file, mr_error *err) {
    char *path = path_of(named, output, suffix);
    mr_status status = mr_file_open(file, path, flags, err);
    free(path);
    return status;
}

/* The caller frees it with mr_message_free. */
static mr_staged_file *describe_file(const mr_named_outputs *named, size_t output) {
    const mr_assignment *assignment = named->assignment;
    const char *name = named->job->named_outputs[output];
    char *suffix = mr_path_join(MR_NAMED_SUFFIX, name);
    mr_staged_file file = MR__STAGED_FILE__INIT;
    file.name = mr_published_name(named->job, assignment->phase, assignment->task, name);
    file.file = mr_attempt_file(assignment->phase, assignment->attempt, suffix);
    mr_staged_file *copy = mr_message_copy(&file);
    free(file.file);
    free(file.name);
    free(suffix);
    return copy;
}

mr_status mr_named_outputs_start(mr_named_outputs *named, const mr_job *job,
                                 const mr_assignment *assignment, mr_error *err) {
    if (job->n_named_outputs == 0) return MR_OK;
    *named = (mr_named_outputs){.job = job,
                                .assignment = assignment,
                                .pending = mr_alloc(job->n_named_outputs, sizeof(mr_buffer)),
                                .has_file = mr_alloc(job->n_named_outputs, sizeof(bool))};
    const mr_destination to = mr_job_destination(job);
    mr_staged_file *first = describe_file(named, 0);
    char *path = mr_staging_path(&to, first, mr_job_spill_folder(job));
    *strrchr(path, '/') = '\0';
    named->folder = mr_path_from(job->working_folder, path);
    free(path);
    mr_message_free(first);
    /* Not its parents: a job that is over has removed them. */
    if (mkdir(named->folder, 0777) == 0 || mr_exists(named->folder)) return MR_OK;
    return mr_error_errno(err, "cannot make the folder %s", named->folder);
}

static mr_status append(mr_named_outputs *named, size_t output, mr_bytes bytes, mr_error *err) {
    mr_file file;
    MR_TRY(open_file(named, output, named->job->part_codec ? TO_COMPRESS : FINISHED,
                     O_WRONLY | O_CREAT | O_APPEND, &file, err));
    mr_status status = mr_file_write(&file, bytes, err);
    if (status == MR_OK) status = mr_file_finish(&file, false, err);
    mr_file_close(&file);
    named->has_file[output] = true;
    return status;
}

static mr_status flush(mr_named_outputs *named, size_t output, mr_error *err) {
    mr_bytes pending = mr_buffer_bytes(&named->pending[output]);
    named->pending[output].size = 0;
    return append(named, output, pending, err);
}

static mr_status put_text(mr_named_outputs *named, size_t output, mr_bytes text, mr_error *err) {
    mr_buffer *pending = &named->pending[output];
    size_t room = ALL_BUFFERS_SIZE / named->job->n_named_outputs;
    if (pending->size + text.size > room) MR_TRY(flush(named, output, err));
    if (text.size > room) return append(named, output, text, err);
    if (text.size > 0) mr_buffer_append(pending, text);
    return MR_OK;
}

mr_status mr_named_outputs_put(mr_named_outputs *named, size_t output, mr_bytes key, mr_bytes value,
                               mr_error *err) {
    if (!named->folder) return MR_OK;
    if (*named->job->builtin && mr_shape_is_typed(named->job->shape) && !value.data)
        MR_TRY(mr_typed_to_line(key, &named->line, &key, err));
    MR_TRY(put_text(named, output, key, err));
    if (value.data) {
        MR_TRY(put_text(named, output, mr_str(named->job->separator), err));
        MR_TRY(put_text(named, output, value, err));
    }
    return put_text(named, output, mr_str("\n"), err);
}

char *mr_named_outputs_program_path(const mr_named_outputs *named, size_t output) {
    return path_of(named, output, FROM_COMMAND);
}

/* The last line is given any LF that it lacks. */
static mr_status copy_lines(mr_named_outputs *named, size_t output, mr_file *from, mr_error *err) {
    char block[BLOCK_SIZE], last = '\n';
    for (size_t size;; last = block[size - 1]) {
        MR_TRY(mr_file_read(from, block, sizeof block, &size, err));
        if (size == 0) return last == '\n' ? MR_OK : put_text(named, output, mr_str("\n"), err);
        MR_TRY(put_text(named, output, (mr_bytes){block, size}, err));
    }
}

static mr_status compress_lines(mr_named_outputs *named, size_t output, mr_file *from,
                                mr_error *err) {
    mr_file to;
    MR_TRY(open_file(named, output, FINISHED, MR_CREATE, &to, err));
    mr_compressor *compressor = mr_compressor_new((mr_compression)named->job->part_codec);
    char block[BLOCK_SIZE];
    mr_status status = MR_OK;
    for (size_t size = 1; size > 0 && status == MR_OK;) {
        status = mr_file_read(from, block, sizeof block, &size, err);
        if (status == MR_OK)
            status = mr_compressor_write(compressor, (mr_bytes){block, size}, size == 0, &to, err);
    }
    if (status == MR_OK) status = mr_file_finish(&to, false, err);
    mr_compressor_free(compressor);
    mr_file_close(&to);
    return status;
}

typedef mr_status reader_fn(mr_named_outputs *named, size_t output, mr_file *from, mr_error *err);

/* Reads one of an output's files, if it is there, and removes it. */
static mr_status consume(mr_named_outputs *named, size_t output, const char *suffix,
                         reader_fn *reader, mr_error *err) {
    char *path = path_of(named, output, suffix);
    mr_file file = {0};
    mr_status status = mr_exists(path) ? mr_file_open(&file, path, O_RDONLY, err) : MR_OK;
    if (file.path) status = reader(named, output, &file, err);
    mr_file_close(&file);
    if (status == MR_OK) status = mr_remove_file(path, err);
    free(path);
    return status;
}

mr_status mr_named_outputs_collect(mr_named_outputs *named, mr_error *err) {
    for (size_t i = 0; named->folder && i < named->job->n_named_outputs; i++)
        MR_TRY(consume(named, i, FROM_COMMAND, copy_lines, err));
    return MR_OK;
}

static mr_status finish_output(mr_named_outputs *named, size_t output, mr_staged_files *staged,
                               volatile uint64_t *pulse, mr_error *err) {
    const mr_job *job = named->job;
    if (mr_job_writes_parts(job, named->assignment->phase) || named->pending[output].size > 0)
        MR_TRY(flush(named, output, err));
    if (!named->has_file[output]) return MR_OK;
    if (job->part_codec) MR_TRY(consume(named, output, TO_COMPRESS, compress_lines, err));
    const mr_destination to = mr_job_destination(job);
    mr_staged_file *file = describe_file(named, output);
    MR_PUSH(staged->items, staged->count, file);
    char *path = path_of(named, output, FINISHED);
    mr_status status = mr_stage_file(&to, path, named->assignment->attempt, file, pulse, err);
    free(path);
    return status;
}

mr_status mr_named_outputs_finish(mr_named_outputs *named, mr_staged_files *staged,
                                  volatile uint64_t *pulse, mr_error *err) {
    if (!named->folder) return MR_OK;
    for (size_t i = 0; i < named->job->n_named_outputs; i++)
        MR_TRY(finish_output(named, i, staged, pulse, err));
    rmdir(named->folder); /* If it has no files, or they have gone to a remote store. */
    return MR_OK;
}

void mr_named_outputs_free(mr_named_outputs *named, bool keeps_files) {
    if (!named->folder) return;
    if (!keeps_files) mr_remove_tree(named->folder);
    for (size_t i = 0; i < named->job->n_named_outputs; i++) mr_buffer_free(&named->pending[i]);
    mr_buffer_free(&named->line);
    free(named->has_file);
    free(named->pending);
    free(named->folder);
}
