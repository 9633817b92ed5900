/* Decides which row groups and leaves a range stands for, and how much of them to read at once. */
#include "parquet/reading.h"

#include "base/memory.h"
#include "parquet/column.h"
#include "parquet/page_sizes.h"
#include "parquet/read_messages.h"
#include "parquet/row_stream.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 512 * MR_KIB,
    MAX_BATCH_ROWS = 16384,
    VALUE_SIZE = 8, /* What a value takes in a batch, however well it was encoded. */
    BUFFERS_SIZE = 4 * MR_MIB,
    MIN_BUFFER_SIZE = 16 * MR_KIB,
    MAX_BUFFER_SIZE = MR_MIB,
    DICTIONARY_SIZE = 1100 * MR_KIB, /* Writers give up on a dictionary once it has 1 MiB. */
    MAX_CODE_SIZE = 3,
};

/* Row groups share out the file's bytes as their own sizes do. */
typedef struct {
    uint64_t first_row, offset;
} group_start;

typedef struct {
    mr_parquet_source source;
    int socket;
} engine_source;

typedef struct {
    mr_parquet_object object;
    const mr_parquet_read_calls *calls;
    engine_source bytes;
    mr_parquet_file *file;
    struct ArrowSchema schema;
    int *first_leaves;   /* Of each column, and then the number of leaves. */
    group_start *groups; /* And then the end of the last. */
    int group_count;

    /* The selection. */
    bool as_cells;
    uint64_t page_memory;
    bool *is_read; /* By leaf. */
    mr_shown_column *shown;
    size_t shown_count;
    int group, end_group;
    bool is_in_group;
    uint64_t row;
    mr_row_stream rows;
} open_file;

static bool read_bytes(mr_parquet_source *source, uint64_t offset, size_t size, void *into) {
    const mr_parquet_extent extent = {offset, size};
    mr_error known_to_engine;
    return mr_parquet_call_back(((engine_source *)source)->socket, MR_PARQUET_READ_BYTES,
                                (mr_bytes){(const char *)&extent, sizeof extent}, into, size,
                                &known_to_engine) == MR_OK;
}

static void drop_selection(open_file *self) {
    mr_row_stream_end(&self->rows);
    for (size_t i = 0; i < self->shown_count; i++) mr_buffer_free(&self->shown[i].label);
    free(self->shown);
    free(self->is_read);
    self->is_in_group = false;
}

