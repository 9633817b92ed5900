#include "store/store.h"

#include "base/hash.h"
#include "base/memory.h"
#include "store/s3/store.h"
#include "store/web/store.h"

#include <inttypes.h>
#include <stdlib.h>

static const mr_store *const REMOTE_STORES[] = {&mr_s3_store, &mr_web_store};

static bool has_scheme(const char *path, const char *scheme) {
    return scheme && *path == *scheme && strncmp(path, scheme, strlen(scheme)) == 0;
}

const mr_store *mr_store_for(const char *path) {
    for (size_t i = 0; i < MR_COUNT(REMOTE_STORES); i++) {
        const mr_store *store = REMOTE_STORES[i];
        if (has_scheme(path, store->scheme) || has_scheme(path, store->other_scheme)) return store;
    }
    return &mr_local_store;
}

mr_bytes mr_path_without_query(const char *path) {
    const char *ends = mr_store_for(path)->name_ends;
    return (mr_bytes){path, ends ? strcspn(path, ends) : strlen(path)};
}

static const char HIDDEN_QUERY[] = "?hidden-query-";

bool mr_path_hides_query(const char *path) {
    return has_scheme(path + mr_path_without_query(path).size, HIDDEN_QUERY);
}

char *mr_path_shown(const char *path) {
    const size_t size = mr_path_without_query(path).size;
    if (!path[size] || mr_path_hides_query(path)) return mr_strdup(path);
    return mr_sprintf("%.*s%s%016" PRIx64, (int)size, path, HIDDEN_QUERY,
                      mr_hash_text(0, path + size));
}

char *mr_store_folder(const char *folder) {
    const mr_store *store = mr_store_for(folder);
    size_t length = strlen(folder);
    while (!store->is_local && length > strlen(store->scheme) && folder[length - 1] == '/')
        length--;
    return mr_strndup(folder, length);
}

char *mr_store_state_name(const char *folder) {
    const mr_store *store = mr_store_for(folder);
    assert(!store->is_local);
    char *url = mr_store_folder(folder);
    const char *host = url + strlen(store->scheme);
    char *name = mr_sprintf("%.*s-%.*s-%016" PRIx64, (int)strcspn(url, ":"), url,
                            (int)strcspn(host, "/"), host, mr_hash(0, mr_str(url)));
    free(url);
    return name;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const mr_entry *)left)->name, ((const mr_entry *)right)->name);
}

void mr_entries_sort(mr_entries *entries) {
    if (entries->count > 0)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_names);
}

const mr_entry *mr_entries_get(const mr_entries *entries, const char *name) {
    if (entries->count == 0) return NULL;
    return bsearch(&(mr_entry){.name = (char *)name}, entries->items, entries->count,
                   sizeof *entries->items, compare_names);
}

void mr_entries_free(mr_entries *entries) {
    for (size_t i = 0; i < entries->count; i++) free(entries->items[i].name);
    free(entries->items);
    *entries = (mr_entries){0};
}
