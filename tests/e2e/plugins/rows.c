/* Prints each row's key, taken apart again, as kind:text for each field. It fails or crashes at a
 * row whose first field says so. */
#include <millrace.h>

#include <stdio.h>
#include <stdlib.h>

static mr_key key;

static int setup(mr_task *task) {
    return mr_use_key(task, mr_param(task, "key"), MR_REQUIRED_IN_ROWS | MR_TYPED_KEY, &key);
}

static bool says(mr_bytes text, const char *word) {
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static int print_key(mr_task *task, mr_bytes whole) {
    static const char *const KINDS[] = {"text", "number", "json", "empty", "null"};
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, whole, &cells);
    char line[256];
    int size = 0;
    for (size_t i = 0; i < count; i++)
        size += snprintf(line + size, sizeof line - (size_t)size, "%s%s:%.*s", i ? "|" : "",
                         KINDS[cells[i].kind], (int)(cells[i].text.size % 40), cells[i].text.data);
    return mr_emit(task, mr_str(line), MR_NO_VALUE);
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        const mr_bytes first = rows->columns[key.columns[0]].texts[row];
        if (says(first, "crash")) abort();
        if (says(first, "fail")) return mr_fail_row(task, row, "it says so");
        if (print_key(task, rows->columns[key.column].texts[row])) return 1;
    }
    return 0;
}

MR_APP(.name = "rows", .flags = MR_MAP_ONLY | MR_READS_TABLES, .setup = setup,
       .map_rows = map_rows);
