/* Turns lines of `source<TAB>target` into one for each page: `page<TAB>rank<TAB>target<TAB>...`.
 * Every rank starts at 1. A link that is listed twice counts twice.
 *
 * It counts the `pages`, and as `stranded` the rank of those that link nowhere, in billionths. */
#include <millrace.h>

#include <stdio.h>
#include <stdlib.h>

enum { ONE = 1000000000 };

static int map(mr_task *task, mr_bytes line) {
    static const char *const NAMES[] = {"1", "2"};
    mr_bytes link[2];
    if (line.size == 0 || line.data[0] == '#') return 0;
    return mr_fields(task, line, NAMES, link, 2) || mr_emit(task, link[0], link[1]) ||
           mr_emit(task, link[1], MR_NO_VALUE); /* A target is a page, even with no links. */
}

static int reduce(mr_task *task, mr_bytes page, mr_values *targets) {
    char *text = NULL;
    size_t size = 0;
    FILE *row = open_memstream(&text, &size);
    if (!row) return mr_fail(task, "out of memory");
    fputs("1", row);
    bool has_links = false;
    for (mr_bytes target; mr_values_next(targets, &target);) {
        if (!target.data) continue;
        fprintf(row, "\t%.*s", (int)target.size, target.data);
        has_links = true;
    }
    int failed =
        fclose(row) ? mr_fail(task, "out of memory") : mr_emit(task, page, (mr_bytes){text, size});
    free(text);
    return failed || mr_count(task, "pages", 1) || mr_count(task, "stranded", has_links ? 0 : ONE);
}

MR_APP(.name = "graph", .params = "", .map = map, .reduce = reduce);
