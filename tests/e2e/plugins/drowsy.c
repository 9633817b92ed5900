/* Counts and hashes each key's values in order, so a lost, repeated or misplaced one shows.
 * While the file `storm` exists every task naps, and the last reduce does not end. The file is no
 * part of the job's identity, so a run without it is the same job at full speed. */
#include "common.h"
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_NAP_MS = 800, LARGE_VALUE_SIZE = 140000 };

static uint64_t hash(uint64_t state, mr_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        state = (state ^ (unsigned char)bytes.data[i]) * 0x100000001b3;
    return state + bytes.size;
}

static bool is_stormy(void) {
    return access("storm", F_OK) == 0;
}

/* At the end, so that a task which is killed has work to lose. */
static int teardown(mr_task *task) {
    static unsigned seed;
    (void)task;
    if (!seed) seed = (unsigned)getpid();
    if (is_stormy()) usleep((unsigned)(rand_r(&seed) % LONGEST_NAP_MS) * 1000);
    return 0;
}

static int map(mr_task *task, mr_bytes line) {
    static char large[LARGE_VALUE_SIZE];
    mr_bytes value = cut_value(&line);
    if (equals(value, "large")) {
        for (size_t i = 0; i < sizeof large; i++) large[i] = line.data[i % line.size];
        value = (mr_bytes){large, sizeof large};
    }
    return mr_count(task, "lines", 1) || mr_emit(task, line, value);
}

static uint32_t partition(mr_task *task, mr_bytes key, uint32_t partitions) {
    (void)task;
    return equals(key, "last") ? partitions - 1 : (uint32_t)((hash(1, key) >> 8) % partitions);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    unsigned long long count = 0, digest = 1;
    for (mr_bytes value; mr_values_next(values, &value); count++) digest = hash(digest, value);
    while (equals(key, "last") && is_stormy()) usleep(20000);
    char text[64];
    snprintf(text, sizeof text, "%llu %016llx", count, digest);
    return mr_count(task, "values", (int64_t)count) || mr_emit(task, key, mr_str(text));
}

MR_APP(.name = "drowsy", .map = map, .partition = partition, .reduce = reduce,
       .teardown = teardown);
