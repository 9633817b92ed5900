#include "support.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "format/framed_writer.h"
#include "format/reader.h"
#include "format/snapshot.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

mr_error test_error;

static uint64_t random_state;
static char *folder;
static void **allocations;
static size_t allocation_count;
static struct rlimit usual_open_files;

int test_set_up(void **state) {
    const char *seed = getenv("MILLRACE_SEED"), *parent = getenv("TMPDIR");
    random_state = seed ? strtoull(seed, NULL, 10) : 1;
    print_message("MILLRACE_SEED=%" PRIu64 "\n", random_state);
    folder = temp_text("%s/millrace-test-XXXXXX", parent && *parent ? parent : P_tmpdir);
    return mkdtemp(folder) ? getrlimit(RLIMIT_NOFILE, &usual_open_files) : -1;
}

int test_tear_down(void **state) {
    int result = setrlimit(RLIMIT_NOFILE, &usual_open_files);
    mr_remove_tree(folder);
    while (allocation_count > 0) free(allocations[--allocation_count]);
    free(allocations);
    allocations = NULL;
    return result;
}

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

static void *free_later(void *memory) {
    MR_PUSH(allocations, allocation_count, memory);
    return memory;
}

void *temp_memory(size_t size) {
    return free_later(mr_allocated(malloc(MR_MAX(size, 1))));
}

mr_arena temp_arena(size_t size) {
    return (mr_arena){memset(temp_memory(size), 0xa5, size), size};
}

mr_bytes temp_copy(mr_bytes bytes) {
    if (bytes.data) bytes.data = memcpy(temp_memory(bytes.size), bytes.data, bytes.size);
    return bytes;
}

char *temp_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) mr_out_of_memory();
    return free_later(text);
}

const char *temp_folder(void) {
    return folder;
}

char *temp_path(const char *name) {
    return temp_text("%s/%s", folder, name);
}

char *temp_file(const char *name, mr_bytes content) {
    char *path = temp_path(name);
    int parent_length = (int)(strrchr(path, '/') - path);
    assert_ok(mr_make_folder(temp_text("%.*s", parent_length, path), &test_error));
    mr_file file;
    assert_ok(mr_file_open(&file, path, MR_CREATE, &test_error));
    assert_ok(mr_file_write(&file, content, &test_error));
    assert_ok(mr_file_finish(&file, false, &test_error));
    return path;
}

/* SplitMix64. */
size_t random_below(size_t limit) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % limit;
}

mr_bytes random_bytes(size_t size) {
    char *data = temp_memory(size);
    for (size_t i = 0; i < size; i++) data[i] = (char)random_below(256);
    return (mr_bytes){data, size};
}

mr_bytes random_key(size_t max_size) {
    return random_key_after(0, max_size);
}

mr_bytes random_key_after(size_t shared, size_t max_size) {
    size_t size = shared + random_below(max_size + 1);
    char *data = memset(temp_memory(size), 'a', shared);
    for (size_t i = shared; i < size; i++) data[i] = "\0a\x80\xff"[random_below(4)];
    return (mr_bytes){data, size};
}

void flip_bit(const char *path, size_t offset, size_t bit) {
    mr_file file;
    unsigned char byte;
    assert_ok(mr_file_open(&file, path, O_RDWR, &test_error));
    assert_ok(mr_file_read_at(&file, offset, &byte, 1, &test_error));
    byte ^= (unsigned char)(1 << bit);
    assert_int_equal(pwrite(file.fd, &byte, 1, (off_t)offset), 1);
    mr_file_close(&file);
}

void limit_open_files(size_t limit) {
    struct rlimit lowered = {limit, usual_open_files.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &lowered), 0);
}

static mr_status add_copy(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    records_add((record_list *)sink, temp_copy(key), temp_copy(value));
    return MR_OK;
}

record_list *records_new(void) {
    record_list *list = temp_memory(sizeof *list);
    *list = (record_list){{add_copy}, temp_memory(sizeof(mr_record)), 0};
    return list;
}

void records_add(record_list *list, mr_bytes key, mr_bytes value) {
    size_t size = list->count * sizeof(mr_record);
    if (__builtin_popcountll(list->count) == 1)
        list->items = memcpy(temp_memory(2 * size), list->items, size);
    list->items[list->count++] = (mr_record){key, value};
}

void records_add_random(record_list *list, size_t count, size_t max_key_size) {
    for (size_t i = 0; i < count; i++) {
        mr_bytes key = random_key(max_key_size);
        records_add(list, key, random_below(16) ? random_bytes(random_below(12)) : MR_NO_VALUE);
    }
}

