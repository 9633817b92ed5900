#include "output/printer.h"

#include "base/folder.h"
#include "base/parallel.h"
#include "codec/writer.h"
#include "format/shape.h"
#include "shuffle/run_slices.h"

#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_SIZE = 256 * MR_KIB, MAX_MERGE_MEMORY = 128 * MR_MIB };

static mr_status print_joined(const mr_printing *self, mr_file *out, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = 0; i < self->parts.count && status == MR_OK; i++) {
        char *path = mr_path_join(self->staging, self->parts.items[i]->file);
        mr_file part;
        status = mr_file_open(&part, path, O_RDONLY, err);
        if (status == MR_OK) status = mr_file_copy(&part, out, err);
        mr_file_close(&part);
        free(path);
    }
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
        status = mr_file_copy(&held, self->out, err);
    }
    mr_file_close(&held);
    return status;
}

static mr_status print_merged(const mr_printing *printing, mr_file *out, mr_error *err) {
    const mr_staged_files parts = printing->parts;
    uint64_t size = 0;
    for (size_t i = 0; i < parts.count; i++) size += parts.items[i]->size;
    const slice_printer printer = {printing, mr_run_slices_new(size), out};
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
