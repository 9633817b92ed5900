/* Prints each field of -p paths=A,B,... after its name. */
#include <millrace.h>

#include <stdio.h>

static int map(mr_task *task, mr_bytes record) {
    for (const char *at = mr_param(task, "paths"); *at; at += *at == ',') {
        char name[64];
        at += snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
        mr_bytes field;
        if (mr_field(task, record, name, &field) || mr_emit(task, mr_str(name), field)) return 1;
    }
    return 0;
}

MR_APP(.flags = MR_MAP_ONLY, .map = map);