mr_bytes padded_copy(mr_bytes bytes) {
    if (!bytes.data) return bytes;
    char *copy = temp_memory(MR_MAX(bytes.size, (size_t)MR_COPY_PADDING));
    return mr_bytes_between(copy, mr_put_bytes(copy, bytes));
}

void records_put(const record_list *list, mr_sink *sink) {
    for (size_t first = 0, count; first < list->count; first += count) {
        mr_record records[MR_BATCH_SIZE];
        const bool is_padded = sink->put_padded && random_below(2);
        count = 1 + random_below(MR_MIN(list->count - first, (size_t)MR_BATCH_SIZE));
        memcpy(records, list->items + first, count * sizeof *records);
        for (size_t i = 0; i < count && is_padded; i++)
            records[i] = (mr_record){padded_copy(records[i].key), padded_copy(records[i].value)};
        assert_ok(mr_sink_put_batch(sink, (mr_batch){records, count, is_padded}, &test_error));
    }
}

record_list *records_read(mr_iter *iter) {
    record_list *list = records_new();
    assert_ok(mr_iter_drain(iter, &list->sink, &test_error));
    mr_iter_close(iter);
    return list;
}

typedef struct {
    mr_record record;
    size_t position;
} placed_record;

static int compare_placed(const void *left, const void *right) {
    const placed_record *a = left, *b = right;
    int order = mr_bytes_compare(a->record.key, b->record.key);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

void records_sort(record_list *list) {
    placed_record *placed = temp_memory(list->count * sizeof *placed);
    for (size_t i = 0; i < list->count; i++) placed[i] = (placed_record){list->items[i], i};
    qsort(placed, list->count, sizeof *placed, compare_placed);
    for (size_t i = 0; i < list->count; i++) list->items[i] = placed[i].record;
}

bool records_start_with(const record_list *list, const record_list *prefix) {
    if (prefix->count > list->count) return false;
    for (size_t i = 0; i < prefix->count; i++) {
        mr_record a = list->items[i], b = prefix->items[i];
        if (!mr_bytes_equal(a.key, b.key) || !mr_bytes_equal(a.value, b.value) ||
            !a.value.data != !b.value.data)
            return false;
    }
    return true;
}

bool records_equal(const record_list *a, const record_list *b) {
    return a->count == b->count && records_start_with(a, b);
}

static mr_input_file input_at(char *path) {
    mr_input_file input = MR__INPUT_FILE__INIT;
    input.name = path;
    bool is_regular;
    assert_ok(mr_input_take_snapshot(&input, &is_regular, &test_error));
    assert_true(is_regular);
    return input;
}

mr_input_file input_with(mr_bytes content) {
    return input_at(temp_file("input", content));
}

mr_input_file framed_file(const record_list *list, mr_bytes ending) {
    mr_file file;
    assert_ok(mr_file_open(&file, temp_path("framed"), MR_CREATE, &test_error));
    mr_arena memory = temp_arena(256 * MR_KIB);
    mr_writer out = mr_writer_start(&file, mr_arena_take(&memory, 64 * MR_KIB));
    mr_framed_writer writer = mr_framed_writer_start(
        &out, (mr_line_style){.separator = mr_str("\t"), .ending = ending}, &memory);
    for (size_t i = 0; i < list->count; i++)
        assert_ok(
            mr_framed_writer_put(&writer, list->items[i].key, list->items[i].value, &test_error));
    assert_ok(mr_framed_writer_finish(&writer, &test_error));
    assert_ok(mr_writer_finish(&out, &test_error));
    mr_file_close(&file);
    return framed_file_at(temp_path("framed"), writer.text_size, ending);
}

mr_input_file framed_file_at(char *path, uint64_t text_size, mr_bytes ending) {
    mr_input_file input = input_at(path);
    input.from_step = true;
    input.decoded_size = text_size;
    input.shape = temp_memory(sizeof *input.shape);
    mr__shape__init(input.shape);
    input.shape->line_end = mr_to_binary(ending);
    return input;
}

mr_status read_records(const mr_format_spec *format, const mr_input_file *file, uint64_t offset,
                       uint64_t length, record_list *out) {
    mr_reader reader = {.format = *format};
    mr_buffer room = {0};
    mr_chunk chunk, record;
    mr_status status = mr_reader_open(&reader, file, offset, length, &test_error);
    while (status == MR_OK && (status = mr_reader_next(&reader, &chunk, &test_error)) == MR_OK &&
           chunk.bytes.data)
        while (mr_chunk_take(&chunk, format, &room, &record)) {
            mr_record pair = record.pair.key.data ? record.pair : (mr_record){.key = record.bytes};
            assert_ok(out->sink.put(&out->sink, pair.key, pair.value, &test_error));
        }
    mr_buffer_free(&room);
    mr_reader_free(&reader);
    return status;
}
