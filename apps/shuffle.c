/* shuffle -p seed=S: the records in a random order, which follows from the seed and from where each
 * stands in the input, and from nothing else. */
#include <millrace.h>

#include "ordering.h"

static uint64_t seed;

/* Each step is SplitMix64's finalizer, in which any bit that goes in can flip any that comes out.
 */
static uint64_t hash(uint64_t state, mr_bytes bytes) {
    for (size_t at = 0; at < bytes.size; at += sizeof state) {
        for (size_t i = 0; i < sizeof state && at + i < bytes.size; i++)
            state ^= (uint64_t)(unsigned char)bytes.data[at + i] << 8 * i;
        state += 0x9e3779b97f4a7c15;
        state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
        state = (state ^ state >> 27) * 0x94d049bb133111eb;
        state ^= state >> 31;
    }
    return state;
}

static int setup(mr_task *task) {
    const char *text = mr_param(task, "seed");
    seed = hash(0, mr_str(text ? text : "0"));
    return 0;
}

static int map(mr_task *task, mr_bytes record) {
    uint64_t random = hash(seed, mr_position(task));
    char key[sizeof random];
    for (size_t i = 0; i < sizeof key; i++) key[i] = (char)(random >> 8 * i);
    return mr_emit(task, (mr_bytes){key, sizeof key}, record);
}

MR_APP(.name = "shuffle", .flags = MR_READS_TABLES | MR_SORTED | MR_KEEPS_FORMAT | MR_USES_POSITION,
       .params = "seed", .setup = setup, .map = map, .reduce = print_records);
