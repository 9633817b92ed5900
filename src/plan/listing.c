#include "plan/listing.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/content.h"
#include "format/pin.h"
#include "format/sniff.h"
#include "plan/s3_listing.h"
#include "store/pattern.h"

#include <malloc.h>
#include <search.h>
#include <stdlib.h>

/* Sniffing an object takes a request, so only the first few are sniffed. */
enum { MAX_SNIFFED_OBJECTS = 8, SNIFF_SIZE = MR_KIB };

typedef struct {
    dev_t device;
    ino_t inode;
} folder_id;

typedef struct {
    mr_inputs *inputs;
    const char *output_folder;
    folder_id output;
    unsigned sniffed_objects;
    void *entered; /* A tsearch tree of the folders under one argument, which breaks link loops. */
} lister;

static int compare_folders(const void *left, const void *right) {
    const folder_id *a = left, *b = right;
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static bool is_output(const lister *list, const struct stat *info) {
    return info->st_dev == list->output.device && info->st_ino == list->output.inode;
}

static bool enter_once(lister *list, const struct stat *info) {
    folder_id *id = MR_NEW(folder_id);
    *id = (folder_id){info->st_dev, info->st_ino};
    folder_id **found = mr_allocated(tsearch(id, &list->entered, compare_folders));
    if (*found == id) return true;
    free(id);
    return false;
}

static mr_input_file *new_file(mr_inputs *inputs, const char *path) {
    mr_input_file file = MR__INPUT_FILE__INIT;
    file.name = mr_strdup(path);
    file.codec = (mr_codec)mr_compression_by_suffix(path);
    MR_PUSH(inputs->files, inputs->count, file);
    return &inputs->files[inputs->count - 1];
}

static mr_status add_file(lister *list, const char *path, bool regular, mr_error *err) {
    mr_inputs *inputs = list->inputs;
    mr_input_file *file = new_file(inputs, path);
    bool pinned = false;
    if (regular) MR_TRY(mr_input_pin(file, &pinned, err));
    if (!pinned) MR_PUSH(inputs->streams, inputs->stream_count, inputs->count - 1);
    return MR_OK;
}

static mr_status add_path(lister *list, const char *path, bool in_folder, mr_error *err);

static mr_status add_folder(lister *list, const char *path, mr_error *err) {
    char **names;
    size_t count;
    mr_status status = mr_list_folder(path, &names, &count, err);
    for (size_t i = 0; i < count && status == MR_OK; i++) {
        if (*names[i] == '.' || *names[i] == '_') continue;
        char *child = mr_path_join(path, names[i]);
        status = add_path(list, child, true, err);
        free(child);
    }
    mr_strings_free(names, count);
    return status;
}

static mr_status add_path(lister *list, const char *path, bool in_folder, mr_error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read the input \"%s\"", path);
    if (S_ISDIR(info.st_mode))
        return is_output(list, &info) || !enter_once(list, &info) ? MR_OK
                                                                  : add_folder(list, path, err);
    if (in_folder && !S_ISREG(info.st_mode)) {
        mr_log("skipping %s, which is not a regular file; name it as an input to read it", path);
        return MR_OK;
    }
    return add_file(list, path, S_ISREG(info.st_mode), err);
}

static mr_status add_top_path(lister *list, const char *path, mr_error *err) {
    mr_status status = add_path(list, path, false, err);
    tdestroy(list->entered, free);
    list->entered = NULL;
    return status;
}

static mr_status add_matches(lister *list, const char *pattern, mr_error *err) {
    mr_strings matches = {0};
    mr_status status = mr_pattern_expand(pattern, &matches, err);
    if (status == MR_OK && matches.count == 0)
        status = mr_error_set(err, MR_FAILED, "no file matches the input %s", pattern);
    for (size_t i = 0; i < matches.count && status == MR_OK; i++)
        status = add_top_path(list, matches.items[i], err);
    mr_strings_free(matches.items, matches.count);
    return status;
}

static mr_status sniff_object(mr_input_file *file, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(file, 0, 0, &stored, err));
    char head[SNIFF_SIZE];
    size_t size = 0;
    mr_status status = stored->read(stored, head, sizeof head, &size, err);
    if (status == MR_OK) mr_input_sniff(file, (mr_bytes){head, size});
    mr_stream_close(stored);
    return status;
}