static void close_file(mr_parquet_object *object) {
    open_file *self = (open_file *)object;
    drop_selection(self);
    if (self->schema.release) self->schema.release(&self->schema);
    if (self->file) self->calls->close(self->file);
    free(self->first_leaves);
    free(self->groups);
    free(self);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the type.
static int count_leaves(const struct ArrowSchema *type) {
    int count = *type->format != '+';
    for (int64_t i = 0; i < type->n_children; i++) count += count_leaves(type->children[i]);
    return count;
}

static mr_status place_groups(open_file *self, mr_error *err) {
    const int leaves = self->first_leaves[self->schema.n_children];
    const int count = self->group_count = leaves > 0 ? self->calls->group_count(self->file) : 0;
    const uint64_t size = self->bytes.source.size;
    group_start *groups = self->groups = mr_alloc((size_t)count + 1, sizeof *groups);
    for (int group = 0; group < count; group++) {
        mr_parquet_chunk chunk = {0};
        uint64_t stored = 1;
        for (int leaf = 0; leaf < leaves; leaf++) {
            MR_TRY(self->calls->chunk(self->file, group, leaf, &chunk, err));
            stored += chunk.stored;
            if (chunk.stored > size || chunk.rows > INT64_MAX - groups[group].first_row)
                return mr_error_set(err, MR_BAD_FILE, "its footer gives impossible sizes");
        }
        groups[group + 1] =
            (group_start){groups[group].first_row + chunk.rows, groups[group].offset + stored};
    }
    for (int group = 1; group <= count; group++)
        groups[group].offset =
            (uint64_t)((__uint128_t)groups[group].offset * size / groups[count].offset);
    return MR_OK;
}

mr_status mr_serve_open(mr_parquet_request *request, mr_error *err) {
    open_file *self = MR_NEW(open_file);
    *self = (open_file){.object = {close_file},
                        .calls = request->backend->reading,
                        .bytes = {{mr_load64(request->payload.data), read_bytes}, request->socket}};
    request->object = &self->object;
    MR_TRY(self->calls->open(&self->bytes.source, &self->file, err));
    MR_TRY(self->calls->schema(self->file, &self->schema, err));
    self->first_leaves = mr_alloc((size_t)self->schema.n_children + 1, sizeof(int));
    for (int64_t i = 0; i < self->schema.n_children; i++)
        self->first_leaves[i + 1] = self->first_leaves[i] + count_leaves(self->schema.children[i]);
    MR_TRY(place_groups(self, err));
    const uint64_t rows = self->groups[self->group_count].first_row;
    mr_buffer_append(request->reply, (mr_bytes){(const char *)&rows, sizeof rows});
    mr_schema_pack(&self->schema, request->reply);
    return MR_OK;
}

/* The first group whose middle is at `offset` or later. */
static int group_from(const open_file *self, uint64_t offset) {
    if (offset >= self->bytes.source.size) return self->group_count;
    int group = 0;
    while (group < self->group_count &&
           (self->groups[group].offset + self->groups[group + 1].offset) / 2 < offset)
        group++;
    return group;
}

static int group_around(const open_file *self, uint64_t offset) {
    int group = 0;
    while (group < self->group_count && self->groups[group + 1].offset <= offset) group++;
    return group;
}

/* The library gives the columns that it reads in the file's order. */
static void choose_columns(open_file *self, const mr_parquet_range *range) {
    const mr_parquet_column *wanted = (const mr_parquet_column *)(range + 1);
    const size_t count = range->column_count, width = (size_t)self->schema.n_children;
    const char *name = (const char *)(wanted + count);
    size_t *sources = mr_alloc(width + 1, sizeof *sources);
    self->is_read = mr_alloc((size_t)self->first_leaves[width], sizeof *self->is_read);
    self->shown = mr_alloc(count, sizeof *self->shown);
    self->shown_count = count;
    for (const mr_parquet_column *each = wanted; each < wanted + count; each++) {
        if (each->number >= width) continue;
        const size_t first = (size_t)self->first_leaves[each->number];
        const size_t end =
            MR_MIN(first + each->end_leaf, (size_t)self->first_leaves[each->number + 1]);
        for (size_t leaf = first + each->first_leaf; leaf < end; leaf++) self->is_read[leaf] = true;
        sources[each->number + 1] = 1;
    }
    for (size_t i = 0; i < width; i++) sources[i + 1] += sources[i];
    for (size_t i = 0; i < count; i++, name += strlen(name) + 1) {
        mr_shown_column *column = &self->shown[i];
        column->source = wanted[i].number < width ? sources[wanted[i].number] : MR_CONSTANT_COLUMN;
        column->needs_no_text = i < 64 && range->number_columns >> i & 1;
        mr_buffer_append(&column->label, mr_str(i == 0 ? "{" : ","));
        mr_buffer_append(&column->label, mr_str(name));
    }
    free(sources);
}

mr_status mr_serve_select(mr_parquet_request *request, mr_error *err) {
    open_file *self = (open_file *)request->object;
    const mr_parquet_range *range = (const mr_parquet_range *)request->payload.data;
    drop_selection(self);
    choose_columns(self, range);
    self->as_cells = range->as_cells;
    self->page_memory = range->page_memory;
    self->group = (range->glances ? group_around : group_from)(self, range->offset);
    self->end_group =
        range->glances ? MR_MIN(self->group + 1, self->group_count) : group_from(self, range->end);
    self->row = self->groups[self->group].first_row;
    mr_buffer_append(request->reply, (mr_bytes){(const char *)&self->row, sizeof self->row});
    return MR_OK;
}

/* Text that is all in a dictionary stays there, since it may be far larger once it is repeated. */
static bool is_better_coded(const struct ArrowSchema *type, const mr_parquet_chunk *chunk) {
    return strchr("uz", *type->format) && !type->metadata && chunk->has_dictionary &&
           chunk->encoded <= DICTIONARY_SIZE + MAX_CODE_SIZE * chunk->rows;
}

/* `leaves` and `coded` have room for all of the file's. */
static mr_status plan_reading(const open_file *self, uint64_t rows, int *leaves, int *coded,
                              mr_parquet_selection *out, mr_error *err) {
    *out = (mr_parquet_selection){.group = self->group, .leaves = leaves, .coded = coded};
    uint64_t row_size = 1;
    for (int64_t column = 0; column < self->schema.n_children; column++) {
        for (int leaf = self->first_leaves[column]; leaf < self->first_leaves[column + 1]; leaf++) {
            if (!self->is_read[leaf]) continue;
            mr_parquet_chunk chunk;
            MR_TRY(self->calls->chunk(self->file, self->group, leaf, &chunk, err));
            const bool is_coded = is_better_coded(self->schema.children[column], &chunk);
            leaves[out->leaf_count++] = leaf;
            if (is_coded) coded[out->coded_count++] = leaf;
            row_size += MR_MAX(MR_MAX(chunk.encoded, is_coded ? 0 : chunk.text) / rows,
                               MR_MAX(chunk.values / rows, 1) * VALUE_SIZE);
        }
    }
    out->batch_rows = (int64_t)MR_CLAMP(BATCH_SIZE / MR_MAX(row_size, 1), 1, MAX_BATCH_ROWS);
    out->buffer_size = (int64_t)MR_CLAMP(BUFFERS_SIZE / MR_MAX(out->leaf_count, 1), MIN_BUFFER_SIZE,
                                         MAX_BUFFER_SIZE);
    return MR_OK;
}

/* Without a source, this gives a bound and reads nothing. */
static mr_status measure_group(const open_file *self, int group, mr_parquet_source *source,
                               uint64_t *out, mr_error *err) {
    *out = 0;
    for (int64_t column = 0; column < self->schema.n_children; column++) {
        for (int leaf = self->first_leaves[column]; leaf < self->first_leaves[column + 1]; leaf++) {
            if (!self->is_read[leaf]) continue;
            mr_parquet_chunk chunk;
            MR_TRY(self->calls->chunk(self->file, group, leaf, &chunk, err));
            *out += mr_chunk_memory(&chunk, source);
        }
    }
    return MR_OK;
}

/* The job was planned from only some of its files. */
static mr_status check_memory(open_file *self, mr_error *err) {
    uint64_t need;
    if (self->page_memory == 0) return MR_OK;
    MR_TRY(measure_group(self, self->group, NULL, &need, err));
    if (need > self->page_memory)
        MR_TRY(measure_group(self, self->group, &self->bytes.source, &need, err));
    if (need <= self->page_memory) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "its pages need %" PRIu64 " MiB, and a slot has %" PRIu64
                        " MiB for them; give more --memory, or fewer slots",
                        need / MR_MIB + 1, self->page_memory / MR_MIB);
}

