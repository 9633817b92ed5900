/* Damages a map output file or a run, and reads it as a reducer would.
 *
 *     byte 1   the flags below
 *     byte 2   a number of edits
 *     edits    each two bytes of distance from the file's end, and a byte to XOR there; or 0 to
 *              cut the file there
 *     rest     stored records, for the real writer to make the file from
 *
 * An intact file must give its records back, and a damaged one must do that or fail. A file whose
 * checksums were forged may give anything, but if its blocks are well formed they must get sorted.
 */
#include "support.h"

#include "shuffle/map_reader.h"
#include "shuffle/map_writer.h"
#include "shuffle/run.h"
#include "shuffle/sorter.h"

enum {
    IS_RUN = 1,
    FORGES = 2,   /* Make the checksums fit the damage, so that it reaches the code behind them. */
    VERBATIM = 4, /* The rest is the file itself. */
    INFLATES = 8, /* Add a record that is larger than a block. */
};

enum { BUCKETS = 3, EDIT_SIZE = 3, MAX_EDITS = 7, ARENA_SIZE = 8 * MR_MIB };

typedef struct {
    mr_sink sink; /* Adds a copy. */
    mr_record *items;
    size_t count;
} record_list;

static mr_status add_copy(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    record_list *list = (record_list *)sink;
    MR_PUSH(list->items, list->count, (mr_record){temp_copy(key), temp_copy(value)});
    return MR_OK;
}

static bool same_records(const record_list *a, const record_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = mr_bytes_equal(a->items[i].key, b->items[i].key) &&
               same_value(a->items[i].value, b->items[i].value);
    return same;
}

/* The reference sort: by key, and stable. */
static void sort_records(record_list *list) {
    for (size_t i = 1; i < list->count; i++) {
        mr_record record = list->items[i], *at = &list->items[i];
        for (; at > list->items && mr_bytes_compare(at[-1].key, record.key) > 0; at--) *at = at[-1];
        *at = record;
    }
}

static mr_arena arena(void) {
    static mr_arena memory;
    if (!memory.data) require_ok(mr_arena_map(ARENA_SIZE, &memory, &fuzz_error));
    return memory;
}

static uint32_t bucket_of(mr_record record) {
    return record.key.size % BUCKETS;
}

/* Returns the file's checksum. */
static uint64_t write_map_output(const record_list *records, mr_file *file) {
    mr_arena memory = arena();
    mr_map_writer writer;
    mr_map_writer_start(&writer, file, BUCKETS, mr_map_block_size(BUCKETS, 0), &memory);
    for (size_t i = 0; i < records->count; i++) {
        mr_record record = records->items[i];
        require_ok(
            mr_map_writer_put(&writer, bucket_of(record), record.key, record.value, &fuzz_error));
    }
    require_ok(mr_map_writer_finish(&writer, &fuzz_error));
    return writer.checksum;
}

static void write_run(const record_list *records, mr_file *file) {
    mr_arena memory = arena();
    mr_writer out = mr_writer_start(file, mr_arena_take(&memory, MR_MIB));
    mr_run_writer writer = mr_run_writer_start(&out, &memory);
    for (size_t i = 0; i < records->count; i++)
        require_ok(writer.sink.put(&writer.sink, records->items[i].key, records->items[i].value,
                                   &fuzz_error));
    require_ok(mr_run_writer_flush(&writer, &fuzz_error));
}

static uint64_t make_file(unsigned flags, const record_list *records, mr_buffer *out) {
    mr_file file;
    struct stat info;
    uint64_t checksum = 0;
    require_ok(mr_file_open_in_memory(&file, &fuzz_error));
    if (flags & IS_RUN)
        write_run(records, &file);
    else
        checksum = write_map_output(records, &file);
    require_ok(mr_file_stat(&file, &info, &fuzz_error));
    size_t size = (size_t)info.st_size;
    require_ok(mr_file_read_at(&file, 0, mr_buffer_reserve(out, size), size, &fuzz_error));
    out->size = size;
    mr_file_close(&file);
    return checksum;
}

static void damage(mr_buffer *file, mr_bytes edits) {
    while (edits.size > 0 && file->size > 0) {
        size_t low = take_byte(&edits), distance = low | (size_t)take_byte(&edits) << 8;
        size_t at = file->size - 1 - distance % file->size;
        uint8_t mask = take_byte(&edits);
        file->data[at] = (char)(file->data[at] ^ mask);
        if (mask == 0) file->size = at;
    }
}

