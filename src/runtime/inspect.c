#include "runtime/inspect.h"

#include "base/memory.h"
#include "format/fields.h"
#include "format/parquet/companion.h"
#include "format/parquet/schemas.h"
#include "format/parquet/unify.h"
#include "format/shape.h"
#include "format/typed/columns.h"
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
static bool glance(mr_reader *reader, const mr_inputs *files, mr_chunk *records) {
    mr_error ignored;
    /* Empty files lack no field, but without any file there can be no titles. */
    *records = (mr_chunk){.bytes = files->count > 0 ? MR_NO_VALUE : mr_str("")};
    for (size_t i = 0; i < files->count; i++) {
        const mr_input_file *file = &files->files[i];
        mr_chunk chunk;
        if (mr_input_division(file, &reader->format) == MR_DIVIDE_NEVER ||
            mr_reader_open(reader, file, 0, PREVIEW_SIZE, &ignored) != MR_OK)
            continue;
        if (reader->kind->has_schema && !reader->done) { /* That says all that rows would. */
            records->bytes = mr_str("");
            return true;
        }
        if (mr_reader_next(reader, &chunk, &ignored) != MR_OK ||
            (!chunk.bytes.data && reader->header.size == 0))
            continue;
        *records = chunk.bytes.data ? chunk : (mr_chunk){.bytes = mr_str("")};
        return true;
    }
    /* A table of no rows may still have columns. */
    if (files->count == 0) return false;
    const mr_format_spec first = mr_format_spec_of_file(&reader->format, files->files);
    if (!mr_format_of(&first)->has_schema ||
        mr_reader_open(reader, files->files, 0, 0, &ignored) != MR_OK)
        return false;
    records->bytes = mr_str("");
    return true;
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

/* The start of one input. */
typedef struct {
    mr_reader reader;
    bool has_rows; /* The reader is open, on the first file that has any. */
    mr_chunk records;
} opening;

static mr_shape *shape_of(const opening *start, const mr_job *job, const mr_inputs *files) {
    const mr_reader *reader = &start->reader;
    const mr_input_file *first = files->count > 0 ? files->files : NULL;
    mr_shape *carried = mr_shape_of_step_input(first, job->app_stage);
    if (carried) return carried;
    if (start->has_rows) {
        mr_shape *shape = mr_shape_for_code(job, &reader->file_format,
                                            mr_buffer_bytes(&reader->header), start->records);
        if (!shape->schema) return shape;
        if (reader->kind->has_schema) mr_schema_unify(shape->schema, &reader->format, files);
        mr_schema_widen_codes(shape->schema);
        return shape;
    }
    const mr_format_spec format =
        first ? mr_format_spec_of_file(&reader->format, first) : reader->format;
    return mr_shape_for_code(job, &format, mr_str(""), (mr_chunk){0});
}

static void open_input(const mr_runtime *runtime, const mr_job *job, const mr_inputs *files,
                       opening *start, mr_job *answer) {
    start->reader = (mr_reader){.format = mr_format_spec_for(job->format, runtime->traits.input),
                                .decoder_memory = UINT64_MAX,
                                .is_for_code = true};
    start->has_rows = glance(&start->reader, files, &start->records);
    MR_PUSH(answer->input_shapes, answer->n_input_shapes, shape_of(start, job, files));
    if (runtime->traits.inputs)
        MR_PUSH(answer->headers, answer->n_headers,
                copy_header(start->has_rows ? &start->reader : NULL, start->records.bytes));
}

static void make_typed(mr_shape **shape) {
    mr_shape *old = *shape, *typed = *shape = mr_shape_of_typed(old);
    typed->titles = old->titles;
    typed->n_titles = old->n_titles;
    old->titles = NULL;
    old->n_titles = 0;
    mr_message_free(old);
}

/* Joined rows are like the first input's, and a table's cells would lose another input's types. A
 * binary column must be spelt as typed records spell bytes, or its keys would match none of theirs.
 */
static void keep_types(mr_job *answer) {
    bool meets_types = false;
    for (size_t i = 0; i < answer->n_input_shapes; i++)
        meets_types |= mr_shape_is_typed(answer->input_shapes[i]);
    for (size_t i = 0; meets_types && answer->n_input_shapes > 1 && i < answer->n_input_shapes;
         i++) {
        const mr_shape *shape = answer->input_shapes[i];
        if ((i == 0 && mr_shape_has_title_row(shape)) ||
            (shape->schema && mr_typed_changes_column(shape->schema)))
            make_typed(&answer->input_shapes[i]);
    }
}

static void measure_file(const mr_format_spec *format, const mr_input_file *file,
                         const mr_strings *only_fields, mr_job *answer) {
    mr_reader reader = {.format = *format, .decoder_memory = UINT64_MAX, .is_for_code = true};
    mr_error ignored;
    if (mr_reader_open(&reader, file, 0, 0, &ignored) == MR_OK) {
        const uint64_t for_rows = reader.kind->memory(&reader);
        reader.only_fields = only_fields;
        const uint64_t for_fields = only_fields ? reader.kind->memory(&reader) : for_rows;
        answer->whole_row_memory = MR_MAX(answer->whole_row_memory, for_rows);
        answer->companion_memory = MR_MAX(answer->companion_memory, for_fields);
        answer->companion_overhead = mr_companion_overhead();
    }
    mr_reader_free(&reader);
}

/* Notes what a companion needs for the largest of an input's files, and for a few others. */
static void measure_reading(const mr_format_spec *format, const mr_inputs *files,
                            const mr_strings *only_fields, mr_job *answer) {
    enum { SAMPLED_FILES = 4 };
    const size_t stride = (files->count + SAMPLED_FILES - 1) / SAMPLED_FILES;
    size_t largest = SIZE_MAX;
    for (size_t i = 0; i < files->count; i++) {
        const mr_input_file *file = &files->files[i];
        const mr_format_spec own = mr_format_spec_of_file(format, file);
        if (!mr_format_of(&own)->memory) continue;
        if (i % stride == 0) measure_file(format, file, only_fields, answer);
        if (largest == SIZE_MAX || file->size > files->files[largest].size) largest = i;
    }
    if (largest != SIZE_MAX && largest % stride != 0)
        measure_file(format, &files->files[largest], only_fields, answer);
}

/* The answer takes over what the code has said of its output. */
static mr_status show_input(mr_runtime *runtime, const mr_job *job, uint32_t input,
                            const mr_inputs *files, const opening *start, mr_job *answer,
                            mr_error *err) {
    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, NULL, &progress);
    account.input = input;
    mr_status status = runtime->ops->preview(
        runtime, &account, start->has_rows ? &start->reader : NULL, start->records.bytes);
    if (!answer->shape && account.declared_shape)
        answer->shape = mr_message_copy(account.declared_shape);
    MR_PUSH(
        answer->mapper_titles, answer->n_mapper_titles,
        (ProtobufCBinaryData){account.mapper_titles.size, (uint8_t *)account.mapper_titles.data});
    account.mapper_titles = (mr_buffer){0};
    measure_reading(&start->reader.format, files,
                    account.has_only_fields ? &account.only_fields : NULL, answer);
    mr_account_close(&account);
    if (status == MR_OK) return MR_OK;
    return mr_error_set(err, start->has_rows ? MR_BAD_INPUT : MR_USAGE, "%s",
                        account.error.message);
}

