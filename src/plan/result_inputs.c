#include "plan/result_inputs.h"

#include "base/folder.h"
#include "format/folder_names.h"
#include "output/part_name.h"
#include "output/stored_shape.h"
#include "store/pattern.h"

#include <stdlib.h>

static size_t depth_of(const char *path) {
    size_t depth = 0;
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/")) depth++;
    return depth;
}

/* The start of a path, up to and with its last slash. */
static mr_bytes folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (mr_bytes){path, slash ? (size_t)(slash + 1 - path) : 0};
}

static bool is_part_in(const mr_input_file *file, mr_bytes folder) {
    return mr_bytes_equal(folder_of(file->name), folder) &&
           mr_is_part_name(file->name + folder.size);
}

static bool is_under(const mr_input_file *file, mr_bytes folder) {
    return mr_bytes_start_with(mr_str(file->name), folder);
}

/* What is known of the files that one argument stands for. */
typedef struct {
    mr_input_file *files;
    size_t count, argument_depth;
    bool *is_dropped;
    const char *argument, *output;
} listing;

/* Both are as folder_of gives them, and `folder` is not empty. */
static mr_bytes parent_of(mr_bytes folder) {
    const char *slash = memrchr(folder.data, '/', folder.size - 1);
    return (mr_bytes){folder.data, slash ? (size_t)(slash + 1 - folder.data) : 0};
}

/* The parent of a folder that is NAME=VALUE; else no value. */
static mr_bytes above_partition(mr_bytes folder) {
    if (folder.size == 0) return MR_NO_VALUE;
    const mr_bytes above = parent_of(folder);
    return mr_is_named_folder(mr_bytes_after(folder, above.size)) ? above : MR_NO_VALUE;
}

/* A result's folder, as folder_of gives it. */
typedef struct {
    mr_bytes folder;
    bool is_partitioned;
    mr_shape *shape; /* NULL if the folder is no result. */
} result;

static bool is_main_part(const mr_input_file *file, const result *found) {
    mr_bytes folder = folder_of(file->name);
    if (!mr_is_part_name(file->name + folder.size)) return false;
    while (found->is_partitioned && folder.size > found->folder.size)
        folder = above_partition(folder);
    return folder.data && folder.size == found->folder.size;
}

/* A folder's files lie together in the listing, around the first of its parts. */
static void take_result(listing *self, size_t part, const result *found, bool drops_others) {
    size_t start = part;
    while (start > 0 && is_under(&self->files[start - 1], found->folder)) start--;
    for (size_t i = start; i < self->count && is_under(&self->files[i], found->folder); i++) {
        mr_input_file *file = &self->files[i];
        if (!is_main_part(file, found)) {
            if (drops_others) self->is_dropped[i] = true;
        } else if (!file->text_shape) {
            file->text_shape = mr_message_copy(found->shape);
            /* Parts in Parquet leave their partition's columns to its folders. */
            if (!mr_has_suffix(file->name, ".parquet"))
                file->own_folders = (uint32_t)(strlen(file->name) - found->folder.size);
        }
    }
}

/* Resolves the links in as much of a local path or pattern as exists. The caller frees it. */
static char *resolve(const char *path) {
    if (!mr_store_for(path)->is_local) return mr_strdup(path);
    char *known = mr_strdup(path), *real;
    while (!(real = realpath(*known ? known : ".", NULL)) && *known) {
        char *slash = strrchr(known, '/');
        known[slash ? slash - known + (slash == known && slash[1]) : 0] = '\0';
    }
    const char *rest = path + strlen(known);
    char *whole = mr_path_without_dots(real ? real : "/", rest + strspn(rest, "/"));
    free(real);
    free(known);
    return whole;
}

/* Whether an INPUT would stand for the parts of a result in this folder. */
static bool takes_in(const char *argument, const char *folder) {
    mr_strings patterns = {0};
    mr_pattern_alternatives(argument, &patterns);
    char *real = resolve(folder), *path = mr_path_join(real, "part-00000");
    bool is_taken = false;
    for (size_t i = 0; i < patterns.count; i++) {
        char *pattern = resolve(patterns.items[i]);
        is_taken |= mr_path_is_under(path, pattern) || mr_pattern_covers(pattern, path);
        free(pattern);
    }
    free(path);
    free(real);
    mr_strings_free(patterns.items, patterns.count);
    return is_taken;
}

