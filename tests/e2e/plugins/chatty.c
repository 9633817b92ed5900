/* Prints each line on both streams, and does more for "flood", "hush" and "bad". */
#include "common.h"

#include <assert.h>
#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    printf("out %.*s\n", (int)line.size, line.data);
    fprintf(stderr, "err %.*s on %d\n", (int)line.size, line.data, fileno(stderr));
    if (equals(line, "flood"))
        for (int i = 0; i < 100000; i++) fprintf(stderr, "line %d of a flood\n", i);
    if (equals(line, "hush") && !freopen("/dev/null", "w", stdout)) return 1;
    assert(!equals(line, "bad"));
    return mr_emit(task, line, MR_NO_VALUE);
}

MR_APP(.name = "chatty", .map = map);
