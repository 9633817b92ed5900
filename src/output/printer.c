#include "output/printer.h"

#include "base/folder.h"
#include "base/parallel.h"
#include "codec/writer.h"
#include "format/shape.h"
#include "shuffle/run_slices.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 256 * MR_KIB,
    MAX_MERGE_MEMORY = 128 * MR_MIB,
    MIN_BATCH_SIZE = 16 * MR_MIB, /* Less is not worth a process. */
    MAX_BATCHES = 8,
    BATCHES_AT_ONCE = 2, /* One is printed while the one before it is deleted. */
    PIPE_SIZE = MR_MIB,
};

static uint64_t total_size(mr_staged_files parts) {
    uint64_t size = 0;
    for (size_t i = 0; i < parts.count; i++) size += parts.items[i]->size;
    return size;
}

static mr_status send_parts(const mr_printing *self, size_t first, size_t end, mr_file *out,
                            mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = first; i < end && status == MR_OK; i++) {
        char *path = mr_path_join(self->staging, self->parts.items[i]->file);
        mr_file part;
        status = mr_file_open(&part, path, O_RDONLY, err);
        if (status == MR_OK) status = mr_file_send(&part, out, err);
        mr_file_close(&part);
        free(path);
    }
    return status;
}

static void delete_parts(const mr_printing *self, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        char *path = mr_path_join(self->staging, self->parts.items[i]->file);
        unlink(path);
        free(path);
    }
}

/* A batch is some parts in a row. */
typedef struct {
    const mr_printing *printing;
    size_t *starts; /* Each batch's first part, and then the number of parts. */
    size_t count;
    mr_file *out;
} batch_printer;

/* It first deletes the batch whose process this one follows. That overlaps the printing, and gives
 * the output pages that have just been freed, which cost far less than new ones. */
static mr_status print_batch(const void *context, size_t batch, mr_turn *turn, mr_error *err) {
    const batch_printer *self = context;
    if (batch >= BATCHES_AT_ONCE) {
        const size_t *printed = &self->starts[batch - BATCHES_AT_ONCE];
        delete_parts(self->printing, printed[0], printed[1]);
    }
    if (batch >= self->count) return MR_OK;
    mr_turn_wait(turn);
    return send_parts(self->printing, self->starts[batch], self->starts[batch + 1], self->out, err);
}

static mr_status print_joined(const mr_printing *printing, mr_file *out, mr_error *err) {
    const mr_staged_files parts = printing->parts;
    const uint64_t total = total_size(parts);
    if (total < MIN_BATCH_SIZE) return send_parts(printing, 0, parts.count, out, err);
    fcntl(out->fd, F_SETPIPE_SZ, PIPE_SIZE); /* If it is a pipe, its ends take fewer turns. */
    batch_printer printer = {printing, mr_alloc(parts.count + 1, sizeof(size_t)), 0, out};
    const uint64_t batch_size = MR_MAX(total / MAX_BATCHES, MIN_BATCH_SIZE);
    uint64_t size = 0;
    for (size_t i = 0; i < parts.count; i++) {
        size += parts.items[i]->size;
        if (size < batch_size && i + 1 < parts.count) continue;
        printer.starts[++printer.count] = i + 1;
        size = 0;
    }
    const mr_status status = mr_parallel_in_order(printer.count + BATCHES_AT_ONCE, BATCHES_AT_ONCE,
                                                  out->fd, print_batch, &printer, err);
    free(printer.starts);
    return status;
}

typedef struct {
    mr_sink sink;
    mr_writer out;
} value_printer;

static mr_status print_value(mr_sink *sink, mr_bytes key, mr_bytes text, mr_error *err) {
    return mr_writer_put(&((value_printer *)sink)->out, text, err);
}

typedef struct {
    const mr_printing *printing;
    mr_run_slices *slices;
    mr_file *out;
} slice_printer;

static mr_status write_slice(const slice_printer *self, size_t slice, mr_file *to, mr_error *err) {
    const mr_printing *printing = self->printing;
    mr_arena whole;
    MR_TRY(mr_arena_map(MR_MIN(printing->memory, MAX_MERGE_MEMORY), &whole, err));
    mr_arena memory = whole;
    value_printer printer = {.sink = {print_value},
                             .out = mr_writer_start(to, mr_arena_take(&memory, BUFFER_SIZE))};
    if (printing->codec)
        printer.out.compressor = mr_compressor_new((mr_compression)printing->codec);
    mr_status status = mr_run_slices_drain(self->slices, slice, memory, printing->spill_folder,
                                           &printer.sink, err);
    if (status == MR_OK) status = mr_writer_finish(&printer.out, err);
    mr_compressor_free(printer.out.compressor);
    mr_arena_unmap(whole);
    return status;
}

/* A slice that is early waits in a file. */
static mr_status print_slice(const void *context, size_t slice, mr_turn *turn, mr_error *err) {
    const slice_printer *self = context;
    if (mr_turn_has_come(turn)) return write_slice(self, slice, self->out, err);
    mr_file held;
    MR_TRY(mr_file_open_temporary(&held, self->printing->spill_folder, err));
    mr_status status = write_slice(self, slice, &held, err);
    if (status == MR_OK) {
        lseek(held.fd, 0, SEEK_SET);
        mr_turn_wait(turn);
        status = mr_file_send(&held, self->out, err);
    }
    mr_file_close(&held);
    return status;
}

static mr_status print_merged(const mr_printing *printing, mr_file *out, mr_error *err) {
    const mr_staged_files parts = printing->parts;
    const slice_printer printer = {printing, mr_run_slices_new(total_size(parts)), out};
    mr_status status = MR_OK;
    for (size_t i = 0; i < parts.count && status == MR_OK; i++) {
        char *path = mr_path_join(printing->staging, parts.items[i]->file);
        status = mr_run_slices_add(printer.slices, path, parts.items[i]->size, err);
        free(path);
    }
    if (status == MR_OK)
        status = mr_parallel_in_order(mr_run_slices_cut(printer.slices), printing->processes,
                                      out->fd, print_slice, &printer, err);
    mr_run_slices_free(printer.slices);
    return status;
}

/* Compressed streams may follow one another, so the titles are one of their own. */
static mr_status print_titles(const mr_printing *self, mr_file *out, mr_error *err) {
    if (mr_shape_title_row(self->shape).size == 0) return MR_OK;
    mr_buffer text = {0};
    mr_buffer_append(&text, mr_shape_title_row(self->shape));
    mr_buffer_append(&text, mr_from_binary(self->shape->line_end));
    mr_compressor *compressor = self->codec ? mr_compressor_new((mr_compression)self->codec) : NULL;
    mr_status status = compressor
                           ? mr_compressor_write(compressor, mr_buffer_bytes(&text), true, out, err)
                           : mr_file_write(out, mr_buffer_bytes(&text), err);
    mr_compressor_free(compressor);
    mr_buffer_free(&text);
    return status;
}

mr_status mr_print_parts(const mr_printing *printing, mr_file *out, mr_error *err) {
    MR_TRY(print_titles(printing, out, err));
    return printing->are_keyed ? print_merged(printing, out, err)
                               : print_joined(printing, out, err);
}
