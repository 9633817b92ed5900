/* index: for each word, how many files hold it and which, in byte order. */
#include <millrace.h>

#include "buffer.h"

enum { BATCH = 256, COUNT_ROOM = 24 };

static int map(mr_task *task, mr_bytes text) {
    mr_bytes path = mr_str(mr_input_path(task)), words[BATCH];
    for (size_t count; (count = mr_split_words(task, &text, words, BATCH)) > 0;)
        mr_emit_each(task, words, count, path);
    return 0;
}

/* One word's paths, each followed by a comma, after room for their count. */
typedef struct {
    buffer text;
    buffer sizes; /* A size_t for each, since a path may hold commas too. */
    size_t count;
    bool in_order;
} path_list;

static path_list word_paths; /* Its memory serves every word of a task. */

static size_t *sizes_of(const path_list *list) {
    return (size_t *)(void *)list->sizes.data;
}

static uint64_t load_in_order(const char *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return __builtin_bswap64(word);
}

/* Eight bytes at a time, since memcmp would stall on bytes that were written a moment ago. */
static inline int compare(mr_bytes a, mr_bytes b) {
    const size_t shared = a.size < b.size ? a.size : b.size;
    for (size_t at = 0; shared >= 8 && at < shared; at += 8) {
        const size_t from = at + 8 <= shared ? at : shared - 8;
        const uint64_t left = load_in_order(a.data + from), right = load_in_order(b.data + from);
        if (left != right) return left < right ? -1 : 1;
    }
    const int order = shared < 8 ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline int add_path(mr_task *task, path_list *list, mr_bytes path) {
    buffer *text = &list->text;
    if (list->count > 0) {
        const size_t size = sizes_of(list)[list->count - 1];
        const int order = compare((mr_bytes){text->data + text->size - size - 1, size}, path);
        if (order == 0) return 0;
        if (order > 0) list->in_order = false;
    }
    if (reserve(task, text, text->size + path.size + 1) ||
        reserve(task, &list->sizes, (list->count + 1) * sizeof(size_t)))
        return 1;
    memcpy(text->data + text->size, path.data, path.size);
    text->size += path.size;
    text->data[text->size++] = ',';
    sizes_of(list)[list->count++] = path.size;
    return 0;
}

static void empty(path_list *list) {
    list->text.size = COUNT_ROOM;
    list->count = 0;
    list->in_order = true;
}

static int compare_paths(const void *a, const void *b) {
    return compare(*(const mr_bytes *)a, *(const mr_bytes *)b);
}

/* Paths arrive in input order, so this is needed only if the inputs were given in another. */
static int sort_paths(mr_task *task, path_list *list) {
    const size_t count = list->count;
    char *unsorted = list->text.data;
    mr_bytes *paths = malloc(count * sizeof *paths);
    if (!paths) return mr_fail(task, "out of memory");
    for (size_t i = 0, at = COUNT_ROOM; i < count; at += paths[i++].size + 1)
        paths[i] = (mr_bytes){unsorted + at, sizes_of(list)[i]};
    qsort(paths, count, sizeof *paths, compare_paths);
    list->text = (buffer){0};
    empty(list);
    int failed = 0;
    for (size_t i = 0; i < count && !failed; i++) failed = add_path(task, list, paths[i]);
    free(paths);
    free(unsorted);
    return failed;
}

static int reduce(mr_task *task, mr_bytes word, mr_values *values) {
    path_list *list = &word_paths;
    empty(list);
    for (mr_bytes path; mr_values_next(values, &path);)
        if (add_path(task, list, path)) return 1;
    if (list->count == 0) return 0;
    if (!list->in_order && sort_paths(task, list)) return 1;

    char *start = list->text.data + COUNT_ROOM, *end = list->text.data + list->text.size - 1;
    *--start = ' ';
    for (size_t rest = list->count; rest > 0; rest /= 10) *--start = (char)('0' + rest % 10);
    return mr_emit(task, word, (mr_bytes){start, (size_t)(end - start)});
}

static int teardown(mr_task *task) {
    free(word_paths.text.data);
    free(word_paths.sizes.data);
    word_paths = (path_list){0};
    return 0;
}

MR_APP(.name = "index", .input = MR_INPUT_CHUNKS, .flags = MR_IGNORES_REPEATS, .params = "",
       .revision = 1, .map = map, .reduce = reduce, .teardown = teardown);
