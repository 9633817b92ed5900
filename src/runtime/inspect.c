#include "runtime/inspect.h"

#include "base/memory.h"
#include "format/fields.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum {
    PREVIEW_SIZE = 256 * MR_KIB,
    MAX_HEADERS_SIZE = 16 * MR_MIB, /* They travel with the job, which must fit in a frame. */
};

mr_status mr_inspect_app(const mr_job *job, mr_buffer *out, mr_error *err) {
    mr_runtime *runtime;
    mr_app_info *info = NULL;
    MR_TRY(mr_runtime_open(job, &runtime, err));
    mr_status status = runtime->ops->describe(runtime, &info, err);
    if (status == MR_OK) mr_message_pack(info, out);
    mr_message_free(info);
    mr_runtime_close(runtime);
    return status;
}

/* Opens the first file that has any rows, and lends its first records. Returns false if there is
 * none. A file that cannot be read is passed over: its task will report it. */
static bool glance(mr_reader *reader, const mr_inputs *files, mr_bytes *records) {
    mr_error ignored;
    *records = mr_str("");
    for (size_t i = 0; i < files->count; i++) {
        const mr_input_file *file = &files->files[i];
        mr_chunk chunk;
        if (mr_input_division(file, &reader->format) == MR_DIVIDE_NEVER ||
            mr_reader_open(reader, file, 0, PREVIEW_SIZE, &ignored) != MR_OK ||
            mr_reader_next(reader, &chunk, &ignored) != MR_OK ||
            (!chunk.bytes.data && reader->header.size == 0))
            continue;
        if (chunk.bytes.data) *records = chunk.bytes;
        return true;
    }
    return false;
}

/* See Job.headers. The caller frees its data. */
static ProtobufCBinaryData copy_header(const mr_reader *reader, mr_bytes records) {
    if (!reader) return (ProtobufCBinaryData){0};
    const mr_format_spec *format = &reader->file_format;
    mr_bytes row = mr_buffer_bytes(&reader->header);
    mr_field_finder finder = {.format = format, .path = reader->input->name, .header = row};
    while (row.size == 0 && records.size > 0) row = mr_take_record(format, &records);
    if (!format->header && row.size > 0) row = mr_blank_row(&finder, row);
    mr_buffer copy = {0};
    mr_buffer_append(&copy, row);
    mr_field_finder_free(&finder);
    return (ProtobufCBinaryData){.len = copy.size, .data = (uint8_t *)copy.data};
}

static mr_status preview_input(mr_runtime *runtime, const mr_job *job, const mr_inputs *inputs,
                               uint32_t input, mr_job *answer, mr_error *err) {
    const mr_inputs files = mr_inputs_numbered(inputs, input);
    mr_reader reader = {.format = mr_format_spec_for(job->format, runtime->traits.input),
                        .decoder_memory = UINT64_MAX};
    mr_bytes records;
    const mr_reader *found = glance(&reader, &files, &records) ? &reader : NULL;
    if (runtime->traits.inputs)
        MR_PUSH(answer->headers, answer->n_headers, copy_header(found, records));

    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, NULL, &progress);
    account.input = input;
    mr_status status = runtime->ops->preview(runtime, &account, found, records);
    mr_account_close(&account);
    mr_reader_free(&reader);
    if (status == MR_OK) return MR_OK;
    return mr_error_set(err, found ? MR_BAD_INPUT : MR_USAGE, "%s", account.error.message);
}

mr_status mr_preview_inputs(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                            mr_error *err) {
    mr_runtime *runtime;
    MR_TRY(mr_runtime_open(job, &runtime, err));
    mr_job answer = MR__JOB__INIT;
    mr_status status = MR_OK;
    for (uint32_t input = 0; input < MR_MAX(runtime->traits.inputs, 1) && status == MR_OK; input++)
        status = preview_input(runtime, job, inputs, input, &answer, err);
    if (status == MR_OK && mr__job__get_packed_size(&answer) > MAX_HEADERS_SIZE)
        status =
            mr_error_set(err, MR_BAD_INPUT, "the inputs' first rows exceed the limit of 16 MiB");
    if (status == MR_OK) mr_message_pack(&answer, out);
    for (size_t i = 0; i < answer.n_headers; i++) free(answer.headers[i].data);
    free(answer.headers);
    mr_runtime_close(runtime);
    return status;
}
