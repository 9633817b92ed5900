#include "compat/streaming_paths.h"

#include "base/bytes.h"
#include "base/folder.h"
#include "store/pattern.h"

#include <stdlib.h>

mr_strings mr_split_path_lists(const mr_strings *lists) {
    mr_strings paths = {0};
    for (size_t i = 0; i < lists->count; i++) {
        for (const char *at = lists->items[i]; *(at += strspn(at, ","));) {
            size_t length = (size_t)(mr_pattern_find(at, ",") - at);
            MR_PUSH(paths.items, paths.count, mr_strndup(at, length));
            at += length;
        }
    }
    return paths;
}

mr_status mr_local_path(const char *uri, const char **path, mr_error *err) {
    size_t scheme_length = strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789");
    *path = uri;
    if (strncmp(uri + scheme_length, ":/", 2) != 0) return MR_OK;
    *path += scheme_length + 1;
    if (strncmp(*path, "///", 3) == 0) *path += 2;
    if (mr_bytes_equal((mr_bytes){uri, scheme_length}, mr_str("file")) && (*path)[1] != '/')
        return MR_OK;
    return mr_error_set(err, MR_USAGE, "%s is not a local path; copy or mount it first", uri);
}

char *mr_tidy_path(const char *working_folder, const char *path) {
    char *absolute = mr_path_without_dots(working_folder, path);
    size_t length = working_folder[1] ? strlen(working_folder) : 0; /* The root is empty here. */
    bool inside = strncmp(absolute, working_folder, length) == 0 && absolute[length] == '/';
    char *tidy = mr_strdup(inside ? absolute + length + 1 : *absolute ? absolute : "/");
    free(absolute);
    return tidy;
}
