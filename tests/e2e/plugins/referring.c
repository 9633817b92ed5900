/* Shuffles references in place of lines. With -p spoil=PATH, reduce first alters that file. */
#include <millrace.h>

#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, mr_str(""), mr_reference(task, line));
}

static int reduce(mr_task *task, mr_bytes key, mr_values *references) {
    (void)key;
    const char *path = mr_param(task, "spoil");
    FILE *file = path ? fopen(path, "r+") : NULL;
    if (file) {
        fputc('?', file);
        fclose(file);
    }
    for (mr_bytes reference, line; mr_values_next(references, &reference);)
        if (mr_dereference(task, reference, &line) || mr_emit(task, line, MR_NO_VALUE)) return 1;
    return 0;
}

MR_APP(.name = "referring", .map = map, .reduce = reduce);
