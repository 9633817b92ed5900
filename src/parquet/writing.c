#include "parquet/writing.h"

#include "base/memory.h"
#include "parquet/builder.h"
#include "parquet/column.h"

#include <stdlib.h>

enum { PIECE_SIZE = 256 * MR_KIB, MAX_BATCH_OVERHEAD = 2 * MR_MIB };

typedef struct {
    mr_parquet_object object;
    mr_parquet_sink sink;
    int socket;
    const mr_parquet_write_calls *calls;
    Mr__Column *schema;
    mr_builder *builder;
    mr_parquet_output *file;
    mr_buffer unsent; /* The library writes many small pieces. */
    bool is_closing;  /* The engine takes no more bytes. */
} output;

static mr_status send_bytes(output *self, mr_error *err) {
    const mr_bytes bytes = mr_buffer_bytes(&self->unsent);
    self->unsent.size = 0;
    if (bytes.size == 0) return MR_OK;
    return mr_parquet_call_back(self->socket, MR_PARQUET_WRITE_BYTES, bytes, NULL, 0, err);
}

static bool take_bytes(mr_parquet_sink *sink, const void *data, size_t size) {
    output *self = (output *)((char *)sink - offsetof(output, sink));
    mr_error ignored; /* The engine has its own account of the failure. */
    for (mr_bytes rest = {data, size}; rest.size > 0 && !self->is_closing;) {
        const size_t step = MR_MIN(rest.size, PIECE_SIZE - self->unsent.size);
        mr_buffer_append(&self->unsent, (mr_bytes){rest.data, step});
        rest = mr_bytes_after(rest, step);
        if (self->unsent.size == PIECE_SIZE && send_bytes(self, &ignored) != MR_OK) return false;
    }
    return true;
}

static void close_output(mr_parquet_object *object) {
    output *self = (output *)object;
    self->is_closing = true;
    if (self->file) self->calls->close(self->file);
    mr_builder_free(self->builder);
    if (self->schema) mr__column__free_unpacked(self->schema, NULL);
    mr_buffer_free(&self->unsent);
    free(self);
}

mr_status mr_serve_create(mr_parquet_request *request, mr_error *err) {
    const mr_bytes packed = mr_bytes_after(request->payload, 1);
    output *self = MR_NEW(output);
    *self = (output){.object = {close_output},
                     .sink = {take_bytes},
                     .socket = request->socket,
                     .calls = request->backend->writing,
                     .schema = mr_allocated(
                         mr__column__unpack(NULL, packed.size, (const uint8_t *)packed.data))};
    request->object = &self->object;
    MR_TRY(mr_builder_new(self->schema, &self->builder, err));
    struct ArrowSchema schema, layout;
    Mr__Column stored = *self->schema;
    stored.n_children = mr_builder_width(self->builder);
    mr_schema_export(&stored, &schema);
    mr_builder_layout(self->builder, &layout);
    const mr_status status = self->calls->open(
        &self->sink, &schema, &layout, (mr_parquet_codec)*request->payload.data, &self->file, err);
    if (schema.release) schema.release(&schema);
    if (layout.release) layout.release(&layout);
    return status;
}

mr_status mr_serve_write(mr_parquet_request *request, mr_error *err) {
    output *self = (output *)request->object;
    const size_t most_rows = MAX_BATCH_OVERHEAD / mr_builder_row_overhead(self->builder) + 1;
    for (mr_bytes rest = request->payload; rest.size > 0;) {
        for (size_t row = 0; row < most_rows && rest.size > 0; row++) {
            const mr_bytes record = mr_bytes_between(rest.data, memchr(rest.data, '\n', rest.size));
            MR_TRY(mr_builder_add(self->builder, record, err));
            rest = mr_bytes_after(rest, record.size + 1);
        }
        struct ArrowArray batch;
        mr_builder_export(self->builder, &batch);
        MR_TRY(self->calls->write(self->file, &batch, err));
    }
    return MR_OK;
}

mr_status mr_serve_end_group(mr_parquet_request *request, mr_error *err) {
    output *self = (output *)request->object;
    MR_TRY(self->calls->end_group(self->file, err));
    return send_bytes(self, err);
}

mr_status mr_serve_finish(mr_parquet_request *request, mr_error *err) {
    output *self = (output *)request->object;
    MR_TRY(self->calls->finish(self->file, err));
    return send_bytes(self, err);
}
