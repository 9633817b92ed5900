#include "store/hidden_names.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>

static const char *const OWN_MARKERS[] = {"_SUCCESS", ".millrace", "_millrace-*", "_report.html",
                                          "_trace.json"};

/* Those of Hadoop, Spark, Databricks, Parquet's writers and macOS. */
static const char *const MARKERS[] = {
    "_temporary", ".*.crc",           "_started_*", "_committed_*",
    "_metadata",  "_common_metadata", ".DS_Store",  "._*",
};

bool mr_is_own_marker(const char *name) {
    for (size_t i = 0; i < MR_COUNT(OWN_MARKERS); i++)
        if (fnmatch(OWN_MARKERS[i], name, 0) == 0) return true;
    return false;
}

mr_name_kind mr_name_kind_of(mr_bytes name, bool is_folder) {
    if (name.size == 0 || (*name.data != '.' && *name.data != '_')) return MR_NAME_VISIBLE;
    if (*name.data == '_' && is_folder && memchr(name.data, '=', name.size)) return MR_NAME_VISIBLE;
    char *text = mr_strndup(name.data, name.size);
    mr_name_kind kind = mr_is_own_marker(text) ? MR_NAME_MARKER : MR_NAME_HIDDEN;
    for (size_t i = 0; i < MR_COUNT(MARKERS); i++)
        if (fnmatch(MARKERS[i], text, 0) == 0) kind = MR_NAME_MARKER;
    free(text);
    return kind;
}
