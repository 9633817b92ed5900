/* Prints each line on both streams, and asserts that it is not "bad". */
#include "common.h"

#include <assert.h>
#include <stdio.h>

static int map(mr_task *task, mr_bytes line) {
    printf("out %.*s\n", (int)line.size, line.data);
    fprintf(stderr, "err %.*s on %d\n", (int)line.size, line.data, fileno(stderr));
    assert(!equals(line, "bad"));
    return mr_emit(task, line, MR_NO_VALUE);
}

MR_APP(.name = "chatty", .map = map);
