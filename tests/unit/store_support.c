#include "store_support.h"

#include "base/folder.h"
#include "base/process.h"

#include <inttypes.h>

static const char *root;

void choose_store(int argc, char **argv) {
    root = argc > 1 ? argv[1] : NULL;
}

const mr_store *test_store(void) {
    return root ? mr_store_for(root) : &mr_local_store;
}

char *store_path(const char *name) {
    if (!root) return temp_text("%s/store/%s", temp_folder(), name);
    return temp_text("%s%s/%s", root, strrchr(temp_folder(), '/'), name);
}

/* A store that is only read shows the local file, which is then the one to change. */
static const char *writable_path(const char *path) {
    if (!test_store()->is_read_only) return path;
    return temp_path(path + strlen(store_path("")));
}

void store_remove(const char *path) {
    path = writable_path(path);
    assert_ok(mr_store_for(path)->remove(path, &test_error));
}

void store_put(const char *path, const char *text) {
    path = writable_path(path);
    const mr_store *store = mr_store_for(path);
    uint64_t stamp = mr_random() | 1, pulse = 0;
    mr_draft draft = {.path = path,
                      .local_path = temp_file(temp_text("put-%" PRIx64, stamp), mr_str(text)),
                      .stamp = stamp};
    mr_buffer ticket = {0};
    assert_ok(store->stage(&draft, false, &ticket, &pulse, &test_error));
    draft.ticket = mr_buffer_bytes(&ticket);
    assert_ok(store->commit(&draft, &test_error));
    mr_buffer_free(&ticket);
}

char *store_get(const char *path) {
    mr_entry entry;
    bool exists;
    assert_ok(test_store()->stat(path, &entry, &exists, &test_error));
    if (!exists) return NULL;
    mr_range_request request = {.path = path, .name = path, .likely_end = entry.size};
    mr_head head;
    mr_range *range;
    assert_ok(test_store()->take_snapshot(path, &request.snapshot, &head, NULL, &test_error));
    assert_ok(test_store()->open(&request, &range, &test_error));
    enum { READ_SIZE = 4096 };
    char *text = temp_memory(entry.size + READ_SIZE);
    size_t size = 0;
    for (size_t got = 1; got > 0; size += got)
        assert_ok(range->stream.read(&range->stream, text + size, READ_SIZE, &got, &test_error));
    text[size] = '\0';
    mr_stream_close(&range->stream);
    free(request.snapshot.etag);
    return text;
}

char *store_names(const char *folder, const char *prefix) {
    mr_entries entries;
    assert_ok(test_store()->list(folder, prefix, &entries, &test_error));
    char *names = temp_text("%s", "");
    for (size_t i = 0; i < entries.count; i++)
        names = temp_text("%s%s%s%s", names, i > 0 ? " " : "", entries.items[i].name,
                          entries.items[i].is_folder ? "/" : "");
    mr_entries_free(&entries);
    return names;
}
