#include "support.h"

#include "../../apps/minhash.h"

static void vector_and_portable_signatures_are_equal(void **state) {
    enum { MOST_RUNS = 40 };
    minhash hashes;
    set_up_minhash(&hashes, 0.8);
    for (size_t count = 0; count <= MOST_RUNS; count++) {
        uint64_t runs[MOST_RUNS];
        signature vector, portable;
        memcpy(runs, random_bytes(sizeof runs).data, sizeof runs);
        memcpy(&vector, random_bytes(sizeof vector).data, sizeof vector);
        portable = vector;
        hashes.add_runs(&hashes, runs, count, &vector);
        add_runs_portable(&hashes, runs, count, &portable);
        assert_memory_equal(&vector, &portable, sizeof vector);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(vector_and_portable_signatures_are_equal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
