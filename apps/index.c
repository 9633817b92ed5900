/* index: for each word, how many files hold it and which, in byte order. */
#include <millrace.h>

#include <stdlib.h>

enum { BATCH = 256, COUNT_ROOM = 24 };

static int map(mr_task *task, mr_bytes text) {
    mr_bytes path = mr_str(mr_input_path(task)), words[BATCH];
    for (size_t count; (count = mr_split_words(task, &text, words, BATCH)) > 0;)
        mr_emit_each(task, words, count, path);
    return 0;
}

/* One word's paths, each followed by a NUL, after room for their count. */
typedef struct {
    char *data;
    size_t size, capacity, count, last_size;
    bool in_order;
} path_list;

static path_list word_paths; /* Its memory serves every word of a task. */

/* memcmp would stall on bytes that were written a moment ago. */
static int compare(mr_bytes a, mr_bytes b) {
    size_t shared = a.size < b.size ? a.size : b.size, at = 0;
    while (at + 8 < shared && memcmp(a.data + at, b.data + at, 8) == 0) at += 8;
    while (at < shared && a.data[at] == b.data[at]) at++;
    if (at < shared) return (unsigned char)a.data[at] - (unsigned char)b.data[at];
    return (a.size > b.size) - (a.size < b.size);
}

static bool append(path_list *list, mr_bytes path) {
    if (list->count > 0) {
        mr_bytes last = {list->data + list->size - list->last_size - 1, list->last_size};
        int order = compare(last, path);
        if (order == 0) return true;
        if (order > 0) list->in_order = false;
    }
    if (list->size + path.size >= list->capacity) {
        char *larger = realloc(list->data, 2 * (list->size + path.size));
        if (!larger) return false;
        list->data = larger;
        list->capacity = 2 * (list->size + path.size);
    }
    memcpy(list->data + list->size, path.data, path.size);
    list->size += path.size;
    list->data[list->size++] = '\0';
    list->last_size = path.size;
    list->count++;
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Paths arrive in input order, so this is needed only if the inputs were given in another. */
static bool sort_paths(path_list *list) {
    path_list unsorted = *list;
    const char **paths = malloc(unsorted.count * sizeof *paths);
    if (!paths) return false;
    for (size_t i = 0, at = COUNT_ROOM; i < unsorted.count; at += strlen(paths[i++]) + 1)
        paths[i] = unsorted.data + at;
    qsort(paths, unsorted.count, sizeof *paths, compare_paths);
    *list = (path_list){.size = COUNT_ROOM};
    bool fits = true;
    for (size_t i = 0; i < unsorted.count && fits; i++) fits = append(list, mr_str(paths[i]));
    free(paths);
    free(unsorted.data);
    return fits;
}

static int reduce(mr_task *task, mr_bytes word, mr_values *values) {
    path_list *list = &word_paths;
    *list = (path_list){list->data, COUNT_ROOM, list->capacity, .in_order = true};
    for (mr_bytes path; mr_values_next(values, &path);)
        if (!append(list, path)) return mr_fail(task, "out of memory");
    if (list->count == 0) return 0;
    if (!list->in_order && !sort_paths(list)) return mr_fail(task, "out of memory");

    char *start = list->data + COUNT_ROOM, *end = list->data + list->size - 1;
    for (char *at = start; (at += strlen(at)) < end;) *at++ = ',';
    *--start = ' ';
    for (size_t rest = list->count; rest > 0; rest /= 10) *--start = (char)('0' + rest % 10);
    return mr_emit(task, word, (mr_bytes){start, (size_t)(end - start)});
}

static int teardown(mr_task *task) {
    free(word_paths.data);
    word_paths = (path_list){0};
    return 0;
}

MR_APP(.name = "index", .input = MR_INPUT_CHUNKS, .flags = MR_IGNORES_REPEATS, .params = "",
       .revision = 1, .map = map, .reduce = reduce, .teardown = teardown);