static mr_status pack_answer(mr_job answer, mr_buffer *out, mr_error *err) {
    size_t printed = 0;
    for (size_t i = 0; i < answer.n_mapper_titles; i++) printed += answer.mapper_titles[i].len;
    if (printed == 0) answer.n_mapper_titles = 0;
    if (mr__job__get_packed_size(&answer) > MAX_HEADERS_SIZE)
        return mr_error_set(err, MR_BAD_INPUT, "the inputs' first rows exceed the limit of 16 MiB");
    mr_message_pack(&answer, out);
    return MR_OK;
}

static void free_texts(ProtobufCBinaryData *texts, size_t count) {
    for (size_t i = 0; i < count; i++) free(texts[i].data);
    free(texts);
}

/* Every input is opened before the code sees any, since its setup may ask about them all. */
mr_status mr_preview_inputs(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                            mr_error *err) {
    mr_runtime *runtime;
    MR_TRY(mr_runtime_open(job, &runtime, err));
    const uint32_t count = MR_MAX(runtime->traits.inputs, 1);
    opening *starts = mr_alloc(count, sizeof *starts);
    mr_job answer = MR__JOB__INIT, informed = *job;
    for (uint32_t input = 0; input < count; input++) {
        const mr_inputs files = mr_inputs_numbered(inputs, input);
        open_input(runtime, job, &files, &starts[input], &answer);
    }
    keep_types(&answer);
    informed.input_shapes = answer.input_shapes;
    informed.n_input_shapes = answer.n_input_shapes;
    informed.reads_quoted_keys = mr_inputs_have_quoted_keys(inputs);
    informed.headers = answer.headers;
    informed.n_headers = answer.n_headers;
    mr_status status = MR_OK;
    for (uint32_t input = 0; input < count && status == MR_OK; input++) {
        const mr_inputs files = mr_inputs_numbered(inputs, input);
        status = show_input(runtime, &informed, input, &files, &starts[input], &answer, err);
    }
    if (status == MR_OK) status = pack_answer(answer, out, err);

    for (uint32_t input = 0; input < count; input++) mr_reader_free(&starts[input].reader);
    free(starts);
    free_texts(answer.headers, answer.n_headers);
    free_texts(answer.mapper_titles, answer.n_mapper_titles);
    mr_messages_free(answer.input_shapes, answer.n_input_shapes);
    mr_message_free(answer.shape);
    mr_runtime_close(runtime);
    return status;
}
