#include "plan/listing.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/content.h"
#include "format/folder_names.h"
#include "format/snapshot.h"
#include "format/sniff.h"
#include "plan/result_inputs.h"

#include <stdlib.h>

/* If a store's listing does not give a file's head, that takes a request, so only a few get one. */
enum { MAX_FETCHED_HEADS = 8 };
enum { MAX_NAMED_LEFT_OUT = 10 };

typedef struct {
    mr_inputs *inputs;
    const char *output_folder;
    bool is_literal; /* No argument is a glob. */
    size_t fetched_heads;
} lister;

static mr_status fetch_head(mr_input_file *file, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(file, 0, 0, &stored, err));
    mr_head head = {0};
    mr_status status = stored->read(stored, head.data, sizeof head.data, &head.size, err);
    if (status == MR_OK) mr_input_sniff(file, (mr_bytes){head.data, head.size});
    mr_stream_close(stored);
    return status;
}

static mr_status add_file(void *context, const char *path, const mr_snapshot *snapshot,
                          const mr_head *head, mr_error *err) {
    lister *list = context;
    mr_inputs *inputs = list->inputs;
    MR_PUSH(inputs->files, inputs->count, (mr_input_file)MR__INPUT_FILE__INIT);
    mr_input_file *file = &inputs->files[inputs->count - 1];
    file->name = mr_path_shown(path);
    if (strcmp(file->name, path) != 0) file->url = mr_strdup(path);
    char *named = mr_strndup(path, mr_path_without_query(path).size);
    file->codec = (mr_codec)mr_compression_by_suffix(named);
    free(named);
    if (!snapshot) {
        MR_PUSH(inputs->streams, inputs->stream_count, inputs->count - 1);
        return MR_OK;
    }
    mr_input_set_snapshot(file, snapshot, head);
    if (head->is_known || file->codec || list->fetched_heads == MAX_FETCHED_HEADS) return MR_OK;
    list->fetched_heads++;
    return fetch_head(file, err);
}

static void note_left_out(void *context, const char *path) {
    mr_left_out *left_out = &((lister *)context)->inputs->left_out;
    if (left_out->count++ < MAX_NAMED_LEFT_OUT)
        MR_PUSH(left_out->first.items, left_out->first.count, mr_strdup(path));
}

static mr_status add_argument(lister *list, const char *argument, mr_error *err) {
    if (!list->is_literal && strcmp(argument, "-") == 0)
        return add_file(list, argument, NULL, NULL, err);
    mr_input_search search = {.argument = argument,
                              .is_literal = list->is_literal,
                              .output_folder = list->output_folder,
                              .found = add_file,
                              .left_out = note_left_out,
                              .context = list};
    const size_t first = list->inputs->count, streams = list->inputs->stream_count;
    MR_TRY(mr_store_for(argument)->find_inputs(&search, err));
    if (list->is_literal || list->inputs->stream_count > streams) return MR_OK;
    mr_inputs_find_named_folders(list->inputs, first, argument);
    return mr_inputs_recognize_results(list->inputs, first, argument, list->output_folder, err);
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

/* Tells the local store of the next lines of a list, and the first other that would gain by it.
 * Returns that other, or NULL. */
static const mr_store *look_ahead(mr_bytes rest) {
    mr_strings lines = {0};
    const mr_store *store = NULL;
    while (rest.size > 0 && lines.count < MR_LOOK_AHEAD) {
        const mr_bytes line = mr_take_line(&rest);
        char *entry = mr_strndup(line.data, line.size);
        MR_PUSH(lines.items, lines.count, entry);
        const mr_store *own = mr_store_for(entry);
        if (!store && !own->is_local && own->look_ahead) store = own;
    }
    mr_local_store.look_ahead(lines.items, lines.count);
    if (store) store->look_ahead(lines.items, lines.count);
    mr_strings_free(lines.items, lines.count);
    return store;
}

static mr_status add_listed(lister *list, const char *path, mr_error *err) {
    if (!mr_store_for(path)->is_local)
        return mr_error_set(err, MR_FAILED, "an @LIST must be a local file; download it first");
    mr_buffer content = {0};
    mr_status status = read_list(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &content, err);
    mr_bytes rest = content.data ? mr_without_bom(mr_buffer_bytes(&content)) : mr_str("");
    if (status == MR_OK && memchr(rest.data, '\0', rest.size))
        status = mr_error_set(err, MR_FAILED,
                              "%s holds NUL bytes, as UTF-16 does; save it as UTF-8, with one "
                              "input a line",
                              path);
    const mr_store *told = NULL;
    for (size_t number = 1; status == MR_OK && rest.size > 0; number++) {
        const mr_store *store = number % MR_LOOK_AHEAD == 1 ? look_ahead(rest) : NULL;
        if (store) told = store;
        mr_bytes line = mr_take_line(&rest);
        char *entry = mr_strndup(line.data, line.size);
        if (entry[strspn(entry, " \t")] && add_argument(list, entry, err) != MR_OK)
            status = mr_wrap(err, "%s:%zu", path, number);
        free(entry);
    }
    if (told) told->look_ahead(NULL, 0);
    mr_buffer_free(&content);
    return status;
}

static mr_status add_arguments(lister *list, char *const *arguments, size_t count, mr_error *err) {
    mr_inputs *inputs = list->inputs;
    mr_status status = MR_OK;
    for (size_t i = 0; i < count && status == MR_OK; i++) {
        if (i % MR_LOOK_AHEAD == 0)
            mr_local_store.look_ahead(arguments + i, MR_MIN(count - i, (size_t)MR_LOOK_AHEAD));
        size_t first = inputs->count;
        const bool is_list = !list->is_literal && *arguments[i] == '@' && !mr_exists(arguments[i]);
        status = is_list ? add_listed(list, arguments[i] + 1, err)
                         : add_argument(list, arguments[i], err);
        while (!list->is_literal && first < inputs->count)
            inputs->files[first++].input = (uint32_t)i;
    }
    mr_local_store.look_ahead(NULL, 0);
    return status;
}

mr_status mr_inputs_list(char *const *arguments, size_t count, const char *output_folder,
                         mr_inputs *out, mr_error *err) {
    *out = (mr_inputs){0};
    lister list = {.inputs = out, .output_folder = output_folder};
    MR_TRY(add_arguments(&list, arguments, count, err));
    mr_inputs_type_named_folders(out);
    if (mr_inputs_movable_size(out) > 0) mr_trim_heap(); /* A large folder's names leave a hole. */
    return MR_OK;
}

mr_status mr_inputs_list_paths(char *const *paths, size_t count, mr_inputs *out, mr_error *err) {
    *out = (mr_inputs){0};
    lister list = {.inputs = out, .is_literal = true};
    return add_arguments(&list, paths, count, err);
}