static mr_status add_objects(lister *list, const char *argument, mr_error *err) {
    mr_s3_objects objects = {0};
    mr_status status = mr_s3_find_inputs(argument, list->output_folder, &objects, err);
    for (size_t i = 0; i < objects.count && status == MR_OK; i++) {
        mr_input_file *file = new_file(list->inputs, objects.items[i].url);
        file->etag = mr_strdup(objects.items[i].etag);
        file->size = objects.items[i].size;
        mr_s3_object_free(&objects.items[i]);
        if (!file->codec && list->sniffed_objects++ < MAX_SNIFFED_OBJECTS)
            status = sniff_object(file, err);
    }
    mr_s3_objects_free(&objects);
    return status;
}

static mr_status add_argument(lister *list, const char *argument, mr_error *err) {
    if (mr_is_s3(argument)) return add_objects(list, argument, err);
    if (strcmp(argument, "-") == 0) return add_file(list, argument, false, err);
    if (strpbrk(argument, "*?[{") && !mr_exists(argument)) return add_matches(list, argument, err);
    size_t before = list->inputs->count;
    MR_TRY(add_top_path(list, argument, err));
    struct stat info;
    if (list->inputs->count == before && stat(argument, &info) == 0 && is_output(list, &info))
        return mr_error_set(err, MR_FAILED, "the input %s is the output folder; choose another -o",
                            argument);
    return MR_OK;
}

/* A chain lists its inputs more than once, and a pipe gives its text to a process only once. */
static mr_status read_list(const char *path, mr_buffer *out, mr_error *err) {
    typedef struct {
        char *path;
        mr_buffer text;
    } piped_list;
    static piped_list *piped;
    static size_t piped_count;
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode)) return mr_read_file(path, out, err);
    size_t i = 0;
    while (i < piped_count && strcmp(piped[i].path, path) != 0) i++;
    if (i == piped_count) {
        MR_PUSH(piped, piped_count, (piped_list){mr_strdup(path)});
        MR_TRY(mr_read_file(path, &piped[i].text, err));
    }
    mr_buffer_append(out, mr_buffer_bytes(&piped[i].text));
    return MR_OK;
}

static mr_status add_listed(lister *list, const char *path, mr_error *err) {
    mr_buffer content = {0};
    mr_status status = read_list(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &content, err);
    mr_bytes rest = mr_without_bom(mr_buffer_bytes(&content));
    if (status == MR_OK && memchr(rest.data, '\0', rest.size))
        status = mr_error_set(err, MR_FAILED,
                              "%s holds NUL bytes, as UTF-16 does; save it as UTF-8, with one "
                              "input a line",
                              path);
    for (size_t number = 1; status == MR_OK && rest.size > 0; number++) {
        mr_bytes line = mr_take_line(&rest);
        char *entry = mr_strndup(line.data, line.size);
        if (entry[strspn(entry, " \t")] && add_argument(list, entry, err) != MR_OK)
            status = mr_wrap(err, "%s:%zu", path, number);
        free(entry);
    }
    mr_buffer_free(&content);
    return status;
}

mr_status mr_inputs_list(char *const *arguments, size_t count, const char *output_folder,
                         mr_inputs *out, mr_error *err) {
    *out = (mr_inputs){0};
    lister list = {out, output_folder};
    struct stat info;
    if (output_folder && stat(output_folder, &info) == 0)
        list.output = (folder_id){info.st_dev, info.st_ino};
    for (size_t i = 0; i < count; i++) {
        size_t first = out->count;
        bool is_list = *arguments[i] == '@' && !mr_exists(arguments[i]);
        MR_TRY(is_list ? add_listed(&list, arguments[i] + 1, err)
                       : add_argument(&list, arguments[i], err));
        while (first < out->count) out->files[first++].input = (uint32_t)i;
    }
    if (mr_inputs_parkable(out) > 0) malloc_trim(0); /* A large folder's names leave a hole. */
    return MR_OK;
}

mr_status mr_inputs_list_paths(char *const *paths, size_t count, mr_inputs *out, mr_error *err) {
    *out = (mr_inputs){0};
    for (size_t i = 0; i < count; i++)
        MR_TRY(add_top_path(&(lister){.inputs = out}, paths[i], err));
    return MR_OK;
}
