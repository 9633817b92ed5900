/* sum: each key's exact total, from lines of key<TAB>number. */
#include <millrace.h>

static bool is_blank(mr_bytes line) {
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != ' ' && line.data[i] != '\t') return false;
    return true;
}

static int map(mr_task *task, mr_bytes line) {
    if (is_blank(line)) return 0;
    const char *tab = memchr(line.data, '\t', line.size);
    if (!tab)
        return mr_fail(task, "expected key<TAB>number, but there is no tab in \"%.*s\"",
                       line.size < 80 ? (int)line.size : 80, line.data);
    mr_bytes key = {line.data, (size_t)(tab - line.data)};
    return mr_emit(task, key, (mr_bytes){tab + 1, line.size - key.size - 1});
}

MR_APP(.name = "sum", .params = "", .map = map, .fold = MR_FOLD_SUM);
