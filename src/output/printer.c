#include "output/printer.h"

#include "base/folder.h"
#include "codec/writer.h"
#include "format/shape.h"
#include "shuffle/run_set.h"

#include <stdlib.h>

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

static mr_status print_merged(const mr_printing *self, mr_arena memory, mr_file *out,
                              mr_error *err) {
    mr_run_set runs = {.folder = self->spill_folder};
    for (size_t i = 0; i < self->parts.count; i++) {
        const mr_staged_file *part = self->parts.items[i];
        char *path = mr_path_join(self->staging, part->file);
        if (part->size > 0) mr_run_set_add_file(&runs, path, part->size);
        free(path);
    }
    value_printer printer = {.sink = {print_value},
                             .out = mr_writer_start(out, mr_arena_take(&memory, BUFFER_SIZE))};
    if (self->codec) printer.out.compressor = mr_compressor_new((mr_compression)self->codec);
    mr_iter *merged = NULL;
    mr_status status = mr_run_set_merge(&runs, memory, &merged, err);
    if (status == MR_OK) status = mr_iter_drain(merged, &printer.sink, err);
    if (status == MR_OK) status = mr_writer_finish(&printer.out, err);
    mr_iter_close(merged);
    mr_compressor_free(printer.out.compressor);
    mr_run_set_free(&runs);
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
    if (!printing->are_keyed) return print_joined(printing, out, err);
    mr_arena memory;
    MR_TRY(mr_arena_map(MR_MIN(printing->memory, MAX_MERGE_MEMORY), &memory, err));
    mr_status status = print_merged(printing, memory, out, err);
    mr_arena_unmap(memory);
    return status;
}
