/* The records are sorted by the hash of their keys, so a table of any size is written from front
 * to back. Each key then has one entry:
 *
 *     (a value's size plus 1, or 0 for no value; its bytes) any number, the key, a trailer
 *
 * The sizes come last because only then are they known, so a bucket is searched from its end. */
#include "shuffle/lookup_table.h"

#include "base/hash.h"

enum {
    WRITE_SIZE = 64 * MR_KIB,
    WINDOW_MARGIN = MR_KIB, /* Read on each side of what is wanted. */
    KEYS_AT_ONCE = 32,
    CACHE_LINE = 64,
};

typedef struct __attribute__((packed)) {
    uint64_t values_size;
    uint32_t key_size;
} trailer;

static uint32_t hash_key(mr_bytes key) {
    return (uint32_t)mr_hash(0, key);
}

static size_t bucket_of(const mr_lookup_table *table, uint32_t hash) {
    return (size_t)((uint64_t)hash << table->bucket_bits >> 32);
}

static size_t index_size(unsigned bucket_bits) {
    return (((size_t)1 << bucket_bits) + 1) * sizeof(uint64_t);
}

/* A bucket for each record, unless those would take over half of the room. */
static unsigned choose_bucket_bits(const mr_lookup_builder *builder) {
    unsigned bits = 0;
    while ((uint64_t)1 << bits < builder->count && index_size(bits + 1) <= builder->room.size / 2)
        bits++;
    return bits;
}

static bool fits(const mr_lookup_builder *builder, size_t for_index) {
    return for_index + builder->size + CACHE_LINE <= builder->room.size;
}

static mr_status add_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_lookup_builder *builder = (mr_lookup_builder *)sink;
    builder->count++;
    builder->size += sizeof(uint32_t) + value.size + key.size + sizeof(trailer);
    if (!builder->may_spill && !fits(builder, 2 * builder->count * sizeof(uint64_t)))
        return mr_error_set(err, MR_STOPPED, "the table does not fit in memory");
    const uint32_t hash = htobe32(hash_key(key));
    builder->sort_key.size = 0;
    mr_buffer_append(&builder->sort_key, (mr_bytes){(const char *)&hash, sizeof hash});
    mr_buffer_append(&builder->sort_key, key);
    mr_sink *sorter = &builder->sorter.sink;
    return sorter->put(sorter, mr_buffer_bytes(&builder->sort_key), value, err);
}

void mr_lookup_builder_start(mr_lookup_builder *builder, mr_arena work, mr_arena room,
                             const char *folder, bool may_spill) {
    assert(room.size >= MR_MIN_LOOKUP_MEMORY);
    *builder = (mr_lookup_builder){
        .sink = {add_record}, .room = room, .folder = folder, .may_spill = may_spill};
    mr_sorter_start(&builder->sorter, work, folder);
}

void mr_lookup_builder_free(mr_lookup_builder *builder) {
    mr_sorter_clear(&builder->sorter);
    mr_buffer_free(&builder->sort_key);
}

/* Takes the sorted records, and writes the entries and their index. */
typedef struct {
    mr_sink sink;
    mr_lookup_table *table;
    mr_buffer sort_key; /* Of the entry that is open; empty before the first. */
    uint64_t entry_start, size;
    size_t buckets_started;
    mr_buffer unwritten;
} entry_writer;

static mr_status flush(entry_writer *writer, mr_error *err) {
    const mr_bytes bytes = mr_buffer_bytes(&writer->unwritten);
    writer->unwritten.size = 0;
    return bytes.size > 0 ? mr_file_write(&writer->table->file, bytes, err) : MR_OK;
}

static void put(entry_writer *writer, mr_bytes bytes) {
    if (writer->table->entries)
        mr_put_bytes(writer->table->entries + writer->size, bytes);
    else
        mr_buffer_append(&writer->unwritten, bytes);
    writer->size += bytes.size;
}

static void close_entry(entry_writer *writer) {
    if (writer->sort_key.size == 0) return;
    const mr_bytes key = mr_bytes_after(mr_buffer_bytes(&writer->sort_key), sizeof(uint32_t));
    const trailer sizes = {writer->size - writer->entry_start, (uint32_t)key.size};
    put(writer, key);
    put(writer, (mr_bytes){(const char *)&sizes, sizeof sizes});
}

static void start_buckets_up_to(entry_writer *writer, size_t last) {
    while (writer->buckets_started <= last)
        writer->table->starts[writer->buckets_started++] = writer->size;
}

static mr_status write_record(mr_sink *sink, mr_bytes sort_key, mr_bytes value, mr_error *err) {
    entry_writer *writer = (entry_writer *)sink;
    if (!mr_bytes_equal(sort_key, mr_buffer_bytes(&writer->sort_key))) {
        uint32_t hash;
        memcpy(&hash, sort_key.data, sizeof hash);
        close_entry(writer);
        start_buckets_up_to(writer, bucket_of(writer->table, be32toh(hash)));
        writer->entry_start = writer->size;
        writer->sort_key.size = 0;
        mr_buffer_append(&writer->sort_key, sort_key);
    }
    const uint32_t coded_size = value.data ? (uint32_t)value.size + 1 : 0;
    put(writer, (mr_bytes){(const char *)&coded_size, sizeof coded_size});
    if (value.data) put(writer, value);
    return writer->unwritten.size >= WRITE_SIZE ? flush(writer, err) : MR_OK;
}

static mr_status write_entries(mr_iter *sorted, mr_lookup_table *table, mr_error *err) {
    entry_writer writer = {.sink = {write_record}, .table = table};
    mr_status status = mr_iter_drain(sorted, &writer.sink, err);
    if (status == MR_OK) {
        close_entry(&writer);
        start_buckets_up_to(&writer, (size_t)1 << table->bucket_bits);
        status = flush(&writer, err);
    }
    mr_buffer_free(&writer.sort_key);
    mr_buffer_free(&writer.unwritten);
    return status;
}