static mr_status enter_group(open_file *self, mr_error *err) {
    MR_TRY(check_memory(self, err));
    const uint64_t rows = self->groups[self->group + 1].first_row - self->row;
    const size_t most = (size_t)self->first_leaves[self->schema.n_children];
    int *room = mr_alloc(2 * most, sizeof *room);
    mr_parquet_selection selection = {0};
    struct ArrowArrayStream batches = {0};
    mr_status status = MR_OK;
    if (rows > 0) status = plan_reading(self, rows, room, room + most, &selection, err);
    if (status == MR_OK && selection.leaf_count > 0)
        status = self->calls->read(self->file, &selection, &batches, err);
    free(room);
    MR_TRY(status);
    self->is_in_group = true;
    return mr_row_stream_start(&self->rows, batches, rows, err);
}

/* How far into the file's bytes the next row of the current group is taken to lie. */
static uint64_t offset_reached(const open_file *self) {
    const group_start start = self->groups[self->group], end = self->groups[self->group + 1];
    return (uint64_t)((__uint128_t)(end.offset - start.offset) * (self->row - start.first_row) /
                      (end.first_row - start.first_row));
}

static mr_status write_rows(open_file *self, mr_buffer *out, mr_parquet_rows *rows, mr_error *err) {
    for (; self->group < self->end_group; self->group++) {
        if (!self->is_in_group) MR_TRY(enter_group(self, err));
        MR_TRY(mr_row_stream_write(&self->rows, self->shown, self->shown_count, self->as_cells, out,
                                   &rows->count, err));
        if (rows->count > 0) {
            const uint64_t before = offset_reached(self);
            self->row += rows->count;
            rows->weight = offset_reached(self) - before;
            break;
        }
        mr_row_stream_end(&self->rows);
        self->is_in_group = false;
    }
    return MR_OK;
}

mr_status mr_serve_next(mr_parquet_request *request, mr_error *err) {
    open_file *self = (open_file *)request->object;
    mr_parquet_rows rows = {.first = self->row};
    mr_buffer_append(request->reply, (mr_bytes){(const char *)&rows, sizeof rows});
    if (write_rows(self, request->reply, &rows, err) != MR_OK)
        return mr_wrap(err, "at or after row %" PRIu64, self->row + 1);
    memcpy(request->reply->data, &rows, sizeof rows);
    return MR_OK;
}

mr_status mr_serve_measure(mr_parquet_request *request, mr_error *err) {
    open_file *self = (open_file *)request->object;
    uint64_t memory = 0, bound;
    int largest = 0;
    for (int group = 0; group < self->group_count; group++) {
        MR_TRY(measure_group(self, group, NULL, &bound, err));
        if (bound > memory) largest = group;
        memory = MR_MAX(memory, bound);
    }
    if (memory > 0) MR_TRY(measure_group(self, largest, &self->bytes.source, &memory, err));
    mr_buffer_append(request->reply, (mr_bytes){(const char *)&memory, sizeof memory});
    return MR_OK;
}
