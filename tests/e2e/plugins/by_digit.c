/* Sends each line to the partition that its first digit names, whether or not there is one. */
#include "common.h"

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

static uint32_t partition(mr_task *task, mr_bytes key, uint32_t partitions) {
    (void)task;
    return equals(key, "last") ? partitions - 1 : (uint32_t)(key.data[0] - '0');
}

MR_APP(.name = "by-digit", .map = map, .partition = partition);
