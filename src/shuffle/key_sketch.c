#include "shuffle/key_sketch.h"

#include <math.h>

void mr_key_sketch_merge(mr_key_sketch *sketch, mr_bytes ranks) {
    for (size_t i = 0; i < MR_MIN(ranks.size, (size_t)MR_SKETCH_SIZE); i++)
        if ((uint8_t)ranks.data[i] > sketch->ranks[i]) sketch->ranks[i] = (uint8_t)ranks.data[i];
}

uint64_t mr_key_sketch_count(const mr_key_sketch *sketch) {
    const double bias = 0.709; /* Flajolet's constant for 64 ranks. */
    double sum = 0;
    for (size_t i = 0; i < MR_SKETCH_SIZE; i++) sum += ldexp(1, -sketch->ranks[i]);
    return (uint64_t)fmin(bias * MR_SKETCH_SIZE * MR_SKETCH_SIZE / sum, 1e15);
}