static bool holds(const mr_buffer *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static void forge_run(mr_buffer *file) {
    struct {
        uint32_t size, crc;
    } header;
    for (size_t at = 0; holds(file, at, sizeof header); at += sizeof header + header.size) {
        memcpy(&header, file->data + at, sizeof header);
        if (!holds(file, at + sizeof header, header.size)) return;
        header.crc = mr_crc(MR_CRC_START, file->data + at + sizeof header, header.size);
        memcpy(file->data + at, &header, sizeof header);
    }
}

/* Works on a copy, since the index in the file need not be aligned. */
static void forge_index(mr_buffer *file, size_t end, const mr_map_footer *footer) {
    size_t size = footer->blocks * sizeof(mr_block_ref) + footer->buckets * sizeof(mr_bucket_ref);
    if (size == 0 || size > end) return;
    mr_block_ref *blocks =
        (mr_block_ref *)temp_copy((mr_bytes){file->data + end - size, size}).data;
    mr_bucket_ref *buckets = (mr_bucket_ref *)(blocks + footer->blocks);
    for (mr_block_ref *block = blocks; block < blocks + footer->blocks; block++)
        if (holds(file, block->offset, block->size))
            block->crc = mr_crc(MR_CRC_START, file->data + block->offset, block->size);
    for (uint32_t i = 0; i < footer->buckets; i++)
        if ((uint64_t)buckets[i].first + buckets[i].count <= footer->blocks)
            buckets[i].crc = mr_bucket_crc(i, buckets[i], blocks + buckets[i].first);
    memcpy(file->data + end - size, blocks, size);
}

static void forge_map_output(mr_buffer *file, uint64_t checksum) {
    mr_map_footer footer;
    for (size_t end = file->size; end >= sizeof footer; end = footer.start) {
        end -= sizeof footer;
        memcpy(&footer, file->data + end, sizeof footer);
        forge_index(file, end, &footer);
        footer.checksum = checksum;
        footer.crc = mr_footer_crc(&footer);
        memcpy(file->data + end, &footer, sizeof footer);
        if (footer.start > end) return;
    }
}

/* Takes each block both into the sorter and, record by record, into a list. */
typedef struct {
    mr_block_sink sink;
    mr_sorter sorter;
    record_list records;
    bool is_malformed;
} reducer;

static mr_status take_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    reducer *self = (reducer *)sink;
    size_t expected = self->records.count + block.records;
    mr_block exact = {temp_copy(block.bytes), block.records};
    self->is_malformed |=
        mr_block_drain(exact, &self->records.sink, err) != MR_OK || self->records.count != expected;
    return mr_sorter_add_block(&self->sorter, block, err);
}

static void check_sorting(reducer *self) {
    record_list sorted = {{add_copy}};
    mr_iter *iter = NULL;
    mr_status status = mr_sorter_finish(&self->sorter, &iter, &fuzz_error);
    if (status == MR_OK) status = mr_iter_drain(iter, &sorted.sink, &fuzz_error);
    mr_iter_close(iter);
    sort_records(&self->records);
    require(self->is_malformed || (status == MR_OK && same_records(&sorted, &self->records)));
    free(sorted.items);
}

/* `written` is NULL if any records will do. */
static mr_status read_bucket(const char *path, uint64_t checksum, uint32_t bucket,
                             const record_list *written) {
    reducer self = {{take_block}, .records = {{add_copy}}};
    mr_buffer buffer = {0};
    mr_sorter_start(&self.sorter, arena(), temp_folder());
    mr_status status = mr_map_output_read(path, checksum, bucket, &buffer, &self.sink, &fuzz_error);
    if (written) {
        record_list share = {0};
        for (size_t i = 0; i < written->count; i++)
            if (bucket_of(written->items[i]) == bucket)
                MR_PUSH(share.items, share.count, written->items[i]);
        require(!self.is_malformed);
        require(status == MR_OK ? same_records(&self.records, &share) : status == MR_LOST_OUTPUT);
        free(share.items);
    }
    if (status == MR_OK) check_sorting(&self);
    mr_sorter_clear(&self.sorter);
    mr_buffer_free(&buffer);
    free(self.records.items);
    return status;
}

static mr_status read_run(const char *path, uint64_t size, const record_list *written) {
    mr_file file;
    mr_arena memory = arena();
    record_list records = {{add_copy}};
    require_ok(mr_file_open(&file, path, O_RDONLY, &fuzz_error));
    mr_iter *run = mr_run_reader_open(&file, 0, size, &memory);
    mr_status status = mr_iter_drain(run, &records.sink, &fuzz_error);
    require(status != MR_OK || !written || same_records(&records, written));
    mr_iter_close(run);
    mr_file_close(&file);
    free(records.items);
    return status;
}

void fuzz_one(mr_bytes input) {
    static const char LARGE[MR_MAP_BLOCK_SIZE + 1];
    const unsigned flags = take_byte(&input);
    const size_t edits_size = EDIT_SIZE * (take_byte(&input) % (MAX_EDITS + 1u));
    const mr_bytes edits = {input.data, MR_MIN(edits_size, input.size)};
    input = mr_bytes_after(input, edits.size);

    record_list records = {{add_copy}};
    mr_buffer file = {0};
    uint64_t checksum = 0;
    if (flags & VERBATIM) {
        mr_buffer_append(&file, input);
    } else {
        mr_block_drain((mr_block){input}, &records.sink, &fuzz_error);
        if (flags & INFLATES) add_copy(&records.sink, input, (mr_bytes){LARGE, sizeof LARGE}, NULL);
        checksum = make_file(flags, &records, &file);
    }
    const size_t size = file.size;
    damage(&file, edits);
    if ((flags & FORGES) && (flags & IS_RUN)) forge_run(&file);
    if ((flags & FORGES) && !(flags & IS_RUN)) forge_map_output(&file, checksum);

    const char *path = temp_file("output", mr_buffer_bytes(&file));
    const bool is_intact = edits.size == 0 && !(flags & VERBATIM);
    const record_list *written = is_intact || !(flags & (FORGES | VERBATIM)) ? &records : NULL;
    for (uint32_t bucket = 0; bucket < (flags & IS_RUN ? 1 : BUCKETS); bucket++) {
        mr_status status = flags & IS_RUN ? read_run(path, size, written)
                                          : read_bucket(path, checksum, bucket, written);
        require(status == MR_OK || !is_intact);
    }
    mr_buffer_free(&file);
    free(records.items);
}
