#include "parquet/column.h"

#include "base/memory.h"

#include <stdlib.h>

/* Metadata is a count of pairs, and then each key and value after its size. */
static size_t metadata_size(const char *metadata) {
    if (!metadata) return 0;
    int32_t pairs, size;
    memcpy(&pairs, metadata, sizeof pairs);
    const char *at = metadata + sizeof pairs;
    for (int64_t i = 0; i < 2 * (int64_t)pairs; i++) {
        memcpy(&size, at, sizeof size);
        at += sizeof size + (size_t)size;
    }
    return (size_t)(at - metadata);
}

static Mr__Column *borrow_column(const struct ArrowSchema *schema) {
    Mr__Column *column = MR_NEW(Mr__Column);
    mr__column__init(column);
    if (schema->name) column->name = (char *)schema->name;
    column->format = (char *)schema->format;
    column->flags = schema->flags;
    column->metadata.data = (uint8_t *)schema->metadata;
    column->metadata.len = metadata_size(schema->metadata);
    for (int64_t i = 0; i < schema->n_children; i++)
        MR_PUSH(column->children, column->n_children, borrow_column(schema->children[i]));
    if (schema->dictionary) column->dictionary = borrow_column(schema->dictionary);
    return column;
}

static void free_borrowed(Mr__Column *column) {
    for (size_t i = 0; i < column->n_children; i++) free_borrowed(column->children[i]);
    if (column->dictionary) free_borrowed(column->dictionary);
    free(column->children);
    free(column);
}

void mr_schema_pack(const struct ArrowSchema *schema, mr_buffer *out) {
    Mr__Column *column = borrow_column(schema);
    char *to = mr_buffer_reserve(out, mr__column__get_packed_size(column));
    out->size += mr__column__pack(column, (uint8_t *)to);
    free_borrowed(column);
}

/* A consumer may have moved a child out, and then has released it. */
static void free_child(struct ArrowSchema *child) {
    if (child && child->release) child->release(child);
    free(child);
}

static void release(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) free_child(schema->children[i]);
    free_child(schema->dictionary);
    free(schema->children);
    schema->release = NULL;
}

static struct ArrowSchema *export_child(const Mr__Column *column) {
    struct ArrowSchema *child = MR_NEW(struct ArrowSchema);
    mr_schema_export(column, child);
    return child;
}

void mr_schema_export(const Mr__Column *column, struct ArrowSchema *out) {
    *out = (struct ArrowSchema){
        .format = column->format,
        .name = column->name,
        .metadata = column->metadata.len > 0 ? (const char *)column->metadata.data : NULL,
        .flags = column->flags,
        .n_children = (int64_t)column->n_children,
        .children = mr_alloc(column->n_children, sizeof(struct ArrowSchema *)),
        .dictionary = column->dictionary ? export_child(column->dictionary) : NULL,
        .release = release};
    for (size_t i = 0; i < column->n_children; i++)
        out->children[i] = export_child(column->children[i]);
}
