#include "parquet/draft_array.h"

#include "base/memory.h"

#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than the schema.

/* A format that ends in a colon is followed by parameters. */
static const struct {
    const char *format;
    mr_array_kind kind;
    size_t width;
    const char *layout; /* NULL if it is the same. */
} TYPES[] = {
    {"n", MR_ARRAY_OF_NULLS},
    {"b", MR_ARRAY_OF_BOOLEANS, 1},
    {"c", MR_ARRAY_OF_SIGNED, 1},
    {"C", MR_ARRAY_OF_UNSIGNED, 1},
    {"s", MR_ARRAY_OF_SIGNED, 2},
    {"S", MR_ARRAY_OF_UNSIGNED, 2},
    {"i", MR_ARRAY_OF_SIGNED, 4},
    {"I", MR_ARRAY_OF_UNSIGNED, 4},
    {"l", MR_ARRAY_OF_SIGNED, 8},
    {"L", MR_ARRAY_OF_UNSIGNED, 8},
    {"e", MR_ARRAY_OF_FLOATS, 2},
    {"f", MR_ARRAY_OF_FLOATS, 4},
    {"g", MR_ARRAY_OF_FLOATS, 8},
    {"d:", MR_ARRAY_OF_DECIMALS},
    {"u", MR_ARRAY_OF_TEXT},
    {"z", MR_ARRAY_OF_BINARY},
    {"U", MR_ARRAY_OF_TEXT, 0, "u"},
    {"Z", MR_ARRAY_OF_BINARY, 0, "z"},
    {"vu", MR_ARRAY_OF_TEXT, 0, "u"},
    {"vz", MR_ARRAY_OF_BINARY, 0, "z"},
    {"w:", MR_ARRAY_OF_BINARY},
    {"+s", MR_ARRAY_OF_STRUCTS},
    {"tdD", MR_ARRAY_OF_TIMES, 4},
    {"tdm", MR_ARRAY_OF_TIMES, 8},
    {"tts", MR_ARRAY_OF_TIMES, 4},
    {"ttm", MR_ARRAY_OF_TIMES, 4},
    {"ttu", MR_ARRAY_OF_TIMES, 8},
    {"ttn", MR_ARRAY_OF_TIMES, 8},
    {"tss:", MR_ARRAY_OF_TIMES, 8},
    {"tsm:", MR_ARRAY_OF_TIMES, 8},
    {"tsu:", MR_ARRAY_OF_TIMES, 8},
    {"tsn:", MR_ARRAY_OF_TIMES, 8},
    {"tDs", MR_ARRAY_OF_SIGNED, 8},
    {"tDm", MR_ARRAY_OF_SIGNED, 8},
    {"tDu", MR_ARRAY_OF_SIGNED, 8},
    {"tDn", MR_ARRAY_OF_SIGNED, 8},
    {"+l", MR_ARRAY_OF_LISTS},
    {"+m", MR_ARRAY_OF_MAPS},
    {"+L", MR_ARRAY_OF_LISTS, 0, "+l"},
    {"+w:", MR_ARRAY_OF_LISTS, 0, "+l"},
    {"+vl", MR_ARRAY_OF_LISTS, 0, "+l"},
    {"+vL", MR_ARRAY_OF_LISTS, 0, "+l"},
};

static bool find_type(mr_draft_array *self, const char *format) {
    const size_t size = strcspn(format, ":") + 1;
    for (size_t i = 0; i < MR_COUNT(TYPES); i++) {
        if (strncmp(format, TYPES[i].format, size) != 0) continue;
        self->kind = TYPES[i].kind;
        self->width = TYPES[i].width;
        self->format = TYPES[i].layout ? TYPES[i].layout : format;
        return true;
    }
    return false;
}

static int64_t units_per_second(char unit) {
    switch (unit) {
    case 's': return 1;
    case 'm': return 1000;
    case 'u': return 1000000;
    case 'n': return 1000000000;
    default: return 0;
    }
}

static void read_parameters(mr_draft_array *self, const char *format) {
    long numbers[] = {-1, 0, 128};
    char *at = strchr(format, ':');
    for (size_t i = 0; at && *at && i < MR_COUNT(numbers); i++)
        numbers[i] = strtol(at + 1, &at, 10);
    self->list_size = (size_t)numbers[0];
    self->has_offsets = self->kind >= MR_ARRAY_OF_TEXT && self->kind <= MR_ARRAY_OF_MAPS;
    if (self->kind == MR_ARRAY_OF_TIMES) {
        self->time = (mr_time_type){.has_date = format[1] != 't',
                                    .has_time = format[1] != 'd',
                                    .per_second = units_per_second(format[2])};
    } else if (self->kind == MR_ARRAY_OF_DECIMALS) {
        self->width = (size_t)numbers[2] / 8;
        self->decimal = (mr_decimal_type){self->width, (int)numbers[0], (int)numbers[1]};
    } else if (*format == 'w') {
        self->width = (size_t)numbers[0];
        self->has_offsets = false;
        const ProtobufCBinaryData metadata = self->column->metadata;
        self->is_uuid =
            metadata.len > 0 &&
            mr_bytes_find((mr_bytes){(char *)metadata.data, metadata.len}, mr_str("arrow.uuid"));
    }
}

static int compare_names(const void *a, const void *b) {
    return mr_bytes_compare((*(mr_draft_array *const *)a)->name,
                            (*(mr_draft_array *const *)b)->name);
}

