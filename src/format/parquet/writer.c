#include "format/parquet/writer.h"

#include "codec/codec.h"
#include "parquet/backend.h"

/* A row group is held in memory until it ends. Its size does not follow --memory, so that the
 * file's bytes do not. */
enum { BATCH_SIZE = 256 * MR_KIB, GROUP_WEIGHT = 20 * MR_MIB };

enum {
    GROUP_MEMORY = 40 * MR_MIB,
    EMPTY_COLUMN_MEMORY = 32 * MR_KIB,
    FULL_COLUMN_MEMORY = 512 * MR_KIB,
    MIN_COLUMNS_MEMORY = 8 * MR_MIB,
    MAX_GROWN_MEMORY = 128 * MR_MIB,
};

/* -1 if Parquet has no such codec. */
static int page_codec(mr_codec codec) {
    switch (codec) {
    case MR__CODEC__GZIP: return MR_PARQUET_GZIP;
    case MR__CODEC__PLAIN: /* zstd takes about as long as Snappy, and gives far less. */
    case MR__CODEC__ZSTD: return MR_PARQUET_ZSTD;
    case MR__CODEC__LZ4: return MR_PARQUET_LZ4;
    default: return -1;
    }
}

mr_status mr_parquet_check_codec(mr_codec codec, mr_error *err) {
    if (page_codec(codec) >= 0) return MR_OK;
    return mr_error_set(err, MR_USAGE,
                        "Parquet cannot be compressed with %s; give --compress zst, gz or lz4, or "
                        "--output-format jsonl",
                        mr_compression_name((mr_compression)codec));
}

static uint64_t count_leaves(const mr_schema *column) {
    uint64_t count = 0;
    for (size_t i = 0; i < column->n_children; i++) count += count_leaves(column->children[i]);
    return MR_MAX(count, 1);
}

/* Besides the row group, each column has a dictionary and a compressor. Those grow with the
 * column's share of the group, which bounds how much they all grow. */
uint64_t mr_parquet_writer_memory(const mr_schema *schema) {
    const uint64_t columns = count_leaves(schema);
    const uint64_t most = columns * EMPTY_COLUMN_MEMORY + MAX_GROWN_MEMORY;
    return GROUP_MEMORY + MR_CLAMP(columns * FULL_COLUMN_MEMORY, MIN_COLUMNS_MEMORY, most);
}

void mr_parquet_writer_start(mr_parquet_writer *writer, mr_file *file, const mr_schema *schema,
                             mr_codec codec) {
    assert(page_codec(codec) >= 0);
    *writer = (mr_parquet_writer){
        .file = file, .schema = schema, .codec = codec, .row_weight = 1 + schema->n_children};
}

static mr_status write_bytes(void *owner, mr_parquet_kind kind, mr_bytes bytes, mr_buffer *answer,
                             mr_error *err) {
    mr_parquet_writer *self = owner;
    assert(kind == MR_PARQUET_WRITE_BYTES);
    self->written += bytes.size;
    return mr_file_write(self->file, bytes, err);
}

static mr_status call(mr_parquet_writer *self, mr_parquet_kind kind, mr_bytes payload,
                      mr_error *err) {
    const mr_companion_request request = {
        .kind = kind, .payload = payload, .serve = write_bytes, .owner = self};
    if (mr_companion_call(&self->handle, &request, err) == MR_OK) return MR_OK;
    if (err->code == MR_CLOSED) err->code = MR_FAILED;
    return mr_wrap(err, "write Parquet");
}

static mr_status create(mr_parquet_writer *self, mr_error *err) {
    MR_TRY(mr_companion_open(&self->handle, err));
    mr_buffer payload = {0};
    mr_buffer_append_byte(&payload, (char)page_codec(self->codec));
    mr_message_pack(self->schema, &payload);
    const mr_status status = call(self, MR_PARQUET_CREATE, mr_buffer_bytes(&payload), err);
    mr_buffer_free(&payload);
    return status;
}

static mr_status send_batch(mr_parquet_writer *self, mr_error *err) {
    if (!self->handle.companion) MR_TRY(create(self, err));
    const mr_bytes records = mr_buffer_bytes(&self->batch);
    self->batch.size = 0;
    return records.size > 0 ? call(self, MR_PARQUET_WRITE, records, err) : MR_OK;
}

/* Ending a row group begins the next, so it waits for a record to go in that. */
static mr_status end_group(mr_parquet_writer *self, mr_error *err) {
    MR_TRY(send_batch(self, err));
    self->group_weight = 0;
    return call(self, MR_PARQUET_END_GROUP, mr_str(""), err);
}

mr_status mr_parquet_writer_put(mr_parquet_writer *writer, mr_bytes record, mr_error *err) {
    if (writer->group_weight >= GROUP_WEIGHT) MR_TRY(end_group(writer, err));
    writer->group_weight += record.size + writer->row_weight;
    *mr_put_bytes(mr_buffer_reserve(&writer->batch, record.size + 1), record) = '\n';
    writer->batch.size += record.size + 1;
    return writer->batch.size >= BATCH_SIZE ? send_batch(writer, err) : MR_OK;
}

mr_status mr_parquet_writer_finish(mr_parquet_writer *writer, mr_error *err) {
    MR_TRY(send_batch(writer, err));
    return call(writer, MR_PARQUET_FINISH, mr_str(""), err);
}

void mr_parquet_writer_free(mr_parquet_writer *writer) {
    mr_companion_close(&writer->handle);
    mr_buffer_free(&writer->batch);
}
