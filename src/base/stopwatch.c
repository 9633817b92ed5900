#include "base/stopwatch.h"

#include <string.h>
#include <time.h>

static _Thread_local mr_activity current;
static _Thread_local uint64_t since_ns, spent_ns[MR_ACTIVITIES];

mr_activity mr_stopwatch_switch(mr_activity next) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    mr_activity ended = current;
    spent_ns[ended] += now_ns - since_ns;
    since_ns = now_ns;
    current = next;
    return ended;
}

void mr_stopwatch_reset(void) {
    mr_stopwatch_switch(MR_IN_APP);
    memset(spent_ns, 0, sizeof spent_ns);
}

void mr_stopwatch_read(uint64_t spent_us[MR_ACTIVITIES]) {
    mr_stopwatch_switch(current);
    for (int i = 0; i < MR_ACTIVITIES; i++) spent_us[i] = spent_ns[i] / 1000;
}