MR_HOT_INLINE void add_offset(mr_draft_array *self, size_t offset) {
    memcpy(mr_buffer_reserve(&self->offsets, sizeof(int32_t)), &(int32_t){(int32_t)offset},
           sizeof(int32_t));
    self->offsets.size += sizeof(int32_t);
}

mr_status mr_draft_array_start(mr_draft_array *draft, const Mr__Column *column, mr_error *err) {
    const Mr__Column *type = column->dictionary ? column->dictionary : column;
    *draft =
        (mr_draft_array){.column = column,
                         .name = mr_str(column->name),
                         .children = mr_alloc(type->n_children, sizeof *draft->children),
                         .by_name = mr_alloc(type->n_children, sizeof(mr_draft_array *)),
                         .child_arrays = mr_alloc(type->n_children, sizeof(struct ArrowArray *)),
                         .child_count = type->n_children};
    if (!find_type(draft, type->format))
        return mr_error_set(err, MR_BAD_INPUT,
                            "the field \"%s\" has the Arrow type \"%s\", which cannot be written",
                            column->name, type->format);
    read_parameters(draft, type->format);
    mr_buffer_reserve(&draft->data, 1);
    add_offset(draft, 0);
    for (size_t i = 0; i < draft->child_count; i++) {
        MR_TRY(mr_draft_array_start(&draft->children[i], type->children[i], err));
        draft->by_name[i] = &draft->children[i];
        draft->child_arrays[i] = &draft->children[i].array;
    }
    qsort(draft->by_name, draft->child_count, sizeof(mr_draft_array *), compare_names);
    return MR_OK;
}

void mr_draft_array_end_value(mr_draft_array *draft) {
    *mr_buffer_reserve(&draft->validity, 1) = true;
    draft->validity.size = ++draft->length;
    if (draft->has_offsets)
        add_offset(draft, draft->child_count > 0 ? draft->children->length : draft->data.size);
}

void mr_draft_array_add_null(mr_draft_array *draft) {
    memset(mr_buffer_reserve(&draft->data, draft->width), 0, draft->width);
    draft->data.size += draft->width;
    for (size_t i = 0; draft->kind == MR_ARRAY_OF_STRUCTS && i < draft->child_count; i++)
        mr_draft_array_add_null(&draft->children[i]);
    mr_draft_array_end_value(draft);
    draft->validity.data[draft->length - 1] = (char)!mr_draft_array_is_nullable(draft);
}

void mr_draft_array_truncate(mr_draft_array *draft, size_t length) {
    size_t inner_length = length;
    draft->length = draft->validity.size = length;
    draft->data.size = length * draft->width;
    if (draft->has_offsets) {
        int32_t offset;
        memcpy(&offset, draft->offsets.data + length * sizeof offset, sizeof offset);
        draft->offsets.size = (length + 1) * sizeof offset;
        inner_length = (size_t)offset;
        if (draft->child_count == 0) draft->data.size = inner_length;
    }
    for (size_t i = 0; i < draft->child_count; i++)
        mr_draft_array_truncate(&draft->children[i], inner_length);
}

mr_draft_array *mr_draft_array_child(const mr_draft_array *draft, mr_bytes name) {
    const mr_draft_array *sought = &(mr_draft_array){.name = name};
    mr_draft_array **found = bsearch(&sought, draft->by_name, draft->child_count,
                                     sizeof(mr_draft_array *), compare_names);
    return found ? *found : NULL;
}

/* Turns bytes of 0 and 1 into bits, in place, and returns how many are 0. */
static int64_t pack_bits(mr_buffer *flags) {
    int64_t zeros = 0;
    for (size_t first = 0; first < flags->size; first += 8) {
        unsigned bits = 0;
        for (size_t i = first; i < MR_MIN(first + 8, flags->size); i++) {
            bits |= (unsigned)flags->data[i] << (i - first);
            zeros += !flags->data[i];
        }
        flags->data[first / 8] = (char)bits;
    }
    return zeros;
}

/* The draft owns all the memory. */
static void release(struct ArrowArray *array) {
    array->release = NULL;
}

void mr_draft_array_export(mr_draft_array *draft) {
    struct ArrowArray *array = &draft->array;
    *array = (struct ArrowArray){.length = (int64_t)draft->length,
                                 .null_count = pack_bits(&draft->validity),
                                 .buffers = draft->buffers,
                                 .n_children = (int64_t)draft->child_count,
                                 .children = draft->child_arrays,
                                 .release = release};
    if (draft->kind == MR_ARRAY_OF_NULLS) return;
    if (draft->kind == MR_ARRAY_OF_BOOLEANS) pack_bits(&draft->data);
    draft->buffers[array->n_buffers++] = array->null_count > 0 ? draft->validity.data : NULL;
    if (draft->has_offsets) draft->buffers[array->n_buffers++] = draft->offsets.data;
    if (draft->kind < MR_ARRAY_OF_LISTS) draft->buffers[array->n_buffers++] = draft->data.data;
    for (size_t i = 0; i < draft->child_count; i++) mr_draft_array_export(&draft->children[i]);
}

void mr_draft_array_free(mr_draft_array *draft) {
    for (size_t i = 0; i < draft->child_count; i++) mr_draft_array_free(&draft->children[i]);
    free(draft->children);
    free(draft->by_name);
    free(draft->child_arrays);
    mr_buffer_free(&draft->validity);
    mr_buffer_free(&draft->offsets);
    mr_buffer_free(&draft->data);
}

// NOLINTEND(misc-no-recursion)
