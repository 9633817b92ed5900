#include "compat/streaming_inputs.h"

#include "base/ancestry.h"
#include "base/folder.h"
#include "compat/streaming_paths.h"
#include "store/pattern.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    const char *working_folder, *output;
    bool recursive;
    bool skips_empty_files; /* Where lines make the tasks, these make none. */
    mr_strings *files;
} lister;

static bool is_hidden(const char *name) {
    return *name == '.' || *name == '_';
}

static mr_status add_path(const lister *list, const char *path, const mr_ancestry *above,
                          mr_error *err);

static mr_status add_file(const lister *list, const char *path, const struct stat *info,
                          mr_error *err) {
    /* Hadoop would decompress these, so reading their bytes would quietly give another result. */
    static const char *const unreadable[] = {".deflate", ".snappy", ".lz4"};
    for (size_t i = 0; i < MR_COUNT(unreadable); i++)
        if (mr_has_suffix(path, unreadable[i]))
            return mr_error_set(err, MR_BAD_INPUT,
                                "cannot decompress %s; convert it with `hadoop fs -text`", path);
    if (!list->skips_empty_files || !S_ISREG(info->st_mode) || info->st_size > 0)
        MR_PUSH(list->files->items, list->files->count, mr_strdup(path));
    return MR_OK;
}

static mr_status add_folder(const lister *list, const char *path, const mr_ancestry *here,
                            mr_error *err) {
    char **names;
    size_t count;
    mr_status status = mr_list_folder(path, &names, &count, err);
    for (size_t i = 0; i < count && status == MR_OK; i++) {
        if (is_hidden(names[i])) continue;
        char *child = mr_path_join(path, names[i]),
             *tidy = mr_tidy_path(list->working_folder, child);
        status = add_path(list, tidy, here, err);
        free(tidy);
        free(child);
    }
    mr_strings_free(names, count);
    return status;
}

static mr_status add_path(const lister *list, const char *path, const mr_ancestry *above,
                          mr_error *err) {
    struct stat info;
    if (strcmp(path, list->output) == 0) return MR_OK;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read the input %s", path);
    if (!S_ISDIR(info.st_mode)) return add_file(list, path, &info, err);
    if (mr_ancestry_holds(above, &info)) return MR_OK;
    if (above && !list->recursive)
        return mr_error_set(err, MR_FAILED,
                            "the input holds the folder %s; to read it too, give -D %s=true", path,
                            MR_RECURSIVE);
    return add_folder(list, path, &(mr_ancestry){&info, above}, err);
}

/* In byte order. Alternatives in braces may match a path twice. */
static mr_status expand(const lister *list, const char *pattern, mr_strings *matches,
                        mr_error *err) {
    mr_strings choices = {0};
    mr_pattern_alternatives(pattern, &choices);
    mr_status status = MR_OK;
    for (size_t i = 0; i < choices.count && status == MR_OK; i++)
        status = mr_pattern_expand(choices.items[i], matches, err);
    mr_strings_free(choices.items, choices.count);
    if (matches->count == 0 && mr_exists(pattern))
        MR_PUSH(matches->items, matches->count, mr_strdup(pattern));
    for (size_t i = 0; i < matches->count; i++) {
        char *tidy = mr_tidy_path(list->working_folder, matches->items[i]);
        free(matches->items[i]);
        matches->items[i] = tidy;
    }
    mr_strings_sort(matches);
    return status;
}

static mr_status add_matches(const lister *list, const char *uri, mr_error *err) {
    const char *pattern;
    MR_TRY(mr_local_path(uri, &pattern, err));
    mr_strings matches = {0};
    mr_status status = expand(list, pattern, &matches, err);
    const char *last = NULL;
    for (size_t i = 0; i < matches.count && status == MR_OK; i++) {
        const char *path = matches.items[i];
        if (is_hidden(basename(path)) || (last && strcmp(path, last) == 0)) continue;
        status = add_path(list, path, NULL, err);
        last = path;
    }
    if (status == MR_OK && !last)
        status = mr_error_set(err, MR_FAILED, "no file matches the input %s%s", uri,
                              matches.count ? ", as names that start with _ or . are skipped" : "");
    mr_strings_free(matches.items, matches.count);
    return status;
}

mr_status mr_streaming_list_inputs(const mr_streaming_options *options, const char *working_folder,
                                   mr_settings *settings, mr_error *err) {
    lister list = {working_folder, settings->output,
                   mr_property_flag(&options->properties, MR_RECURSIVE, false),
                   settings->dialect.lines_per_split > 0, &settings->steps->inputs};
    mr_strings uris = mr_split_path_lists(&options->inputs);
    mr_status status = MR_OK;
    for (size_t i = 0; i < uris.count && status == MR_OK; i++)
        status = add_matches(&list, uris.items[i], err);
    mr_strings_free(uris.items, uris.count);
    return status;
}