mr_status mr_lookup_builder_finish(mr_lookup_builder *builder, mr_lookup_table *out,
                                   mr_error *err) {
    *out = (mr_lookup_table){.bucket_bits = choose_bucket_bits(builder)};
    const size_t for_index = index_size(out->bucket_bits);
    const bool is_in_memory = fits(builder, for_index);
    char *end = builder->room.data + builder->room.size;
    char *start = end - for_index - (is_in_memory ? builder->size : 0);
    start -= (uintptr_t)start % CACHE_LINE;
    out->memory_used = (size_t)(end - start);
    out->starts = (uint64_t *)start;
    if (is_in_memory)
        out->entries = start + for_index;
    else
        MR_TRY(mr_file_open_temporary(&out->file, builder->folder, err));

    mr_iter *sorted = NULL;
    MR_TRY(mr_sorter_finish(&builder->sorter, &sorted, err));
    const mr_status status = write_entries(sorted, out, err);
    mr_iter_close(sorted);
    return status;
}

static mr_status move_window(mr_lookup_table *table, uint64_t offset, size_t size, mr_error *err) {
    const uint64_t file_size = table->starts[(size_t)1 << table->bucket_bits];
    const uint64_t start = offset - MR_MIN(offset, (uint64_t)WINDOW_MARGIN);
    const size_t length = MR_MIN(offset + size + WINDOW_MARGIN, file_size) - start;
    table->window.size = 0;
    MR_TRY(mr_file_read_at(&table->file, start, mr_buffer_reserve(&table->window, length), length,
                           err));
    table->window.size = length;
    table->window_offset = start;
    return MR_OK;
}

/* Lends some bytes of the entries, until the next call. */
MR_HOT_INLINE mr_status view(mr_lookup_table *table, uint64_t offset, size_t size, const char **out,
                             mr_error *err) {
    if (MR_LIKELY(table->entries)) {
        *out = table->entries + offset;
        return MR_OK;
    }
    if (offset < table->window_offset || offset + size > table->window_offset + table->window.size)
        MR_TRY(move_window(table, offset, size, err));
    *out = table->window.data + (offset - table->window_offset);
    return MR_OK;
}

static mr_status search_bucket(mr_lookup_table *table, size_t bucket, mr_bytes key,
                               mr_lookup_cursor *out, mr_error *err) {
    *out = (mr_lookup_cursor){0};
    for (uint64_t end = table->starts[bucket + 1]; end > table->starts[bucket];) {
        const char *bytes;
        trailer sizes;
        MR_TRY(view(table, end - sizeof sizes, sizeof sizes, &bytes, err));
        memcpy(&sizes, bytes, sizeof sizes);
        const uint64_t key_start = end - sizeof sizes - sizes.key_size;
        end = key_start - sizes.values_size;
        if (sizes.key_size != key.size) continue;
        MR_TRY(view(table, key_start, key.size, &bytes, err));
        if (mr_bytes_equal(key, (mr_bytes){bytes, key.size})) {
            *out = (mr_lookup_cursor){end, key_start};
            break;
        }
    }
    return MR_OK;
}

mr_status mr_lookup_find(mr_lookup_table *table, mr_bytes key, mr_lookup_cursor *out,
                         mr_error *err) {
    return search_bucket(table, bucket_of(table, hash_key(key)), key, out, err);
}

static void prefetch_bucket(const mr_lookup_table *table, size_t bucket) {
    const uint64_t start = table->starts[bucket], end = table->starts[bucket + 1];
    if (!table->entries || start == end) return;
    __builtin_prefetch(table->entries + start);
    __builtin_prefetch(table->entries + end - 1);
}

mr_status mr_lookup_find_each(mr_lookup_table *table, const mr_bytes *keys, size_t count,
                              bool *found, mr_error *err) {
    for (size_t first = 0; first < count; first += KEYS_AT_ONCE) {
        const size_t some = MR_MIN(count - first, (size_t)KEYS_AT_ONCE);
        size_t buckets[KEYS_AT_ONCE];
        for (size_t i = 0; i < some; i++) {
            buckets[i] = bucket_of(table, hash_key(keys[first + i]));
            __builtin_prefetch(&table->starts[buckets[i]]);
        }
        for (size_t i = 0; i < some; i++) prefetch_bucket(table, buckets[i]);
        for (size_t i = 0; i < some; i++) {
            mr_lookup_cursor cursor;
            MR_TRY(search_bucket(table, buckets[i], keys[first + i], &cursor, err));
            found[first + i] = mr_lookup_has_value(cursor);
        }
    }
    return MR_OK;
}

mr_status mr_lookup_next(mr_lookup_table *table, mr_lookup_cursor *cursor, mr_bytes *value,
                         mr_error *err) {
    assert(mr_lookup_has_value(*cursor));
    const char *bytes;
    uint32_t coded_size;
    MR_TRY(view(table, cursor->next, sizeof coded_size, &bytes, err));
    memcpy(&coded_size, bytes, sizeof coded_size);
    cursor->next += sizeof coded_size;
    *value = MR_NO_VALUE;
    if (coded_size == 0) return MR_OK;
    MR_TRY(view(table, cursor->next, coded_size - 1, &bytes, err));
    *value = (mr_bytes){bytes, coded_size - 1};
    cursor->next += value->size;
    return MR_OK;
}

void mr_lookup_table_free(mr_lookup_table *table) {
    mr_file_close(&table->file);
    mr_buffer_free(&table->window);
    *table = (mr_lookup_table){0};
}
