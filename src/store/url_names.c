#include "store/url_names.h"

#include "base/folder.h"
#include "base/hash.h"

bool mr_url_may_hold(const char *folder, const char *url) {
    return mr_path_is_under(url, folder);
}

uint64_t mr_url_file_key(const char *url, const mr_snapshot *known) {
    return mr_hash_text(0, url);
}

bool mr_url_is_same_file(const char *url, const char *other) {
    return strcmp(url, other) == 0;
}