/* Whoever keeps results beside the data means the data, and would count it twice. */
static mr_status check_is_wanted(const listing *self, const char *folder, mr_error *err) {
    if (!self->output || !takes_in(self->argument, self->output)) return MR_OK;
    char *named = resolve(self->argument), *found = resolve(folder), *own = resolve(self->output);
    /* The publisher refuses this job's own parts, and says why. */
    const bool is_named = strcmp(named, found) == 0 || strcmp(own, found) == 0;
    free(own);
    free(found);
    free(named);
    if (is_named) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "the input %s holds another job's result, %s, as well as this job's; name "
                        "the inputs one by one, or keep results outside it",
                        self->argument, folder);
}

/* The caller frees it. */
static char *path_of(mr_bytes folder) {
    return folder.size > 0 ? mr_strndup(folder.data, MR_MAX(folder.size - 1, 1)) : mr_strdup(".");
}

/* Looks in the part's own folder, and then above it for as long as that may be a partition's. */
static mr_status find_result(const char *part, result *out, mr_error *err) {
    *out = (result){.folder = folder_of(part)};
    for (;; out->is_partitioned = true) {
        char *folder = path_of(out->folder);
        const mr_status status =
            out->is_partitioned
                ? mr_stored_shape_find_partitioned(folder, &out->shape, err)
                : mr_stored_shape_find(folder, part + out->folder.size, &out->shape, err);
        free(folder);
        if (status != MR_OK || out->shape) return status;
        out->folder = above_partition(out->folder);
        if (!out->folder.data) return MR_OK;
    }
}

/* An empty result of even parts or partitions has no part of its own, so only a named output's can
 * lead to it. */
static mr_status find_empty_result(const char *part, result *out, mr_error *err) {
    *out = (result){.folder = parent_of(folder_of(part)), .is_partitioned = true};
    char *folder = path_of(out->folder);
    const mr_status status = mr_stored_shape_find_partitioned(folder, &out->shape, err);
    free(folder);
    return status;
}

static mr_status examine_folder(listing *self, size_t part, mr_error *err) {
    const char *name = self->files[part].name;
    result found;
    MR_TRY(find_result(name, &found, err));
    if (!found.shape && depth_of(name) >= self->argument_depth + 2)
        MR_TRY(find_empty_result(name, &found, err));
    if (!found.shape) return MR_OK;
    char *folder = path_of(found.folder),
         *spelled = mr_strndup(found.folder.data, found.folder.size);
    const mr_status status = check_is_wanted(self, folder, err);
    take_result(self, part, &found, self->argument_depth <= depth_of(spelled));
    mr_message_free(found.shape);
    free(spelled);
    free(folder);
    return status;
}

static mr_status examine_folders(listing *self, mr_error *err) {
    mr_bytes examined = MR_NO_VALUE;
    for (size_t i = 0; i < self->count; i++) {
        const mr_bytes folder = folder_of(self->files[i].name);
        if (self->is_dropped[i] || self->files[i].text_shape ||
            !is_part_in(&self->files[i], folder) ||
            (examined.data && mr_bytes_equal(folder, examined)))
            continue;
        examined = folder;
        MR_TRY(examine_folder(self, i, err));
    }
    return MR_OK;
}

mr_status mr_inputs_recognize_results(mr_inputs *inputs, size_t first, const char *argument,
                                      const char *output, mr_error *err) {
    if (first == inputs->count) return MR_OK;
    listing self = {.files = inputs->files + first,
                    .count = inputs->count - first,
                    .argument = argument,
                    .output = output,
                    .argument_depth = depth_of(argument),
                    .is_dropped = mr_alloc(inputs->count - first, sizeof(bool))};
    mr_status status = examine_folders(&self, err);
    inputs->count = first;
    for (size_t i = 0; i < self.count; i++) {
        if (self.is_dropped[i])
            mr_input_clear(&self.files[i]);
        else
            inputs->files[inputs->count++] = self.files[i];
    }
    free(self.is_dropped);
    return status;
}
